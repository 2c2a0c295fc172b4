// Folds a factor and an offset for each channel into the contraction before them.
#include <quantiler/analysis/output_channels.h>
#include <quantiler/ir/ops/detail/numbers.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/rewrite/masks.h>
#include <quantiler/rewrite/rules/views.h>
#include <quantiler/rewrite/simplify.h>

namespace quantiler {
namespace {

using Reals = std::vector<double>;

// x * factors + offsets, channel by channel.
struct ChannelAffine {
  Reals factors;
  Reals offsets;
};

bool all_finite(const Reals& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

// Quantized weights keep their codes, and take the factors into their scales.
Rewrite scale_quantized_weights(const Match& m, Value weights, const OutputChannels& channels, const Reals& factors) {
  const Value codes = m.operands(weights)[0];
  const TensorAffineType& type = *m.type(codes).affine();
  if (channels.groups != 1 || type.block() != 0 || type.axis().value_or(channels.weight_axis) != channels.weight_axis) {
    return decline("the weights' scales do not follow the output channels");
  }
  std::vector<float> scales;
  for (int64_t channel = 0; channel < channels.count; ++channel) {
    scales.push_back(static_cast<float>(type.scales()[type.axis() ? channel : 0] * factors[channel]));
    if (scales.back() <= 0 || !std::isnormal(scales.back()))
      return decline("channel {} would have the scale {}", channel, scales.back());
  }
  const auto scaled = TensorAffineType::per_axis(type.storage(), scales, type.zero_points(), channels.weight_axis);
  return m.add(m.graph().op(weights), {m.constant(m.tensor(codes), scaled.collapsed())});
}

// In f32 or f64, since most of a model passes through here and elements of any type are slow to reach.
// Empty if a product would not be finite in the weights' own type.
template <typename Real>
std::optional<Tensor> times_factors(const Tensor& weights, const OutputChannels& channels, const Reals& factors) {
  const Tensor reals = detail::convert(weights, std::is_same_v<Real, float> ? DType::f32 : DType::f64);
  Tensor scaled(reals.dtype(), reals.shape());
  const std::span<const Real> from = reals.data<Real>();
  const std::span<Real> to = scaled.mutable_data<Real>();
  bool is_finite = true;
  channels.for_each_weight([&](int64_t index, int64_t channel) {
    to[index] = static_cast<Real>(from[index] * factors[channel]);
    is_finite &= std::isfinite(to[index]);
  });
  Tensor result = detail::convert(scaled, weights.dtype());
  if (result.dtype() != scaled.dtype()) is_finite = all_finite(result.reals());
  return is_finite ? std::optional(std::move(result)) : std::nullopt;
}

Rewrite scale_weights(const Match& m, Value weights, const OutputChannels& channels, const Reals& factors) {
  if (std::ranges::all_of(factors, [](double factor) { return factor == 1; })) return weights;
  if (!m.graph().constant(weights)) return scale_quantized_weights(m, weights, channels, factors);
  const Tensor& old = m.tensor(weights);
  const auto scale = old.dtype() == DType::f32 ? times_factors<float> : times_factors<double>;
  const std::optional<Tensor> scaled = scale(old, channels, factors);
  return scaled ? Rewrite(m.constant(*scaled)) : decline("a weight would not be finite");
}

// The channels of a contraction that the root may change.
std::optional<OutputChannels> foldable_channels(const Match& m, Value layer) {
  if (!m.has_one_use(layer) || !is_stored(m.graph(), m.operands(layer)[1])) return std::nullopt;
  return output_channels(m.graph(), layer);
}

constexpr const char* not_foldable = "the contraction has another user, or no constant weights";

Rewrite fold_into(const Match& m, Value layer, const OutputChannels& channels, const ChannelAffine& affine) {
  if (!all_finite(affine.factors) || !all_finite(affine.offsets)) return decline("a constant is not finite");
  auto bias = stored_bias(m.graph(), layer, channels);
  if (!bias) return decline("the bias is not a constant");
  Rewrite weights = scale_weights(m, m.operands(layer)[1], channels, affine.factors);
  if (!weights.replacement) return weights;

  for (int64_t i = 0; i < channels.count; ++i) (*bias)[i] = (*bias)[i] * affine.factors[i] + affine.offsets[i];
  Values operands{m.operands(layer)[0], *weights.replacement};
  if (std::ranges::any_of(*bias, [](double value) { return value != 0; })) {
    operands.push_back(m.constant(Tensor::from_reals(m.type(layer).dtype(), {channels.count}, *bias)));
  }
  return m.add(m.graph()[layer].op, operands);
}

// Whether broadcasting gives all of a channel the same element of the operand, and leaves the result's shape alone.
bool follows_channels(const TensorType& operand, int rank, const OutputChannels& channels) {
  if (operand.rank() > rank) return false;
  const int axis = channels.result_axis - (rank - operand.rank());
  return operand.size() == 1 ||
         (axis >= 0 && operand.size() == channels.count && operand.shape()[axis] == channels.count);
}

Rewrite fold_arithmetic(const Match& m) {
  const Value layer = m["layer"];
  const Value constant = m["c"];
  if (!is_stored(m.graph(), constant)) return decline("not constant");
  const auto channels = foldable_channels(m, layer);
  if (!channels) return Declined{not_foldable};
  if (!follows_channels(m.type(constant), m.type(layer).rank(), *channels)) {
    return decline("{} varies within a channel", to_string(m.type(constant)));
  }

  const BinaryKind kind = m.op<Binary>(m.root()).kind;
  const Reals values = stored_reals(m.graph(), constant);
  if (kind == BinaryKind::add && has_mask_value(values)) return decline("a mask would set the scale of the result");
  if (kind == BinaryKind::add && m.operands(layer).size() == 2 && m.type(constant).size() == channels->count) {
    // It becomes the bias as it is, so a quantized one stays quantized.
    const Value bias = m.type(constant).rank() == 1 ? constant : m.add(reshape_to({channels->count}), {constant});
    return m.add(m.graph()[layer].op, {m.operands(layer)[0], m.operands(layer)[1], bias});
  }
  ChannelAffine affine{Reals(channels->count, 1), Reals(channels->count, 0)};
  for (int64_t i = 0; i < channels->count; ++i) {
    const double value = values[values.size() == 1 ? 0 : i];
    if (kind == BinaryKind::add) affine.offsets[i] = value;
    if (kind == BinaryKind::sub) affine.offsets[i] = -value;
    if (kind == BinaryKind::mul) affine.factors[i] = value;
    if (kind == BinaryKind::div) affine.factors[i] = 1 / value;
  }
  return fold_into(m, layer, *channels, affine);
}

std::optional<ChannelAffine> batch_norm_affine(const Match& m) {
  std::vector<Reals> parameters;
  for (const char* name : {"scale", "bias", "mean", "variance"}) {
    if (!is_stored(m.graph(), m[name])) return std::nullopt;
    parameters.push_back(stored_reals(m.graph(), m[name]));
  }
  ChannelAffine affine{parameters[0], parameters[1]};
  for (size_t i = 0; i < affine.factors.size(); ++i) {
    affine.factors[i] /= std::sqrt(parameters[3][i] + m.op<BatchNorm>(m.root()).epsilon);
    affine.offsets[i] -= parameters[2][i] * affine.factors[i];
  }
  return affine;
}

Rewrite fold_batch_norm(const Match& m) {
  const auto affine = batch_norm_affine(m);
  if (!affine) return decline("its parameters are not constants");
  const Value layer = m["layer"];
  const auto channels = foldable_channels(m, layer);
  if (!channels) return Declined{not_foldable};
  const int axis = normalize_axis(m.op<BatchNorm>(m.root()).axis, m.type(layer).rank());
  if (axis != channels->result_axis) return decline("axis {} is not that of the output channels", axis);
  return fold_into(m, layer, *channels, *affine);
}

Rewrite expand_batch_norm(const Match& m) {
  const auto affine = batch_norm_affine(m);
  if (!affine) return decline("its parameters are not constants");
  const TensorType& type = m.type(m["x"]);
  if (!type.is_ranked()) return decline("the rank is unknown");
  Shape shape(type.rank() - normalize_axis(m.op<BatchNorm>(m.root()).axis, type.rank()), 1);
  shape[0] = std::ssize(affine->factors);
  const Value factors = m.constant(Tensor::from_reals(type.dtype(), shape, affine->factors));
  const Value offsets = m.constant(Tensor::from_reals(type.dtype(), shape, affine->offsets));
  return m.add(Binary(BinaryKind::add), {m.add(Binary(BinaryKind::mul), {m["x"], factors}), offsets});
}

}  // namespace

Rules batch_norm_rules() {
  return {
      {.name = "fold-batch-norm",
       .accuracy = Accuracy::float_rounding,
       .pattern = "batch_norm(layer: @contraction(_, ...), scale, bias, mean, variance)",
       .example =
           R"(graph(%x: f32[1,4,3,3], %W: f32[4,2,2,2], %B: f32[4], %Scale: f32[4], %Bias: f32[4], %Mean: f32[4]) {
         %variance = constant f32[4] [0.5, 1, 2, 3]
         %c = conv_transpose %x, %W, %B, groups=2
         %y = batch_norm %c, %Scale, %Bias, %Mean, %variance
         return %y
       })",
       .rewrite = fold_batch_norm},
      {.name = "expand-batch-norm",
       .accuracy = Accuracy::float_rounding,
       .pattern = "batch_norm(x, scale, bias, mean, variance)",
       .example = R"(graph(%x: f32[2,3,3,3], %Scale: f32[3], %Bias: f32[3], %Mean: f32[3]) {
         %variance = constant f32[3] [0.5, 1, 2]
         %y = batch_norm %x, %Scale, %Bias, %Mean, %variance
         return %y
       })",
       .rewrite = expand_batch_norm},
  };
}

Rules bias_rules() {
  return {
      {.name = "fold-into-bias",
       .accuracy = Accuracy::float_rounding,
       .pattern = "add|sub(layer: @contraction(_, ...), c)",
       .example = R"(graph(%x: f32[1,2,4,4], %W: f32[3,2,2,2], %B: f32[3], %C: f32[3,1,1]) {
         %c = conv %x, %W, %B
         %y = sub %c, %C
         return %y
       })",
       .rewrite = fold_arithmetic},
      {.name = "fold-into-weights",
       .accuracy = Accuracy::float_rounding,
       .pattern = "mul|div(layer: @contraction(_, ...), c)",
       .example = R"(graph(%x: f32[2,4], %W: f32[4,3], %B: f32[3], %C: f32[3]) {
         %m = matmul %x, %W, %B
         %y = mul %C, %m
         return %y
       })",
       .rewrite = fold_arithmetic},
  };
}

}  // namespace quantiler
