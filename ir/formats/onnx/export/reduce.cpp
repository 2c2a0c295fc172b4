// Reductions and pools.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/export/forms.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/top_k.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

/// Runtimes pool f32 and f16, over three axes at most.
bool is_global_pool(const Reduce& op, Ints axes, const TensorType& x) {
  std::ranges::sort(axes);
  return op.keep_dims && (x.dtype() == DType::f32 || x.dtype() == DType::f16) && x.is_ranked() && x.rank() >= 3 &&
         x.rank() <= 5 && axes == axis_range(2, x.rank());
}

void emit_reduce(NodeExport& node, std::string_view op_type) {
  const auto& op = node.op<Reduce>();
  const TensorType& x = node.input_type(0);
  const Ints axes = written_axes(node, op.axes, x);
  if (op.kind == ReduceKind::mean && is_global_pool(op, axes, x)) {
    node.emit("GlobalAveragePool", node.inputs());
  } else if (op.kind == ReduceKind::max && node.source_op() == "GlobalMaxPool" && is_global_pool(op, axes, x)) {
    node.emit("GlobalMaxPool", node.inputs());
  } else if (op.kind == ReduceKind::l2 && axes.empty()) {
    node.emit("Abs", node.inputs());
  } else {
    if (!is_float(x.dtype()) && bit_width(x.dtype()) < 32) node.require_opset(x.dtype() == DType::boolean ? 20 : 12);
    node.set_output(node.add_with_axes(op_type, node.input(0), axes, Attributes().flag("keepdims", op.keep_dims)));
  }
}

void export_arg_max(NodeExport& node) {
  const auto& op = node.op<ArgMax>();
  Attributes attributes;
  attributes.integer("axis", written_axis(node, op.axis, node.input_type(0))).flag("keepdims", op.keep_dims);
  if (op.last) {
    node.require_opset(12);
    attributes.flag("select_last_index", true);
  }
  node.emit(op.smallest ? "ArgMin" : "ArgMax", node.inputs(), attributes);
}

void export_top_k(NodeExport& node) {
  const auto& op = node.op<TopK>();
  Attributes attributes;
  attributes.integer("axis", written_axis(node, op.axis, node.input_type(0)));
  if (op.smallest || !is_float(node.input_type(0).dtype())) node.require_opset(11);
  if (op.smallest) attributes.flag("largest", false);
  if (node.opset() < 10) {
    node.emit("TopK", node.inputs(), attributes.integer("k", op.k));
  } else {
    node.emit("TopK", {node.input(0), node.add_integers({op.k})}, attributes);
  }
}

void export_pool(NodeExport& node) {
  const auto& op = node.op<Pool>();
  const bool is_max = op.kind == PoolKind::max;
  if (op.ceil_mode) node.require_opset(10);
  if (std::ranges::count(op.window.dilations, 1) != std::ssize(op.window.dilations))
    node.require_opset(is_max ? 10 : 19);
  if (!is_float(node.input_type(0).dtype())) node.require_opset(12);
  const Ints perm = to_channels_first(op.layout, static_cast<int>(op.kernel.size()) + 2);
  const Name result =
      node.add(is_max ? "MaxPool" : "AveragePool", {node.add_transpose(node.input(0), perm)}, pool_attributes(op));
  node.set_output(node.add_transpose(result, inverse_permutation(perm)));
}

auto reduction_named(std::string_view op_type) {
  return [op_type](NodeExport& node) { emit_reduce(node, op_type); };
}

}  // namespace

void add_reduce_exporters(Exporters& table) {
  table.add(ArgMax::id, export_arg_max);
  table.add(TopK::id, export_top_k);
  table.add("average_pool", export_pool);
  table.add("max_pool", export_pool);
  table.add("reduce_l2", reduction_named("ReduceL2"));
  table.add("reduce_max", reduction_named("ReduceMax"));
  table.add("reduce_mean", reduction_named("ReduceMean"));
  table.add("reduce_min", reduction_named("ReduceMin"));
  table.add("reduce_prod", reduction_named("ReduceProd"));
  table.add("reduce_sum", reduction_named("ReduceSum"));
}

}  // namespace quantiler::onnx
