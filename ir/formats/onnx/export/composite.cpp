// Recurrent layers, einsum, scans, and indexing by tensors of positions.
#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/formats/onnx/recurrent_names.h>
#include <quantiler/ir/ops/einsum.h>
#include <quantiler/ir/ops/indexing.h>
#include <quantiler/ir/ops/scans.h>

namespace quantiler::onnx {
namespace {

void describe_activations(const Recurrent& op, Attributes& attributes) {
  std::vector<std::string_view> names;
  size_t hard_sigmoids = 0;
  for (int64_t direction = 0; direction < op.direction_count(); ++direction) {
    for (const auto member : listed_activations(op.kind)) {
      names.push_back(activation_names.at(static_cast<size_t>(op.*member)));
      if (op.*member == GateActivation::hard_sigmoid) ++hard_sigmoids;
    }
  }
  attributes.texts("activations", names)
      .reals("activation_alpha", std::vector(hard_sigmoids, op.alpha))
      .reals("activation_beta", std::vector(hard_sigmoids, op.beta));
}

void export_recurrent(NodeExport& node) {
  const auto& op = node.op<Recurrent>();
  constexpr std::array<std::string_view, 3> directions{"forward", "reverse", "bidirectional"};
  Attributes attributes;
  attributes.text("direction", directions.at(static_cast<size_t>(op.direction)));
  if (const Dim units = node.input_type(2).dim(2); units.is_static()) attributes.integer("hidden_size", units.value());
  if (op.clip > 0) attributes.real("clip", op.clip);
  if (op.linear_before_reset) attributes.flag("linear_before_reset", true);
  if (op.input_forget) attributes.flag("input_forget", true);
  describe_activations(op, attributes);
  Names inputs{node.input(0), node.input(1), node.input(2)};
  for (size_t which = 0, next = inputs.size(); next < node.input_count(); ++which) {
    inputs.push_back(op.has.at(which) ? node.input(next++) : Name());
  }
  node.emit(recurrent_op_types.at(static_cast<size_t>(op.kind)), std::move(inputs), attributes);
}

/// The operands, with the i64 indices that ONNX wants.
Names with_long_indices(NodeExport& node) {
  Names inputs = node.inputs();
  inputs[1] = node.add_cast(inputs[1], node.input_type(1).dtype(), DType::i64);
  return inputs;
}

void export_gather_elements(NodeExport& node) {
  node.require_opset(11);
  node.emit("GatherElements", node.input_type(1).dtype() == DType::i32 ? node.inputs() : with_long_indices(node),
            Attributes().integer("axis", node.op<GatherElements>().axis));
}

void export_gather_nd(NodeExport& node) {
  const int64_t batch_axes = node.op<GatherND>().batch_axes;
  node.require_opset(batch_axes > 0 ? 12 : 11);
  Attributes attributes;
  if (batch_axes > 0) attributes.integer("batch_dims", batch_axes);
  node.emit("GatherND", with_long_indices(node), attributes);
}

void export_scatter_nd(NodeExport& node) {
  constexpr std::array<std::string_view, 5> words{"none", "add", "mul", "max", "min"};
  constexpr std::array since{11, 16, 16, 18, 18};
  const auto reduction = static_cast<size_t>(node.op<ScatterND>().reduction);
  node.require_opset(since.at(reduction));
  Attributes attributes;
  if (reduction > 0) attributes.text("reduction", words.at(reduction));
  node.emit("ScatterND", with_long_indices(node), attributes);
}

void export_cumsum(NodeExport& node) {
  const auto& op = node.op<CumSum>();
  const DType dtype = node.result_type().dtype();
  const bool is_short = bit_width(dtype) < 32;
  node.require_opset(is_short && is_float(dtype) ? 14 : 11);
  const DType summed = is_short && !is_float(dtype) ? DType::i32 : dtype;
  const Name axis = node.add_scalar(DType::i64, static_cast<double>(op.axis));
  const Name sums = node.add("CumSum", {node.add_cast(node.input(0), dtype, summed), axis},
                             Attributes().flag("exclusive", op.exclusive).flag("reverse", op.reverse));
  node.set_output(node.add_cast(sums, summed, dtype));
}

void export_max_pool_indices(NodeExport& node) {
  const auto& op = node.op<MaxPoolIndices>();
  node.require_opset(is_float(node.input_type(0).dtype()) ? 10 : 12);
  Attributes attributes;
  attributes.integers("kernel_shape", op.kernel)
      .integers("strides", op.window.strides)
      .integers("dilations", op.window.dilations)
      .integers("pads", op.window.pads)
      .flag("ceil_mode", op.ceil_mode)
      .flag("storage_order", op.column_major);
  const Names outputs = node.fresh_names(2);
  node.add("", "MaxPool", node.inputs(), outputs, attributes);
  node.set_output(outputs[1]);
}

}  // namespace

void add_composite_exporters(Exporters& table) {
  for (const std::string_view name : {"rnn", "gru", "lstm"}) table.add(name, export_recurrent);
  table.add(CumSum::id, export_cumsum);
  table.add(Det::id, [](NodeExport& node) {
    node.require_opset(11);
    node.emit("Det", node.inputs());
  });
  table.add(Einsum::id, [](NodeExport& node) {
    node.require_opset(12);
    node.emit("Einsum", node.inputs(), Attributes().text("equation", node.op<Einsum>().equation));
  });
  table.add(GatherElements::id, export_gather_elements);
  table.add(GatherND::id, export_gather_nd);
  table.add(MaxPoolIndices::id, export_max_pool_indices);
  table.add(ScatterND::id, export_scatter_nd);
}

}  // namespace quantiler::onnx
