#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/restore/restore.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/view.h>
#include <quantiler/ir/size_limits.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

bool has_same_shape(const Probe& a, const Probe& b) {
  return a.has_rank(0, limits::rank) && b.has_rank(0, limits::rank) && a.type().dims() == b.type().dims() &&
         std::ranges::none_of(a.type().dims(), &Dim::is_unknown);
}

/// What a mean over the axes after the second reads, if the node is one.
Probe spatially_averaged(const Probe& node) {
  const Probe mean = node.as("reduce_mean");
  const bool is_spatial = mean.has_rank(3, limits::rank) && mean.op<Reduce>()->keep_dims &&
                          mean.op<Reduce>()->axes == axis_range(2, mean.type().rank());
  return is_spatial ? mean[0] : Probe();
}

/// The x that was widened to f32 on the way to `result`, or else x as it is.
Probe before_widening(const Probe& x, const Probe& result) {
  const Probe narrow = result.as("cast") ? x.as("cast")[0] : x;
  const bool is_exact = narrow && narrow.type().dtype() == result.type().dtype() && is_float(narrow.type().dtype()) &&
                        is_float(x.type().dtype()) && bit_width(x.type().dtype()) >= bit_width(narrow.type().dtype());
  return is_exact ? narrow : Probe();
}

struct Standardized {
  Probe x;
  double epsilon = 0;
};

Standardized standardized(const Probe& result) {
  const Probe quotient = result.past("cast").as("div");
  const Probe centered = quotient[0].as("sub");
  const Probe spread = quotient[1].as("sqrt")[0].as("add");
  const std::optional<double> epsilon = spread[1].scalar();
  if (!epsilon || !spatially_averaged(spread[0]).squared().is_same(centered) ||
      !spatially_averaged(centered[1]).is_same(centered[0])) {
    return {};
  }
  return {before_widening(centered[0], result), *epsilon};
}

/// Whether a factor or a term has one value for each channel of x.
bool lies_along_channels(const Probe& parameter, const Probe& x) {
  if (!x.has_rank(2, limits::rank) || !parameter.has_rank(1, limits::rank) || x.type().dim(1).is_unknown())
    return false;
  Dims dims(x.type().rank() - 1, 1);
  dims[0] = x.type().dim(1);
  return parameter.type().dims() == dims;
}

Name as_vector(NodeExport& node, const Probe& parameter) {
  if (const Tensor* constant = parameter.constant()) return node.add_constant(constant->reshaped({constant->size()}));
  const Probe vector = parameter.past("unsqueeze");
  return vector.has_rank(1, 1) ? node.name_of(vector.value()) : node.add_reshape(node.name_of(parameter.value()), {-1});
}

/// What a scale and a shift for each channel apply to.
Probe scaled_and_shifted(const Probe& root) {
  const Probe x = root[0].as("mul")[0];
  return lies_along_channels(root[0][1], x) && lies_along_channels(root[1], x) ? x : Probe();
}

bool restore_instance_norm(NodeExport& node, const Probe& root) {
  const auto [x, epsilon] = standardized(scaled_and_shifted(root));
  if (!x) return false;
  node.emit("InstanceNormalization", {node.name_of(x.value()), as_vector(node, root[0][1]), as_vector(node, root[1])},
            Attributes().real("epsilon", epsilon));
  return true;
}

bool restore_group_norm(NodeExport& node, const Probe& root) {
  const Probe ungrouped = scaled_and_shifted(root).as("reshape");
  const auto [grouped, epsilon] = standardized(ungrouped[0]);
  const Probe x = grouped.as("reshape")[0];
  if (!has_same_shape(x, ungrouped) || grouped.type().dim(0) != x.type().dim(0)) return false;
  const Dim groups = grouped.type().dim(1);
  const Dim channels = x.type().dim(1);
  if (!groups.is_static() || groups == 0 || !channels.is_static() || channels.value() % groups.value() != 0)
    return false;
  node.emit("GroupNormalization", {node.name_of(x.value()), as_vector(node, root[0][1]), as_vector(node, root[1])},
            Attributes().real("epsilon", epsilon).integer("num_groups", groups.value()));
  return true;
}

/// Whether a pool takes the mean over a centred window on its first axis alone.
bool is_channel_window(const Pool& pool) {
  const size_t axes = pool.kernel.size();
  Shape kernel(axes, 1);
  Ints pads(2 * axes, 0);
  kernel[0] = pool.kernel[0];
  pads[0] = (kernel[0] - 1) / 2;
  pads[axes] = kernel[0] / 2;
  return pool.kernel == kernel && pool.window.pads == pads && pool.window.strides.empty() &&
         pool.window.dilations.empty() && pool.count_padding && pool.layout == Layout::channels_first;
}

bool restore_lrn(NodeExport& node, const Probe& root) {
  const Probe quotient = root.past("cast").as("div");
  const Probe power = quotient[1].as("pow");
  const Probe sum = power[0].as("add");
  const Probe scaled = sum[0].as("mul");
  const Probe pool = scaled[0].as("squeeze")[0].as("average_pool");
  const Probe x = before_widening(quotient[0], root);
  if (!x || !pool[0].as("unsqueeze")[0].squared().is_same(quotient[0])) return false;
  if (!power[1].scalar() || !sum[1].scalar() || !scaled[1].scalar() || !is_channel_window(*pool.op<Pool>()))
    return false;
  if (scaled[0].op<Squeeze>()->axes != Ints{1} || pool[0].op<Unsqueeze>()->axes != Ints{1}) return false;
  Attributes attributes;
  attributes.real("alpha", scaled[1].scalar().value()).real("beta", power[1].scalar().value());
  attributes.real("bias", sum[1].scalar().value()).integer("size", pool.op<Pool>()->kernel[0]);
  node.emit("LRN", {node.name_of(x.value())}, attributes);
  return true;
}

bool restore_lp_normalization(NodeExport& node, const Probe& root) {
  const Probe divisor = root[1].as("select");
  const Probe norm = divisor[2];
  const Probe x = norm.as("reduce_l2") ? norm[0] : norm.as("reduce_sum")[0].as("abs")[0];
  if (!x.is_same(root[0]) || !divisor[0].as("equal")[0].is_same(norm) || divisor[0][1].scalar() != 0) return false;
  const Reduce& reduce = *norm.op<Reduce>();
  if (divisor[1].scalar() != 1 || !reduce.keep_dims || reduce.axes.size() != 1) return false;
  node.emit("LpNormalization", {node.name_of(x.value())},
            Attributes().integer("axis", reduce.axes[0]).integer("p", reduce.kind == ReduceKind::l2 ? 2 : 1));
  return true;
}

bool restore_early_softmax(NodeExport& node, const Probe& root) {
  const auto* softmax = root[0].op<Softmax>();
  const Probe x = root[0][0].as("flatten")[0];
  if (node.opset() >= 13 || !softmax || softmax->axis != 1 || !has_same_shape(x, root)) return false;
  const int64_t axis = root[0][0].op<Flatten>()->axis;
  if (axis < 0 || axis >= x.type().rank()) return false;
  node.emit(softmax->logarithm ? "LogSoftmax" : "Softmax", {node.name_of(x.value())},
            Attributes().integer("axis", axis));
  return true;
}

}  // namespace

void add_normalize_restorers(Exporters& table) {
  add_restorer(table, "GroupNormalization", "add", 21, restore_group_norm);
  add_restorer(table, "InstanceNormalization", "add", 6, restore_instance_norm);
  add_restorer(table, "LogSoftmax", "reshape", 1, restore_early_softmax);
  add_restorer(table, "LpNormalization", "div", 1, restore_lp_normalization);
  add_restorer(table, "LRN", "cast", 1, restore_lrn);
  add_restorer(table, "LRN", "div", 1, restore_lrn);
  add_restorer(table, "Softmax", "reshape", 1, restore_early_softmax);
}

}  // namespace quantiler::onnx
