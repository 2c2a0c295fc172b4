#include <quantiler/ir/ops/accumulate.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/integer/absorb_scale.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/codes.h>
#include <quantiler/rewrite/integer/requantize.h>
#include <quantiler/rewrite/integer/rules.h>

namespace quantiler {
namespace {

using namespace lowering;

// With a larger denominator, fewer than one sum in 64 is a tie.
constexpr int largest_denominator = 64;
// A factor comes from f32 scales, so it is only this close to the fraction that it stands for.
constexpr double factor_error = 0x1p-21;

// The factor as a fraction with a small even denominator, if it is one.
std::optional<double> as_tying_fraction(double factor) {
  for (int denominator = 1; denominator <= largest_denominator; ++denominator) {
    const double fraction = std::round(factor * denominator) / denominator;
    if (std::abs(fraction - factor) > factor_error * factor) continue;
    return denominator % 2 == 0 ? std::optional(fraction) : std::nullopt;
  }
  return std::nullopt;
}

// The mean of four codes is a tie one time in four, so rounding ties up would bias it, and differ from quantize often.
// A factor a little too large and one a little too small differ only on ties, where the even result is taken.
Rewrite round_mean_to_even(const Match& m) {
  const TensorAffineType& to = m.op<Quantize>(m.root()).to;
  if (m.op<Quantize>(m.root()).ties != Ties::even) return decline("its ties do not go to even");
  const Value sums = m["sums"];
  Value source = sums;
  while (is_alias(m.graph().op(source))) source = m.operands(source)[0];
  const bool is_raw_pool = m.graph().op_as<SumPool>(source) != nullptr && gives_raw_sums(m, source);
  if (!is_raw_pool) return decline("its operand is not the sum of a pool");
  if (!to.is_per_tensor() || bit_width(to.storage()) > 8 || !m.type(sums).affine()->is_per_tensor()) {
    return decline("it is not to 8 bits with one scale");
  }
  const auto fraction = as_tying_fraction(static_cast<double>(m.type(sums).affine()->scale()) / to.scale());
  if (!fraction || *fraction >= 256) return decline("ties are rare");

  const auto rounded = [&](double nudge) {
    const Values factor = multiplier_operands(m, {Multiplier::of(*fraction * (1 + nudge))});
    return m.add(Rescale({.to = TensorAffineType::per_tensor(DType::i32, to.scale())}), {sums, factor[0], factor[1]});
  };
  const Value outward = rounded(0x1p-24);
  const Value inward = rounded(-0x1p-24);
  const Value is_odd = binary(m, BinaryKind::bit_and, inward, 1);
  const Value step = binary(m, BinaryKind::mul, binary(m, BinaryKind::sub, outward, inward), is_odd);
  return requantized(m, retyped(m, binary(m, BinaryKind::add, inward, step), m.type(inward).affine()), to);
}

}  // namespace

Rules tie_rules() {
  return {
      {.name = "round-mean-to-even",
       .pattern = "quantize(dequantize(sums))",
       .example = R"(graph(%x: i8[1,8,8,8]{scale=0.5, zero_point=3}) {
          %sums = sum_pool %x, kernel=[2,2]
          %means = retype %sums, to=i32{scale=0.125}
          %f = dequantize %means
          %y = quantize %f, to=i8{scale=0.5, zero_point=3}
          return %y })",
       .rewrite = round_mean_to_even},
  };
}

}  // namespace quantiler
