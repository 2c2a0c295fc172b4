// Arithmetic, activations, softmax and reductions.
#include <quantiler/analysis/real_values.h>
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/rewrite/quantization/choose_type.h>
#include <quantiler/rewrite/tflite/constraints.h>
#include <quantiler/rewrite/tflite/conversion.h>

#include <numeric>

namespace quantiler::tflite {
namespace {

constexpr size_t most_axes = 4;

Codes binary(Conversion& to, std::string_view builtin, Ints inputs, const TensorAffineType& type) {
  const Shape& result = to.result_shape();
  if (result.size() <= most_axes) return to.add(builtin, std::move(inputs), result, type);
  const Ints axes = long_axes(result, most_axes);
  for (Codes& input : inputs) {
    Shape shape = to.shape(input);
    shape.insert(shape.begin(), result.size() - shape.size(), 1);
    input = to.reshaped(input, extents_of(shape, axes));
  }
  return to.reshaped(to.add(builtin, std::move(inputs), extents_of(result, axes), type), result);
}

Codes arithmetic(Conversion& to, std::string_view builtin) {
  return binary(to, builtin, {to.operand(0), to.operand(1)}, to.result_type());
}

Codes extreme(Conversion& to, std::string_view builtin) {
  const TensorAffineType& type = to.result_type();
  return binary(to, builtin, {to.operand(0, type), to.operand(1, type)}, type);
}

Codes convert_div(Conversion& to) {
  const Value divisor = to.graph().operand(to.node(), 1);
  if (!is_stored(to.graph(), divisor)) fail("divides by a computed value; for TFLite, a constant would work");
  std::vector<double> factors = stored_reals(to.graph(), divisor);
  for (double& factor : factors) factor = 1 / factor;
  return binary(to, "MUL", {to.operand(0), to.constant(to.graph().type(divisor).shape(), factors)}, to.result_type());
}

// A calibrated type ends at the bounds, so that most clamps need no op.
Codes convert_clamp(Conversion& to) {
  const Interval stated = clamp_bounds(to.graph().op(to.node())).value_or(Interval());
  const double min = to.real_attribute(stated.min);
  const double max = to.real_attribute(stated.max);
  Codes x = to.operand(0);
  const TensorAffineType type = to.result_type_or(to.affine(x));
  x = to.requantized(x, type);
  const auto code = [&](double real) {
    const double finite =
        std::clamp<double>(real, -std::numeric_limits<float>::max(), std::numeric_limits<float>::max());
    return quantize_value(static_cast<float>(finite), type.scale(), type.zero_point(), DType::i8);
  };
  if (code(min) > INT8_MIN) {
    x = min == 0 ? to.add_copy("RELU", {x}, to.shape(x))
                 : binary(to, "MAXIMUM", {x, to.constant({1}, {min}, type)}, type);
  }
  return code(max) < INT8_MAX ? binary(to, "MINIMUM", {x, to.constant({1}, {max}, type)}, type) : x;
}

// alpha * (x + beta / alpha), where the type of the sum clamps it.
Codes convert_hard_sigmoid(Conversion& to) {
  const auto& op = to.op<Unary>();
  if (op.alpha <= 0) fail("has the slope {}; for TFLite, a positive one would work", op.alpha);
  const Codes sum = binary(to, "ADD", {to.operand(0), to.constant({1}, {op.beta / op.alpha})},
                           type_for_range(DType::i8, {0, 1 / op.alpha}));
  return binary(to, "MUL", {sum, to.constant({1}, {op.alpha})}, to.result_type());
}

Codes function(Conversion& to, std::string_view builtin, Codes x, OptionValues options = {}) {
  const auto fixed = fixed_result_type(to.graph().op(to.node()));
  return to.add(builtin, {x}, to.shape(x), fixed ? *fixed : to.result_type(), std::move(options));
}

Codes convert_leaky_relu(Conversion& to) {
  return function(to, "LEAKY_RELU", to.operand(0), {static_cast<float>(to.op<Unary>().alpha)});
}

/// The node's function of its first operand, as a table that the codes index. It serves where no kernel does.
Codes tabulated(Conversion& to, const Tensors& other_operands = {}) {
  const Codes x = to.operand(0);
  Ints every_code(UINT8_MAX + 1);
  std::iota(every_code.begin(), every_code.end(), INT8_MIN);
  const Shape line{std::ssize(every_code)};
  Tensors operands{dequantize(Tensor::from_integers(DType::i8, line, every_code), to.affine(x))};
  operands.insert(operands.end(), other_operands.begin(), other_operands.end());
  const Codes table = to.constant(line, evaluate_op(to.graph().op(to.node()), operands).reals(), to.result_type());

  const TensorType indices(DType::i32, Shape{to.file().type(x).size()});
  const int64_t codes = to.file().add_op("CAST", {to.reshaped(x, indices.shape())}, indices);
  const int64_t positions = to.file().add_op("ADD", {codes, to.integers({-INT8_MIN})}, indices);
  return to.reshaped(to.add_copy("GATHER", {table, positions}, indices.shape()), to.result_shape());
}

Codes convert_pow(Conversion& to) {
  const Tensor* exponent = to.graph().constant(to.graph().operand(to.node(), 1));
  if (exponent == nullptr || exponent->size() != 1)
    fail("has no single, constant exponent; for TFLite, one would work");
  if (exponent->real(0) == 2) return binary(to, "MUL", {to.operand(0), to.operand(0)}, to.result_type());
  return tabulated(to, {Tensor::from_reals(DType::f32, {}, exponent->reals())});
}

Codes convert_neg(Conversion& to) {
  return binary(to, "MUL", {to.operand(0), to.constant({1}, {-1})}, to.result_type());
}

Codes convert_softmax(Conversion& to) {
  const auto& op = to.op<Softmax>();
  const int rank = to.graph().type(to.node()).rank();
  Ints swap = identity_permutation(rank);
  std::swap(swap[normalize_axis(op.axis, rank)], swap.back());
  Codes rows = to.transposed(to.operand(0), swap);
  const Shape& swapped = to.shape(rows);
  if (swapped.size() > most_axes) rows = to.reshaped(rows, {extent_between(swapped, 0, rank - 1), swapped.back()});
  const Codes result = op.logarithm ? function(to, "LOG_SOFTMAX", rows) : function(to, "SOFTMAX", rows, {1.0F});
  return to.transposed(to.reshaped(result, swapped), swap);
}

Codes reduction(Conversion& to, std::string_view builtin) {
  to.expect_rank(most_axes);
  const auto& op = to.op<Reduce>();
  const Codes x = to.operand(0);
  if (op.axes.empty()) return x;
  Ints axes = op.axes;
  for (int64_t& axis : axes) axis = normalize_axis(axis, to.file().type(x).rank());
  const TensorAffineType& type = op.only_copies() ? to.affine(x) : to.result_type();
  return to.add(builtin, {x, to.integers(axes)}, to.result_shape(), type, {static_cast<int8_t>(op.keep_dims)});
}

}  // namespace

Converters elementwise_converters() {
  return {
      {"add", [](Conversion& to) { return arithmetic(to, "ADD"); }},
      {"sub", [](Conversion& to) { return arithmetic(to, "SUB"); }},
      {"mul", [](Conversion& to) { return arithmetic(to, "MUL"); }},
      {"prelu", [](Conversion& to) { return arithmetic(to, "PRELU"); }},
      {"div", convert_div},
      {"pow", convert_pow},
      {"neg", convert_neg},
      {Unary::id, [](Conversion& to) { return tabulated(to); }},
      {"minimum", [](Conversion& to) { return extreme(to, "MINIMUM"); }},
      {"maximum", [](Conversion& to) { return extreme(to, "MAXIMUM"); }},
      {"relu", convert_clamp},
      {"clip", convert_clamp},
      {"leaky_relu", convert_leaky_relu},
      {"hard_sigmoid", convert_hard_sigmoid},
      {"hard_swish", [](Conversion& to) { return function(to, "HARD_SWISH", to.operand(0)); }},
      {"sigmoid", [](Conversion& to) { return function(to, "LOGISTIC", to.operand(0)); }},
      {"tanh", [](Conversion& to) { return function(to, "TANH", to.operand(0)); }},
      {"softmax", convert_softmax},
      {"reduce_mean", [](Conversion& to) { return reduction(to, "MEAN"); }},
      {"reduce_sum", [](Conversion& to) { return reduction(to, "SUM"); }},
      {"reduce_max", [](Conversion& to) { return reduction(to, "REDUCE_MAX"); }},
      {"reduce_min", [](Conversion& to) { return reduction(to, "REDUCE_MIN"); }},
  };
}

}  // namespace quantiler::tflite
