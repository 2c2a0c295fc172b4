#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/export/forms.h>
#include <quantiler/ir/ops/normalize.h>

namespace quantiler::onnx {
namespace {

/// It is its own inverse.
Ints swapping(int rank, int64_t a, int64_t b) {
  Ints perm = identity_permutation(rank);
  std::swap(perm[a], perm[b]);
  return perm;
}

void export_batch_norm(NodeExport& node) {
  const auto& op = node.op<BatchNorm>();
  const TensorType& x = node.input_type(0);
  // The statistics got a dtype of their own in opset 14, and the scale and the bias in 15.
  if (node.input_type(3).dtype() != x.dtype()) node.require_opset(14);
  if (node.input_type(1).dtype() != x.dtype()) node.require_opset(15);
  Names inputs = node.inputs();
  const auto normalized = [&](Name data) {
    inputs[0] = data;
    return node.add("BatchNormalization", inputs, Attributes().real("epsilon", op.epsilon));
  };
  if (op.axis == 1) {
    node.set_output(normalized(inputs[0]));
  } else if (x.rank() == 1) {
    node.set_output(node.add_with_axes("Squeeze", normalized(node.add_with_axes("Unsqueeze", inputs[0], {0})), {0}));
  } else {
    const Ints perm = swapping(x.rank(), 1, normalize_axis(op.axis, x.rank()));
    node.set_output(node.add_transpose(normalized(node.add_transpose(inputs[0], perm)), perm));
  }
}

/// In f32 at least, since a square overflows f16 easily.
Name add_standardized(NodeExport& node, const LayerNorm& op) {
  const TensorType& type = node.input_type(0);
  const DType wide = type.dtype() == DType::f64 ? DType::f64 : DType::f32;
  const Ints axes = axis_range(normalize_axis(op.axis, type.rank()), type.rank());
  Name x = node.add_cast(node.input(0), type.dtype(), wide);
  if (op.centered) x = node.add("Sub", {x, node.add_with_axes("ReduceMean", x, axes)});
  // Runtimes look for a power when they fuse this again.
  const Name variance = node.add_with_axes("ReduceMean", node.add("Pow", {x, node.add_scalar(wide, 2)}), axes);
  const Name deviation = node.add("Sqrt", {node.add("Add", {variance, node.add_scalar(wide, op.epsilon)})});
  return node.add_cast(node.add("Div", {x, deviation}), wide, type.dtype());
}

void export_layer_norm(NodeExport& node) {
  const auto& op = node.op<LayerNorm>();
  const bool has_bias = node.input_count() > 2;
  const Attributes attributes = Attributes().integer("axis", op.axis).real("epsilon", op.epsilon);
  if (op.centered && node.opset() >= 17) {
    node.emit("LayerNormalization", node.inputs(), attributes);
    return;
  }
  const Name scaled = !op.centered && node.opset() >= 23
                          ? node.add("RMSNormalization", {node.input(0), node.input(1)}, attributes)
                          : node.add("Mul", {add_standardized(node, op), node.input(1)});
  node.set_output(has_bias ? node.add("Add", {scaled, node.input(2)}) : scaled);
}

// Before opset 13 it takes all the axes from `axis` on as one, so the axis must come last.
void export_softmax(NodeExport& node) {
  const auto& op = node.op<Softmax>();
  const std::string_view op_type = op.logarithm ? "LogSoftmax" : "Softmax";
  if (!node.input_type(0).is_ranked()) node.require_opset(op.axis == -1 ? 11 : 13);
  if (node.opset() >= 13 || !node.input_type(0).is_ranked()) {
    node.emit(op_type, node.inputs(), Attributes().integer("axis", op.axis));
    return;
  }
  const int rank = node.input_type(0).rank();
  const Ints perm = swapping(rank, normalize_axis(op.axis, rank), rank - 1);
  const Name result =
      node.add(op_type, {node.add_transpose(node.input(0), perm)}, Attributes().integer("axis", rank - 1));
  node.set_output(node.add_transpose(result, perm));
}

}  // namespace

void add_normalize_exporters(Exporters& table) {
  table.add(BatchNorm::id, export_batch_norm);
  table.add(LayerNorm::id, export_layer_norm);
  table.add(Softmax::id, export_softmax);
}

}  // namespace quantiler::onnx
