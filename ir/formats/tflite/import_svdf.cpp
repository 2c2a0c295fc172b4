// SVDF. Unless its memory is kept, that is empty at the start of a run, so only the newest entry and the last time
// weight count.
#include <quantiler/ir/formats/tflite/arithmetic/checks.h>
#include <quantiler/ir/formats/tflite/arithmetic/expression.h>
#include <quantiler/ir/formats/tflite/build.h>
#include <quantiler/ir/formats/tflite/importers.h>
#include <quantiler/ir/ops/accumulate.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/reduce.h>

namespace quantiler::tflite {
namespace {

constexpr int rank_slot = 0, svdf_activation_slot = 1;
constexpr size_t feature_weights = 1, time_weights = 2, bias = 3, state = 4;

struct SvdfSizes {
  int64_t batch, features, filters, memory, rank;
};

SvdfSizes checked_svdf_sizes(NodeImport& node) {
  const Shape x = filled_shape(node, 0, 2);
  const Shape times = filled_shape(node, time_weights, 2);
  const SvdfSizes sizes{x[0], x[1], times[0], times[1], node.options().scalar<int32_t>(rank_slot)};
  if (sizes.rank <= 0 || sizes.filters % sizes.rank != 0) {
    fail("its rank is {}, but must divide the {} filters", sizes.rank, sizes.filters);
  }
  expect_shape(node, feature_weights, {sizes.filters, sizes.features});
  if (node.has_input(bias)) expect_shape(node, bias, {sizes.filters / sizes.rank});
  return sizes;
}

/// The time weights that meet an entry, in one row.
Value used_weights(NodeImport& node, Value weights, const SvdfSizes& sizes) {
  if (node.is_kept(state)) return reshaped(node, weights, {1, sizes.filters * sizes.memory});
  return reshaped(node, sliced(node, weights, 1, sizes.memory - 1, sizes.memory), {1, sizes.filters});
}

/// The memory without each filter's oldest entry, and with its newest. Both are [batch, filters * memory].
Value shifted(NodeImport& node, Value memory, Value newest, const SvdfSizes& sizes) {
  expect_shape(node, state, {sizes.batch, sizes.filters * sizes.memory});
  if (sizes.memory == 1) return newest;
  const Value rows = reshaped(node, memory, {sizes.batch, sizes.filters, sizes.memory});
  const Values parts{sliced(node, rows, 2, 1, sizes.memory), reshaped(node, newest, {sizes.batch, sizes.filters, 1})};
  return reshaped(node, node.add(Concat(2), parts), {sizes.batch, sizes.filters * sizes.memory});
}

/// Weighs the entries, which have a row for each of the batch, and adds up the filters of each unit.
Value unit_sums(NodeImport& node, Value entries, Value weights, const SvdfSizes& sizes) {
  const Value weighted = binary(node, BinaryKind::mul, entries, weights);
  Reduce sum(ReduceKind::sum, {2});
  sum.keep_dims = false;
  const int64_t units = sizes.filters / sizes.rank;
  return node.add(sum, {reshaped(node, weighted, {sizes.batch, units, node.shape(entries)[1] / units})});
}

Value float_svdf(NodeImport& node, const SvdfSizes& sizes) {
  MatMul product;
  product.transpose_b = true;
  Value entries = node.add(product, {node.real_input(0), node.real_input(feature_weights)});
  if (node.is_kept(state)) {
    entries = shifted(node, node.input(state), entries, sizes);
    node.update(state, entries);
  }
  Value sums = unit_sums(node, entries, used_weights(node, node.real_input(time_weights), sizes), sizes);
  if (node.has_input(bias)) sums = binary(node, BinaryKind::add, sums, node.real_input(bias));
  return activated(node, sums, node.activation(svdf_activation_slot));
}

/// TFLite's integer kernel takes no notice of the fused activation, nor of the weights' zero points.
Value integer_svdf(NodeImport& node, const SvdfSizes& sizes) {
  const TensorAffineType input = codes_of(node, 0, {DType::i8});
  const TensorAffineType memory = codes_of(node, state, {DType::i16, DType::i8});
  const float feature_scale = codes_of(node, feature_weights, {DType::i8}).scale();
  const float time_scale = codes_of(node, time_weights, {memory.storage()}).scale();
  const TensorAffineType output = node.output_affine();

  expect_listable(sizes.filters, "filters");
  QConv dense;
  dense.output = narrowing(TensorAffineType::per_tensor(memory.storage(), memory.scale()));
  const Multiplier to_memory = quantize_multiplier(input.scale() * feature_scale / memory.scale());
  const Values factors = multiplier_operands(node, std::vector(sizes.filters, to_memory));
  const Value x = reshaped(node, node.input(0), {1, 1, sizes.batch, sizes.features});
  const Value filters =
      node.add_constant(node.constant(feature_weights).reshaped({sizes.filters, 1, 1, sizes.features}),
                        TensorAffineType::per_tensor(DType::i8, feature_scale));
  const Value no_bias = node.add_constant(Tensor(DType::i32, {sizes.filters}));
  const Value products = node.add(dense, {x, filters, no_bias, factors[0], factors[1]});
  Expr entries(node, centered(node, reshaped(node, products, {sizes.batch, sizes.filters})));
  // An 8-bit memory gets its zero point after the clamp, and wraps.
  if (const int64_t offset = memory.zero_point() + 128; offset != 128) entries = ((entries + offset) & 255) - offset;
  if (node.is_kept(state)) {
    entries = Expr(node, shifted(node, centered(node, node.input(state)), entries.value(node), sizes));
    const Value codes = node.add(Cast(memory.storage()), {(entries + memory.zero_point()).value(node)});
    node.update(state, node.add(Retype(memory), {codes}));
  }

  const Value weights = node.add(Cast(DType::i32), {used_weights(node, node.input(time_weights), sizes)});
  Value sums = unit_sums(node, entries.value(node), weights, sizes);
  if (node.has_input(bias)) sums = binary(node, BinaryKind::add, sums, node.input(bias));
  return rescaled(node, sums, quantize_multiplier(memory.scale() * time_scale / output.scale()), narrowing(output));
}

}  // namespace

void add_svdf_importers(Importers& table) {
  table.add("SVDF", [](NodeImport& node) {
    const SvdfSizes sizes = checked_svdf_sizes(node);
    node.set_output(node.is_quantized() ? integer_svdf(node, sizes) : float_svdf(node, sizes));
  });
}

}  // namespace quantiler::tflite
