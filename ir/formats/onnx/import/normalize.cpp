#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/view.h>

namespace quantiler::onnx {
namespace {

constexpr float default_epsilon = 1e-5F;

/// To f32 at least, since a square overflows f16 easily.
Value widened(NodeImport& node, Value x) {
  return node.type(x).dtype() == DType::f64 ? x : cast_to(node, DType::f32, x);
}

struct Moments {
  Value mean;
  Value centered;
  Value deviation;
};

Moments add_moments(NodeImport& node, Value x, int first_axis, double epsilon) {
  const Reduce average(ReduceKind::mean, axis_range(first_axis, node.type(x).rank()));
  x = widened(node, x);
  const Value mean = node.add(average, {x});
  const Value centered = add_binary(node, BinaryKind::sub, x, mean);
  const Value variance = node.add(average, {add_binary(node, BinaryKind::mul, centered, centered)});
  return {mean, centered, add_unary(node, UnaryKind::sqrt, add_binary(node, BinaryKind::add, variance, epsilon))};
}

/// Over the axes after the second.
Value standardize(NodeImport& node, Value x) {
  if (node.type(x).rank() < 3) fail("{} has no spatial axes", to_string(node.type(x)));
  const Moments moments = add_moments(node, x, 2, node.real("epsilon", default_epsilon));
  return cast_to(node, node.type(x).dtype(), add_binary(node, BinaryKind::div, moments.centered, moments.deviation));
}

/// x * input 1 + input 2, both of which lie along axis 1.
Value scale_and_shift(NodeImport& node, Value x) {
  const auto along_channels = [&](size_t input) {
    if (node.type(x).rank() == 2) return node.input(input);
    return node.add(Unsqueeze(axis_range(1, node.type(x).rank() - 1)), {node.input(input)});
  };
  const Value scaled = add_binary(node, BinaryKind::mul, x, along_channels(1));
  return add_binary(node, BinaryKind::add, scaled, along_channels(2));
}

void import_instance_norm(NodeImport& node) {
  node.set_output(0, scale_and_shift(node, standardize(node, node.input(0))));
}

// Opset 18 has a scale and a bias for each group, and opset 21 for each channel.
void import_group_norm(NodeImport& node) {
  node.ignore("stash_type");
  const int64_t groups = node.integer("num_groups");
  const int64_t channels = static_extent(node.input_type(0).dim(1));
  if (groups < 1 || channels % groups != 0) fail("{} channels cannot form {} groups", channels, groups);
  const bool is_by_group = node.opset() < 21;
  Value result = standardize(node, node.add(Reshape({0, groups, -1}), {node.input(0)}));
  if (is_by_group) result = scale_and_shift(node, result);
  result = reshape_to(node, node.input_type(0).dims(), result);
  node.set_output(0, is_by_group ? result : scale_and_shift(node, result));
}

// It uses the statistics of the batch itself, and gives the running ones as they are after this batch.
void import_training_batch_norm(NodeImport& node) {
  const Value x = widened(node, node.input(0));
  if (node.type(x).rank() < 2) fail("{} has no channels", to_string(node.type(x)));
  Reduce average(ReduceKind::mean, axis_range(1, node.type(x).rank()));
  average.axes[0] = 0;
  const Value mean = node.add(average, {x});
  const Value centered = add_binary(node, BinaryKind::sub, x, mean);
  const Value variance = node.add(average, {add_binary(node, BinaryKind::mul, centered, centered)});
  const Value guarded = add_binary(node, BinaryKind::add, variance, node.real("epsilon", default_epsilon));
  const Value standard = add_binary(node, BinaryKind::div, centered, add_unary(node, UnaryKind::sqrt, guarded));
  node.set_output(0, scale_and_shift(node, cast_to(node, node.input_type(0).dtype(), standard)));

  const double momentum = node.real("momentum", 0.9F);
  for (const auto& [output, seen] : {std::pair(1, mean), std::pair(2, variance)}) {
    const Value before = node.input(output + 2);
    const Value current = cast_to(node, node.type(before).dtype(), node.add(Squeeze(average.axes), {seen}));
    node.set_output(output, add_binary(node, BinaryKind::add, add_binary(node, BinaryKind::mul, before, momentum),
                                       add_binary(node, BinaryKind::mul, current, 1 - momentum)));
  }
}

void import_batch_norm(NodeImport& node) {
  if (node.flag("training_mode")) {
    import_training_batch_norm(node);
    return;
  }
  if (node.output_count() > 1) unsupported("it is in training mode; export the model for inference");
  if (!node.flag("spatial", true) && node.input_type(1).rank() != 1) unsupported("spatial=0 is not supported");
  node.ignore("momentum");
  BatchNorm norm;
  norm.epsilon = node.real("epsilon", default_epsilon);
  node.emit(norm, node.inputs());
}

void emit_layer_norm(NodeImport& node, bool centered) {
  LayerNorm norm;
  norm.axis = normalize_axis(node.integer("axis", -1), node.input_type(0).rank());
  norm.epsilon = node.real("epsilon", default_epsilon);
  norm.centered = centered;
  const DType statistics = node.dtype("stash_type", DType::f32);
  node.emit(norm, node.inputs());
  if (!centered || node.output_count() <= 1) return;
  const Moments moments = add_moments(node, node.input(0), static_cast<int>(norm.axis), norm.epsilon);
  node.set_output(1, cast_to(node, statistics, moments.mean));
  node.set_output(2, cast_to(node, statistics, add_unary(node, UnaryKind::reciprocal, moments.deviation)));
}

// The mean of squares over neighbouring channels is a pool that takes the channels for a spatial axis.
void import_lrn(NodeImport& node) {
  const Value x = widened(node, node.input(0));
  const int rank = node.type(x).rank();
  const int64_t size = node.integer("size");
  if (rank < 2 || size < 1) fail("a size of {} does not fit {}", size, to_string(node.type(x)));
  Pool pool(PoolKind::average);
  pool.count_padding = true;
  pool.kernel.assign(rank - 1, 1);
  pool.kernel[0] = size;
  pool.window.pads.assign(2 * (rank - 1), 0);
  pool.window.pads[0] = (size - 1) / 2;
  pool.window.pads[rank - 1] = size / 2;
  const Value squares = node.add(Unsqueeze({1}), {add_binary(node, BinaryKind::mul, x, x)});
  Value divisor = node.add(Squeeze({1}), {node.add(pool, {squares})});
  divisor = add_binary(node, BinaryKind::mul, divisor, node.real("alpha", 1e-4F));
  divisor = add_binary(node, BinaryKind::add, divisor, node.real("bias", 1));
  divisor = add_binary(node, BinaryKind::pow, divisor, node.real("beta", 0.75F));
  node.set_output(0, cast_to(node, node.input_type(0).dtype(), add_binary(node, BinaryKind::div, x, divisor)));
}

void import_lp_normalization(NodeImport& node) {
  const Value x = node.input(0);
  const Ints axes{normalize_axis(node.integer("axis", -1), node.type(x).rank())};
  const int64_t power = node.integer("p", 2);
  if (power != 1 && power != 2) fail("p must be 1 or 2, not {}", power);
  const Value norm = power == 2 ? node.add(Reduce(ReduceKind::l2, axes), {x})
                                : node.add(Reduce(ReduceKind::sum, axes), {add_unary(node, UnaryKind::abs, x)});
  // Zeros stay zeros.
  const Value is_zero = add_binary(node, BinaryKind::equal, norm, 0.0);
  node.emit(Binary(BinaryKind::div),
            {x, node.add(Select(), {is_zero, node.add_scalar(node.type(x).dtype(), 1), norm})});
}

void emit_softmax(NodeImport& node, bool logarithm) {
  const int64_t axis = node.integer("axis", node.opset() < 13 ? 1 : -1);
  node.set_output(0, add_softmax(node, node.opset(), axis, logarithm, node.input(0)));
}

}  // namespace

Value add_softmax(NodeImport& node, int64_t opset, int64_t axis, bool logarithm, Value x) {
  const TensorType& type = node.type(x);
  Softmax softmax;
  softmax.axis = normalize_axis(axis, type.rank());
  softmax.logarithm = logarithm;
  if (opset >= 13 || softmax.axis == type.rank() - 1) return node.add(softmax, {x});
  Flatten flatten;
  flatten.axis = softmax.axis;
  softmax.axis = 1;
  return reshape_to(node, type.dims(), node.add(softmax, {node.add(flatten, {x})}));
}

void add_normalize_importers(Importers& table) {
  table.add("BatchNormalization", import_batch_norm);
  table.add("GroupNormalization", import_group_norm);
  table.add("InstanceNormalization", import_instance_norm);
  table.add("LayerNormalization", [](NodeImport& node) { emit_layer_norm(node, true); });
  table.add("LogSoftmax", [](NodeImport& node) { emit_softmax(node, true); });
  table.add("LpNormalization", import_lp_normalization);
  table.add("LRN", import_lrn);
  table.add("RMSNormalization", [](NodeImport& node) { emit_layer_norm(node, false); });
  table.add("Softmax", [](NodeImport& node) { emit_softmax(node, false); });
}

}  // namespace quantiler::onnx
