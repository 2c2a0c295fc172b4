#include <quantiler/ir/formats/tflite/build.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/multiplier_tensors.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/view.h>

namespace quantiler::tflite {
namespace {

Interval bounds_of(Activation activation) {
  switch (activation) {
    case Activation::none: return {};
    case Activation::relu: return {.min = 0};
    case Activation::relu_n1_to_1: return {-1, 1};
    case Activation::relu6: return {0, 6};
    default:
      fail("has the fused activation {}; NONE, RELU, RELU_N1_TO_1 and RELU6 would work", static_cast<int>(activation));
  }
}

}  // namespace

Value reshaped(NodeImport& node, Value value, const Shape& shape) {
  if (node.shape(value) == shape) return value;
  Reshape reshape(shape);
  reshape.allow_zero = std::ranges::count(shape, 0) > 0;
  return node.add(reshape, {value});
}

Value transposed(NodeImport& node, Value value, const Ints& perm) {
  return perm == identity_permutation(node.type(value).rank()) ? value : node.add(Transpose(perm), {value});
}

Value retyped(NodeImport& node, Value value, const std::optional<TensorAffineType>& type) {
  return node.type(value).affine() == type ? value : node.add(Retype(type), {value});
}

Value with_rank(NodeImport& node, Value value, int rank) {
  Shape shape = node.shape(value);
  shape.insert(shape.begin(), std::max(rank - node.type(value).rank(), 0), 1);
  return reshaped(node, value, shape);
}

Value plain_input(NodeImport& node, size_t index) {
  const Value value = node.input(index);
  if (node.type(value).affine()) fail("has no quantized form; a DEQUANTIZE before it and a QUANTIZE after would work");
  return value;
}

Value picked(NodeImport& node, Value value, int64_t axis, const Ints& positions) {
  const Tensor indices = Tensor::from_integers(DType::i32, {std::ssize(positions)}, positions);
  return node.add(Gather(axis), {value, node.add_constant(indices)});
}

Value sliced(NodeImport& node, Value value, int64_t axis, int64_t start, int64_t end) {
  Slice slice;
  slice.axes = {axis};
  slice.starts = {start};
  slice.ends = {end};
  return node.add(slice, {value});
}

Value scalar(NodeImport& node, DType dtype, double value) {
  return node.add_constant(Tensor::from_reals(dtype, {}, {value}));
}

Value binary(NodeImport& node, BinaryKind kind, Value a, Value b) { return node.add(Binary(kind), {a, b}); }

Value binary(NodeImport& node, BinaryKind kind, Value a, double b) {
  return binary(node, kind, a, scalar(node, node.type(a).dtype(), b));
}

Value activated(NodeImport& node, Value value, Activation activation) {
  if (activation == Activation::none) return value;
  if (activation == Activation::relu) return node.add(Unary(UnaryKind::relu), {value});
  return node.add(Clip(bounds_of(activation)), {value});
}

Multiplier quantize_multiplier(double factor) {
  if (!(factor >= 0 && factor < 0x1p28)) fail("its scales give the multiplier {}, which is outside [0, 2^28)", factor);
  int exponent = 0;
  int64_t mantissa = std::llround(std::ldexp(std::frexp(factor, &exponent), 31));
  if (mantissa == int64_t{1} << 31) {
    mantissa /= 2;
    ++exponent;
  }
  return exponent < -31 ? Multiplier{0, 31} : Multiplier{mantissa, 31 - exponent};
}

Multiplier reduced_multiplier(Multiplier multiplier) {
  if (multiplier.shift < 24)
    fail("its scales give the multiplier {}, but a 16-bit op needs one under 128", multiplier.factor());
  return {std::min<int64_t>((multiplier.mantissa + (1 << 15)) >> 16, INT16_MAX), multiplier.shift - 16};
}

Narrowing narrowing(const TensorAffineType& to, Activation activation) {
  return narrowing_within(to, bounds_of(activation));
}

Narrowing narrowing_within(const TensorAffineType& to, Interval bounds) {
  const auto code = [&](double bound) {
    return static_cast<double>(std::round(static_cast<float>(bound) / to.scale())) +
           static_cast<double>(to.zero_point());
  };
  Narrowing output{.to = to, .rounding = Rounding::twice};
  if (code(bounds.min) > static_cast<double>(lowest(to.storage()))) output.min = std::llround(code(bounds.min));
  if (code(bounds.max) < static_cast<double>(highest(to.storage()))) output.max = std::llround(code(bounds.max));
  return output;
}

Values multiplier_operands(NodeImport& node, const std::vector<Multiplier>& multipliers) {
  const auto [mantissas, shifts] = multiplier_tensors(multipliers);
  return {node.add_constant(mantissas), node.add_constant(shifts)};
}

Value rescaled(NodeImport& node, Value x, Multiplier multiplier, const Narrowing& output) {
  const Values factors = multiplier_operands(node, {multiplier});
  return node.add(Rescale(output), {x, factors[0], factors[1]});
}

Value centered(NodeImport& node, Value x) {
  const int64_t zero_point = node.type(x).zero_point();
  const Value wide = node.add(Cast(DType::i32), {x});
  return zero_point == 0 ? wide : binary(node, BinaryKind::sub, wide, static_cast<double>(zero_point));
}

int64_t saturated(float value, DType storage) {
  const auto least = static_cast<float>(lowest(storage));
  return static_cast<int64_t>(std::min(static_cast<float>(highest(storage)), std::max(least, value)));
}

Tensor interpolation_knots(float (*function)(float), float first, float last, float scale) {
  constexpr int steps = 512;
  const float step = (last - first) / steps;
  const float per_unit = 65536 / (scale * INT16_MAX - scale * INT16_MIN);
  Ints knots;
  for (int index = 0; index < steps; ++index) {
    const float start = first + static_cast<float>(index) * step;
    const float sample = std::round(function(start) * per_unit);
    const float next = function(first + static_cast<float>(index + 1) * step) * per_unit;
    const float error = std::round((next + sample) / 2) - std::round(function(start + step / 2) * per_unit);
    knots.push_back(saturated(std::isfinite(error) ? sample - std::round(error / 2) : sample, DType::i16));
  }
  knots.push_back(saturated(std::round(function(last) * per_unit), DType::i16));
  return Tensor::from_integers(DType::i16, {steps + 1}, knots);
}

Value looked_up(NodeImport& node, Value x, const TensorAffineType& to,
                const std::function<int64_t(int64_t)>& function) {
  if (node.type(x).dtype() != DType::i8) fail("takes 8-bit codes, not {}", to_string(node.type(x)));
  Ints entries;
  for (int64_t code = INT8_MIN; code <= INT8_MAX; ++code) {
    entries.push_back(std::clamp(function(code), lowest(to.storage()), highest(to.storage())));
  }
  return node.add(Table(to),
                  {x, node.add_constant(Tensor::from_integers(to.storage(), {std::ssize(entries)}, entries))});
}

}  // namespace quantiler::tflite
