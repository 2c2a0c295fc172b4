// Activations and other functions of one element.
#include <quantiler/ir/formats/tflite/build.h>
#include <quantiler/ir/formats/tflite/importers.h>

#include <numbers>

namespace quantiler::tflite {
namespace {

/// In f32 throughout, as TFLite fills its tables.
using Function = float (*)(float);

Value interpolated(NodeImport& node, Value x, const TensorAffineType& to, Function function) {
  const TensorAffineType from = node.affine(x);
  if (from.zero_point() != 0 || to.zero_point() != 0) fail("16-bit tensors must have the zero point 0");
  const Tensor knots = interpolation_knots(function, from.scale() * INT16_MIN, from.scale() * INT16_MAX, to.scale());
  const Value fine = node.add(Table(), {x, node.add_constant(knots)});
  return rescaled(node, fine, Multiplier::of(1.0 / 128), {.to = to});
}

void import_function(NodeImport& node, const Unary& op, Function function) {
  const Value x = node.input(0);
  if (!node.is_quantized()) return node.emit(op, {x});
  const TensorAffineType from = node.affine(x);
  const TensorAffineType to = node.output_affine();
  if (from.storage() == DType::i16) return node.set_output(interpolated(node, x, to, function));
  node.set_output(looked_up(node, x, to, [&](int64_t code) {
    const float real = function(from.scale() * static_cast<float>(code - from.zero_point()));
    return saturated(std::round(real * (1 / to.scale())), DType::i16) + to.zero_point();
  }));
}

float gelu(float x) { return 0.5F * x * std::erfc(x * static_cast<float>(-1 / std::numbers::sqrt2)); }
float gelu_tanh(float x) {
  constexpr auto root = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return 0.5F * x * (1 + std::tanh(root * (x + 0.044715F * x * x * x)));
}

void import_gelu(NodeImport& node) {
  const bool is_approximate = node.options().flag(0);
  import_function(node, Unary(is_approximate ? UnaryKind::gelu_tanh : UnaryKind::gelu),
                  is_approximate ? gelu_tanh : gelu);
}

/// From the operand's steps to the result's, times `factor`.
Multiplier step_ratio(NodeImport& node, double factor = 1) {
  return quantize_multiplier(node.affine(node.input(0)).scale() * factor / node.output_affine().scale());
}

void import_clamp(NodeImport& node, const Op& on_reals, Interval bounds) {
  const Value x = node.input(0);
  if (!node.is_quantized()) return node.emit(on_reals, {x});
  const Narrowing output = narrowing_within(node.output_affine(), bounds);
  if (node.affine(x) != output.to) return node.set_output(rescaled(node, x, step_ratio(node), output));
  node.emit(Clip({static_cast<double>(output.lowest_code()), static_cast<double>(output.highest_code())}), {x});
}

/// x where it is not negative, and slope * x where it is.
Value bent(NodeImport& node, float slope, bool is_magnitude) {
  const Value x = node.input(0);
  const TensorAffineType to = node.output_affine();
  const Multiplier above = step_ratio(node);
  const Multiplier below = step_ratio(node, std::abs(slope));
  const int64_t zero_point = node.type(x).zero_point();
  if (node.type(x).dtype() == DType::i8) {
    return looked_up(node, x, to, [&](int64_t code) {
      const int64_t steps = is_magnitude ? std::abs(code - zero_point) : code - zero_point;
      return to.zero_point() + (steps >= 0 ? above.apply(steps, Rounding::twice)
                                           : (slope < 0 ? -1 : 1) * below.apply(steps, Rounding::twice));
    });
  }
  if (is_magnitude) return rescaled(node, node.add(Unary(UnaryKind::abs), {centered(node, x)}), above, narrowing(to));
  const Narrowing wide = narrowing(TensorAffineType::per_tensor(DType::i32, to.scale()));
  const Value positive = node.add(Clip({.min = 0}), {rescaled(node, x, above, wide)});
  const Value negative = node.add(Clip({.max = 0}), {rescaled(node, x, below, wide)});
  const Value sum = binary(node, slope < 0 ? BinaryKind::sub : BinaryKind::add, positive, negative);
  return rescaled(node, sum, Multiplier(), narrowing(to));
}

void import_leaky_relu(NodeImport& node) {
  const auto slope = node.options().scalar<float>(0);
  if (node.is_quantized()) return node.set_output(bent(node, slope, false));
  node.emit(Unary(UnaryKind::leaky_relu, slope), {node.input(0)});
}

void import_abs(NodeImport& node) {
  node.set_output(node.is_quantized() ? bent(node, 1, true) : node.add(Unary(UnaryKind::abs), {node.input(0)}));
}

// LiteRT's 8-bit kernel truncates, where its tables round.
void import_sqrt(NodeImport& node) {
  const Value x = node.input(0);
  if (!node.is_quantized() || node.type(x).dtype() != DType::i8) {
    return import_function(node, Unary(UnaryKind::sqrt), [](float real) { return std::sqrt(real); });
  }
  const TensorAffineType from = node.affine(x);
  const TensorAffineType to = node.output_affine();
  node.set_output(looked_up(node, x, to, [&](int64_t code) {
    const float root = std::sqrt(from.scale() * static_cast<float>(code - from.zero_point()));
    return saturated(root / to.scale(), DType::i16) + to.zero_point();
  }));
}

void import_square(NodeImport& node) {
  if (node.is_quantized()) return import_function(node, Unary(), [](float x) { return x * x; });
  node.emit(Binary(BinaryKind::mul), {node.input(0), node.input(0)});
}

}  // namespace

void add_unary_importers(Importers& table) {
  const auto add_function = [&](std::string_view name, const Unary& op, Function function) {
    table.add(name, [=](NodeImport& node) { import_function(node, op, function); });
  };
  add_function("ELU", Unary(UnaryKind::elu, 1), [](float x) { return x < 0 ? std::exp(x) - 1 : x; });
  add_function("EXP", Unary(UnaryKind::exp), [](float x) { return std::exp(x); });
  add_function("LOG", Unary(UnaryKind::log), [](float x) { return std::log(x); });
  add_function("NEG", Unary(UnaryKind::neg), [](float x) { return -x; });
  add_function("SIN", Unary(UnaryKind::sin), [](float x) { return std::sin(x); });
  add_function("COS", Unary(UnaryKind::cos), [](float x) { return std::cos(x); });
  const auto add_plain = [&](std::string_view name, UnaryKind kind) {
    table.add(name, [=](NodeImport& node) { node.emit(Unary(kind), {plain_input(node, 0)}); });
  };
  add_plain("FLOOR", UnaryKind::floor);
  add_plain("CEIL", UnaryKind::ceil);
  add_plain("ROUND", UnaryKind::round);
  add_plain("SIGN", UnaryKind::sign);
  add_plain("LOGICAL_NOT", UnaryKind::logical_not);
  table.add("RELU", [](NodeImport& node) { import_clamp(node, Unary(UnaryKind::relu), {.min = 0}); });
  const auto add_clip = [&](std::string_view name, Interval bounds) {
    table.add(name, [=](NodeImport& node) { import_clamp(node, Clip(bounds), bounds); });
  };
  add_clip("RELU6", {0, 6});
  add_clip("RELU_N1_TO_1", {-1, 1});
  add_clip("RELU_0_TO_1", {0, 1});
  table.add("LEAKY_RELU", import_leaky_relu);
  table.add("GELU", import_gelu);
  table.add("ABS", import_abs);
  table.add("SQRT", import_sqrt);
  table.add("SQUARE", import_square);
}

}  // namespace quantiler::tflite
