// The ops that divide by a number that is known only at run time.
#include <quantiler/ir/formats/tflite/arithmetic/checks.h>
#include <quantiler/ir/formats/tflite/arithmetic/fixed_point.h>
#include <quantiler/ir/formats/tflite/build.h>
#include <quantiler/ir/formats/tflite/importers.h>
#include <quantiler/ir/ops/reduce.h>

namespace quantiler::tflite {
namespace {

constexpr int div_activation_slot = 0;

/// a / b on codes: a normalized numerator times a reciprocal from a table, and then a shift that undoes both.
Expr quotient(NodeImport& node, const Expr& a, const Expr& b, const Scaling& factor) {
  const auto inverse = [](const Expr& steps) { return reciprocal(maximum(magnitude(steps), 1)); };
  const Expr divisor_sign = tabulate(b, [](const Expr& steps) { return sign(steps); });
  const Expr mantissa = tabulate(b, [&](const Expr& steps) { return inverse(steps).mantissa; });
  const Expr shift = tabulate(b, [&](const Expr& steps) { return inverse(steps).shift - factor.exponent; });

  const Expr dividend(node, centered(node, a.value(node)));
  const Expr numerator = dividend * divisor_sign;
  const Expr room = leading_zeros(maximum(numerator, -1 - numerator)) - 1;
  const Expr product = high_product(high_product(numerator << room, mantissa), factor.mantissa);
  const Expr total = shift + room;
  const Expr steps = shift_away(product, clip(total, 0, 31));
  // TFLite leaves a shift past 31 and a division by 0 undefined. The first gives 0 here, and the second saturates.
  const Expr defined = select(total > 31, 0, steps);
  const Expr saturated = dividend * 256;
  return clip(select(equal(divisor_sign, 0), saturated, defined), -256, 256);
}

void import_div(NodeImport& node) {
  const Activation activation = node.activation(div_activation_slot);
  if (!node.output_type().affine()) {
    const bool real = is_float(node.output_type().dtype());
    const Value a = real ? node.real_input(0) : node.input(0);
    const Value b = real ? node.real_input(1) : node.input(1);
    return node.set_output(activated(node, binary(node, BinaryKind::div, a, b), activation));
  }
  const double dividend_scale = codes_of(node, 0, {DType::i8}).scale();
  const double divisor_scale = codes_of(node, 1, {DType::i8}).scale();
  const TensorAffineType output = node.output_affine();
  const Scaling factor = Scaling::of(dividend_scale / (divisor_scale * output.scale()));
  const Expr steps = quotient(node, Expr(node, node.input(0)), Expr(node, node.input(1)), factor);
  node.set_output(rescale(steps, Multiplier(), narrowing(output, activation)).value(node));
}

void import_l2_normalization(NodeImport& node) {
  if (node.activation(div_activation_slot) != Activation::none)
    fail("has a fused activation, which TFLite does not allow");
  const int rank = node.type(node.input(0)).rank();
  if (rank == 0) fail("its input is a scalar, but must have an axis to normalize along");
  if (!node.is_quantized()) {
    constexpr double shortest = 1e-6;
    const Value x = node.real_input(0);
    const Value squares = node.add(Reduce(ReduceKind::sum, {rank - 1}), {binary(node, BinaryKind::mul, x, x)});
    const Value bounded = node.add(Clip({.min = shortest * shortest}), {squares});
    return node.emit(Binary(BinaryKind::mul), {x, node.add(Unary(UnaryKind::rsqrt), {bounded})});
  }
  codes_of(node, 0, {DType::i8});
  const TensorAffineType output = fixed_output(node, 1.0 / 128, 0);
  const Expr x(node, centered(node, node.input(0)));
  const ShiftedFraction root = reciprocal_root(row_sums(x * x, int64_t{255} * 255));
  // The uint8 kernel applies the output's 7 fraction bits first. The int8 kernel cancels them against the shift.
  const Expr lift = node.is_uint8() ? Expr(7) : maximum(7 - root.shift, 0);
  const Expr shift = root.shift + lift - 7;
  node.set_output(to_codes(shift_away(high_product(x << lift, root.mantissa), shift), output).value(node));
}

}  // namespace

void add_quotient_importers(Importers& table) {
  table.add("DIV", import_div);
  table.add("L2_NORMALIZATION", import_l2_normalization);
}

}  // namespace quantiler::tflite
