// Each row is shifted until its largest element fills 30 bits, so a quiet row is as accurate as a loud one.
#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/integer/lookup.h>
#include <quantiler/rewrite/integer/requantize.h>
#include <quantiler/rewrite/integer/rules.h>

#include <bit>
#include <numbers>

namespace quantiler {
namespace {

using namespace lowering;

// Longer rows are summed in two steps, so that no element has to give up more than this many bits.
constexpr int64_t longest_single_sum = 4096;
constexpr int64_t longest_row = int64_t{1} << 24;

int bits_to_count(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

Value fraction(const Match& m, Value x, double factor) {
  const Multiplier multiplier = Multiplier::of(factor);
  return m.add(MulShift(multiplier.shift), {x, scalar(m, DType::i32, static_cast<double>(multiplier.mantissa))});
}

// The mean of each row of [rows, length] i32s of up to 30 bits, as [rows, 1].
Value row_means(const Match& m, Value x) {
  const int64_t rows = m.type(x).shape()[0];
  int64_t length = m.type(x).shape()[1];
  while (length > 1) {
    int64_t part = std::min(length, longest_single_sum);
    while (length % part != 0) --part;
    if (part == 1) part = length;
    const int bits = bits_to_count(part);
    const Value terms = binary(m, BinaryKind::rounding_shift, reshaped(m, x, {rows * length / part, part}), bits);
    x = fraction(m, m.add(Reduce(ReduceKind::sum, {1}), {terms}), std::ldexp(1, bits) / static_cast<double>(part));
    length /= part;
  }
  return reshaped(m, x, {rows, 1});
}

Value leading_zeros(const Match& m, Value x) { return m.add(Unary(UnaryKind::clz), {x}); }

// A function of positive i32s that have been shifted up to their top bits, by a 16-bit table.
Value function_of_mantissa(const Match& m, Value mantissa, double (*function)(double)) {
  const TensorAffineType index = TensorAffineType::per_tensor(DType::i16, 0x1p15F, INT16_MIN);
  const Value codes = requantized(m, retyped(m, mantissa, TensorAffineType::per_tensor(DType::i32, 1)), index);
  return tabulated(m, codes, values_of(index, function));
}

// 1 / sqrt(x) for positive i32s, as codes that still have to be shifted left by `shift`, which is at most 15.
struct InverseRoot {
  Value codes;
  Value shift;
};

InverseRoot inverse_root(const Match& m, Value x) {
  const Value half = binary(m, BinaryKind::shift_right, binary(m, BinaryKind::sub, leading_zeros(m, x), 1), 1);
  const Value mantissa = binary(m, BinaryKind::shift_left, x, binary(m, BinaryKind::add, half, half));
  const auto function = [](double value) { return 1 / std::sqrt(std::max(value, 0x1p29)); };
  return {function_of_mantissa(m, mantissa, function), half};
}

Rewrite lower_layer_norm(const Match& m) {
  if (const auto declined = needs_float(m)) return *declined;
  const LayerNorm& norm = m.op<LayerNorm>(m.root());
  const Shape& shape = m.type(m["x"]).shape();
  const int axis = normalize_axis(norm.axis, static_cast<int>(shape.size()));
  const int64_t length = extent_between(shape, axis, std::ssize(shape));
  if (length < 1 || length > longest_row)
    return decline("its rows have {} elements; 1 to {} would do", length, longest_row);

  // Epsilon counts as one more term of the mean square, with the value sqrt(epsilon).
  const Value codes = codes_of(m, m["x"]);
  const double floor = std::sqrt(norm.epsilon);
  const TensorAffineType type = fine_type(m, {codes, codes_of(m, scalar(m, DType::f64, floor))}, 28);
  const double floor_steps = std::max(1.0, std::round(floor / type.scale()));
  Value x =
      reshaped(m, retyped(m, requantized(m, codes, type), std::nullopt), {extent_between(shape, 0, axis), length});
  if (norm.centered) x = binary(m, BinaryKind::sub, x, row_means(m, x));

  const Value largest = m.add(Reduce(ReduceKind::max, {1}), {m.add(Unary(UnaryKind::abs), {x})});
  const Value spare = binary(m, BinaryKind::sub, leading_zeros(m, m.add(Clip({.min = floor_steps}), {largest})), 2);
  const Value full = binary(m, BinaryKind::shift_left, x, spare);
  const Value full_floor = binary(m, BinaryKind::shift_left, scalar(m, DType::i32, floor_steps), spare);
  const Value variance = binary(m, BinaryKind::add, row_means(m, m.add(MulShift(30), {full, full})),
                                m.add(MulShift(30), {full_floor, full_floor}));

  // The variance is at least 2^28 / length, which bounds the shift. The table's codes have 8 bits to spare.
  const int most_shift = std::min(15, (bits_to_count(length) + 4) / 2);
  const InverseRoot root = inverse_root(m, m.add(Clip({.min = std::ldexp(1, 30 - 2 * most_shift)}), {variance}));
  const Value factor = binary(m, BinaryKind::shift_right, binary(m, BinaryKind::shift_left, root.codes, 8),
                              binary(m, BinaryKind::sub, scalar(m, DType::i32, most_shift), root.shift));
  // full / sqrt(variance * 2^30) = (full * factor / 2^30) * scale
  const double scale = std::ldexp(m.type(root.codes).affine()->scale(), most_shift - 8 + 15);
  const double reach = std::min(std::ceil(std::sqrt(static_cast<double>(length)) / scale), 0x1p30);
  const Value unit = m.add(Clip({-reach, reach}), {m.add(MulShift(30), {full, factor})});

  const Value scaled = binary(m, BinaryKind::mul, dequantized(m, reshaped(m, unit, shape), scale), m["gamma"]);
  const Values& operands = m.operands(m.root());
  return operands.size() > 2 ? binary(m, BinaryKind::add, scaled, operands[2]) : scaled;
}

// sqrt(sum(x * x)), for the other rules to lower.
Rewrite expand_l2_norm(const Match& m) {
  if (const auto declined = needs_float(m)) return *declined;
  Reduce sum = m.op<Reduce>(m.root());
  sum.kind = ReduceKind::sum;
  return m.add(Unary(UnaryKind::sqrt), {m.add(sum, {binary(m, BinaryKind::mul, m["x"], m["x"])})});
}

// A table over all of a wide operand's range would be coarse near zero, where a root is steepest.
// So the table takes only the mantissa, and sqrt(x) = x * (1 / sqrt(x)).
Rewrite lower_root(const Match& m) {
  if (const auto declined = needs_float(m)) return *declined;
  if (m.graph().op_as<Lookup>(m["x"]) != nullptr) return decline("it joins the table before it");
  const Value codes = codes_of(m, m["x"]);
  if (m.type(codes).dtype() == DType::i8 && is_narrow(m.type(codes))) return decline("a table is exact on 8 bits");
  const Value wide = widened(m, codes);
  const double step = m.type(wide).affine()->scale();
  // Zero counts as the operand's smallest step.
  const double least = std::max(1.0, std::floor(std::ranges::min(m.type(codes).affine()->scales()) / step));
  const Value x = retyped(m, wide, std::nullopt);
  const InverseRoot root = inverse_root(m, m.add(Clip({.min = least}), {x}));
  const double table_step = m.type(root.codes).affine()->scale();
  const Value entries = binary(m, BinaryKind::shift_left, root.codes, 8);
  if (m.op<Unary>(m.root()).kind == UnaryKind::sqrt) {
    const Value half_shifted = binary(m, BinaryKind::shift_left, m.add(Clip({.min = 0}), {x}), root.shift);
    const Value product = m.add(Clip({0, 0x1p30}), {m.add(MulShift(30), {half_shifted, entries})});
    return dequantized(m, product, std::ldexp(table_step, 22) * std::sqrt(step));
  }
  const int most_shift = (30 - std::ilogb(least)) / 2;
  const Value inverse = binary(m, BinaryKind::shift_right, entries,
                               binary(m, BinaryKind::sub, scalar(m, DType::i32, most_shift), root.shift));
  return dequantized(m, m.add(Clip({0, 0x1p30}), {inverse}), std::ldexp(table_step, most_shift - 8) / std::sqrt(step));
}

// The same holds for a logarithm: log(x) = log(mantissa) + exponent * log(2).
Rewrite lower_logarithm(const Match& m) {
  if (const auto declined = needs_float(m)) return *declined;
  if (m.graph().op_as<Lookup>(m["x"]) != nullptr) return decline("it joins the table before it");
  const Value codes = codes_of(m, m["x"]);
  if (m.type(codes).dtype() == DType::i8 && is_narrow(m.type(codes))) return decline("a table is exact on 8 bits");
  const Value wide = widened(m, codes);
  const double step = m.type(wide).affine()->scale();
  // Zero counts as half of the operand's smallest step.
  const double least = std::max(1.0, std::floor(std::ranges::min(m.type(codes).affine()->scales()) / step / 2));
  const Value x = m.add(Clip({.min = least}), {retyped(m, wide, std::nullopt)});
  const Value spare = m.add(Clip({0, 30}), {binary(m, BinaryKind::sub, leading_zeros(m, x), 1)});
  const Value mantissa = binary(m, BinaryKind::shift_left, x, spare);
  const auto function = [](double value) { return std::log(std::max(value * 0x1p-30, 0.5)); };
  const Value log_mantissa = dequantized(m, function_of_mantissa(m, mantissa, function));
  const Value log_steps = binary(m, BinaryKind::sub, log_mantissa, dequantized(m, spare, std::numbers::ln2));
  return binary(m, BinaryKind::add, log_steps, std::log(step * 0x1p30));
}

}  // namespace

Rules integer_norm_rules() {
  return {
      {.name = "lower-layer-norm",
       .accuracy = Accuracy::approximate,
       .pattern = "layer_norm(x, gamma, ...)",
       .example = R"(graph(%x: i8[3,5,6]{scale=0.05, zero_point=7}, %Gamma: f32[6], %Beta: f32[5,6]) {
          %f = dequantize %x
          %y = layer_norm %f, %Gamma, %Beta, axis=1
          return %y })",
       .rewrite = lower_layer_norm},
      {.name = "expand-l2-norm",
       .accuracy = Accuracy::float_rounding,
       .pattern = "reduce_l2(x)",
       .example = R"(graph(%x: i8[3,5]{scale=0.05, zero_point=7}) {
          %f = dequantize %x
          %y = reduce_l2 %f, axes=[1]
          return %y })",
       .rewrite = expand_l2_norm},
      {.name = "lower-root",
       .accuracy = Accuracy::approximate,
       .pattern = "sqrt|rsqrt(x)",
       .example = R"(graph(%x: u16[64]{scale=0.001}) {
          %f = dequantize %x
          %y = sqrt %f
          return %y })",
       .rewrite = lower_root},
      {.name = "lower-logarithm",
       .accuracy = Accuracy::approximate,
       .pattern = "log(x)",
       .example = R"(graph(%x: u16[64]) {
          %one = constant u16[] 1
          %nonzero = maximum %x, %one
          %positive = retype %nonzero, to=u16{scale=0.001}
          %f = dequantize %positive
          %y = log %f
          return %y })",
       .rewrite = lower_logarithm},
  };
}

}  // namespace quantiler
