// Leaves, tuples, and the nodes that pass through unread.
#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/formats/onnx/messages.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/ops/opaque.h>
#include <quantiler/ir/ops/structure.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

void export_tuple(NodeExport& node) {
  size_t next = 0;
  for (const Value operand : node.graph()[node.value()].operands) {
    for (size_t element = 0; element < node.graph()[operand].type.elements().size(); ++element) {
      node.set_output(next++, node.name_of(operand, element));
    }
  }
}

void export_opaque(NodeExport& node) {
  const auto& op = node.op<Opaque>();
  if (op.domain.empty()) node.require_opset(op.opset);
  node.require_domain(op.domain, std::max<int64_t>(op.opset, 1));

  Names inputs = node.inputs();
  const int64_t captures = std::ssize(decode_node(op.captures).inputs);
  if (captures > std::ssize(inputs)) fail("it captures more values than it has operands");
  for (const int64_t absent : op.absent_inputs) {
    if (absent < 0 || absent >= std::ssize(inputs) - captures) {
      fail("absent_inputs {} do not fit its operands", to_string(op.absent_inputs));
    }
    inputs.insert(inputs.begin() + absent, Name());
  }

  Names outputs(op.results.elements().size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (std::ranges::count(op.absent_outputs, static_cast<int64_t>(index)) == 0) outputs[index] = node.fresh_name();
    node.set_output(index, outputs[index]);
  }

  std::string fields = op.attributes;
  if (!op.overload.empty()) append_field(fields, NodeField::overload, op.overload);
  node.add(op.domain, op.op_type, std::move(inputs), std::move(outputs), Attributes(std::move(fields)));
}

}  // namespace

void add_structure_exporters(Exporters& table) {
  table.add(Input::id, [](NodeExport& node) { node.set_output(node.fresh_name()); });
  table.add(Constant::id, [](NodeExport& node) { node.set_output(node.add_constant(node.op<Constant>().value)); });
  table.add(Get::id, [](NodeExport& node) { node.set_output(node.name_of(node.operand(0), node.op<Get>().index)); });
  table.add(MakeTuple::id, export_tuple);
  table.add(Opaque::id, export_opaque);
}

}  // namespace quantiler::onnx
