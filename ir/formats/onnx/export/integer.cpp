// The two ops that expand_integer_ops adds. All else that it gives is an ordinary op.
#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/formats/onnx/integer/byte_ops.h>

namespace quantiler::onnx {
namespace {

constexpr int64_t first_opset = 10;

void export_conv_integer(NodeExport& node) {
  const auto& conv = node.op<ConvInteger>();
  Attributes attributes;
  attributes.integer("group", conv.groups).integers("strides", conv.window.strides);
  attributes.integers("dilations", conv.window.dilations).integers("pads", conv.window.pads);
  node.require_opset(first_opset);
  node.emit("ConvInteger", node.inputs(), attributes);
}

}  // namespace

void add_integer_exporters(Exporters& table) {
  table.add(ConvInteger::id, export_conv_integer);
  table.add(MatMulInteger::id, [](NodeExport& node) {
    node.require_opset(first_opset);
    node.emit("MatMulInteger", node.inputs());
  });
}

}  // namespace quantiler::onnx
