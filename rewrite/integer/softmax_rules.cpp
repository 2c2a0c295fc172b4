#include <quantiler/ir/ops/normalize.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/integer/lookup.h>
#include <quantiler/rewrite/integer/requantize.h>
#include <quantiler/rewrite/integer/rules.h>
#include <quantiler/rewrite/integer/sums.h>

#include <bit>

namespace quantiler {
namespace {

using namespace lowering;

constexpr int64_t longest_softmax_row = int64_t{1} << 20;
// In a longer row the terms that each round to nothing would together be a real share of the sum.
constexpr int64_t longest_short_row = 1024;
// exp(-12) is under half of the smallest entry of a 16-bit table.
constexpr double exp_cutoff = 12;

// x - max(x) along the axis, as codes of `to`, or in a fine type.
Value below_maximum(const Match& m, Value x, int axis, const std::optional<TensorAffineType>& to) {
  if (!is_narrow(m.type(x))) x = widened(m, x);
  const Value maximum = m.add(Reduce(ReduceKind::max, {axis}), {x});
  if (is_narrow(m.type(x))) {
    const TensorAffineType type = to ? *to : TensorAffineType::per_tensor(DType::i32, m.type(x).affine()->scale());
    if (const auto difference = narrow_sum(m, x, maximum, true, {.to = type})) return *difference;
    return below_maximum(m, widened(m, x), axis, to);
  }
  const Value difference = retyped(m, binary(m, BinaryKind::sub, x, maximum), m.type(x).affine());
  return to ? requantized(m, difference, *to) : difference;
}

// exp(x - max(x)) as an i32 with `bits` fraction bits.
Value exponentials(const Match& m, Value x, int axis, int bits, bool is_long_row) {
  const TensorAffineType result = TensorAffineType::per_tensor(DType::i32, as_scale(std::ldexp(1, -bits)));
  const auto looked_up = [&](const TensorAffineType& index, double (*function)(double)) {
    return tabulated(m, below_maximum(m, x, axis, index), values_of(index, function), result);
  };
  const auto exponential = [](double value) { return std::exp(value); };
  // The differences of 8-bit codes are again 256 codes, so their table is exact.
  if (m.type(x).dtype() == DType::i8 && is_narrow(m.type(x))) {
    return looked_up(TensorAffineType::per_tensor(DType::i8, m.type(x).affine()->scale(), INT8_MAX), exponential);
  }
  const auto down_to = [](double cutoff) {
    return TensorAffineType::per_tensor(DType::i16, static_cast<float>(cutoff / UINT16_MAX), INT16_MAX);
  };
  if (!is_long_row) return looked_up(down_to(exp_cutoff), exponential);
  // The square of exp(x / 2) reaches twice as far down as a 16-bit table does.
  const Value root = looked_up(down_to(2 * exp_cutoff), [](double value) { return std::exp(value / 2); });
  return m.add(MulShift(bits), {root, root});
}

// The sums along the axis, less `dropped_bits` fraction bits. Those are summed apart, so that nothing overflows.
Value coarse_sums(const Match& m, Value terms, int axis, int dropped_bits) {
  const auto sum = [&](Value part) { return m.add(Reduce(ReduceKind::sum, {axis}), {part}); };
  if (dropped_bits == 0) return sum(terms);
  const Value high = sum(binary(m, BinaryKind::shift_right, terms, dropped_bits));
  const Value low = sum(binary(m, BinaryKind::bit_and, terms, (1 << dropped_bits) - 1));
  return binary(m, BinaryKind::add, high, binary(m, BinaryKind::rounding_shift, low, dropped_bits));
}

// Each row's sum of exponentials, as mantissa / 2^30 * 2^exponent with a mantissa in [2^30, 2^31).
struct RowSums {
  Value mantissa;
  Value exponent;
};

RowSums row_sums(const Match& m, Value sum, int bits) {
  // The largest entry is 1, to within the table's rounding.
  const Value at_least_one = m.add(Clip({.min = std::ldexp(1, bits)}), {sum});
  const Value spare_bits = binary(m, BinaryKind::sub, m.add(Unary(UnaryKind::clz), {at_least_one}), 1);
  return {binary(m, BinaryKind::shift_left, at_least_one, spare_bits),
          binary(m, BinaryKind::sub, scalar(m, DType::i32, 30 - bits), spare_bits)};
}

Value probabilities(const Match& m, Value exponentials, const RowSums& sums, int bits) {
  constexpr int result_bits = 24;
  // 2^46 / mantissa has 16 bits. One Newton step, r += r * (1 - mantissa * r), doubles them.
  const Value divisor = binary(m, BinaryKind::rounding_shift, sums.mantissa, 15);
  const Value coarse = binary(m, BinaryKind::div, scalar(m, DType::i32, INT32_MAX), divisor);
  const Value guess = binary(m, BinaryKind::shift_left, coarse, 14);
  const Value error =
      binary(m, BinaryKind::sub, scalar(m, DType::i32, 0x1p30), m.add(MulShift(30), {sums.mantissa, guess}));
  const Value inverse = binary(m, BinaryKind::add, guess, m.add(MulShift(30), {guess, error}));
  const Value factor = binary(m, BinaryKind::shift_right, inverse, sums.exponent);
  const Value product = m.add(MulShift(bits + 30 - result_bits), {exponentials, factor});
  const Value bounded = m.add(Clip({0, std::ldexp(1, result_bits)}), {product});
  return dequantized(m, bounded, std::ldexp(1, -result_bits));
}

// (x - max) - log(mantissa) - exponent * log(2), left for the other rules to lower.
Value log_probabilities(const Match& m, Value x, int axis, const RowSums& sums, int bits) {
  const Value fraction = binary(m, BinaryKind::sub, m.add(Clip({.min = 0x1p30}), {sums.mantissa}), 0x1p30);
  const TensorAffineType unit = TensorAffineType::per_tensor(DType::i16, 0x1p-16F, INT16_MIN);
  const Value index = requantized(m, retyped(m, fraction, TensorAffineType::per_tensor(DType::i32, 0x1p-30F)), unit);
  const Value log_mantissa = tabulated(m, index, values_of(unit, [](double value) { return std::log1p(value); }));
  const Value exponent = m.add(Clip({0, 30.0 - bits}), {sums.exponent});
  const Value log_sum = binary(m, BinaryKind::add, dequantized(m, log_mantissa), dequantized(m, exponent, std::log(2)));
  return binary(m, BinaryKind::sub, dequantized(m, below_maximum(m, x, axis, std::nullopt)), log_sum);
}

Rewrite lower_softmax(const Match& m) {
  if (const auto declined = needs_float(m)) return *declined;
  const Softmax& softmax = m.op<Softmax>(m.root());
  const int axis = normalize_axis(softmax.axis, m.type(m["x"]).rank());
  const int64_t length = m.type(m["x"]).shape()[axis];
  if (length < 1 || length > longest_softmax_row)
    return decline("its rows have {} elements; 1 to {} would do", length, longest_softmax_row);
  // As many fraction bits as a row can sum without overflow.
  const int bits = std::min(24, 30 - static_cast<int>(std::bit_width(static_cast<uint64_t>(length - 1))));
  const bool is_long_row = length > longest_short_row;
  const int term_bits = is_long_row ? std::min(2 * bits, 28) : bits;
  const Value x = codes_of(m, m["x"]);
  const Value exps = exponentials(m, x, axis, term_bits, is_long_row);
  const RowSums sums = row_sums(m, coarse_sums(m, exps, axis, term_bits - bits), bits);
  return softmax.logarithm ? log_probabilities(m, x, axis, sums, bits) : probabilities(m, exps, sums, term_bits);
}

}  // namespace

Rules softmax_rules() {
  return {
      {.name = "lower-softmax",
       .accuracy = Accuracy::float_rounding,
       .pattern = "softmax(x)",
       .example = R"(graph(%x: i8[3,10,2]{scale=0.05, zero_point=7}) {
          %f = dequantize %x
          %y = softmax %f, axis=1
          return %y })",
       .rewrite = lower_softmax},
  };
}

}  // namespace quantiler
