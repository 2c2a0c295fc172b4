#include <quantiler/ir/ops/detail/bounds.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/requantize.h>
#include <quantiler/rewrite/integer/rules.h>

namespace quantiler {
namespace {

using namespace lowering;

// quantize(x, u8) = quantize(x, i8) + 128, and a 4-bit quantize is an 8-bit one with a clamp.
Rewrite quantize_to_signed(const Match& m) {
  const TensorAffineType& to = m.op<Quantize>(m.root()).to;
  const TensorAffineType wanted = signed_type(to);
  if (wanted == to) return decline("{} is already signed", to_string(to.storage()));
  if (m.users(m.root()).empty()) return decline("it is only an output");
  if (!to.is_per_tensor()) return decline("its codes are converted where they are used");
  Value codes = m.add(Quantize(wanted, m.op<Quantize>(m.root()).ties), {m["x"]});
  if (bit_width(to.storage()) == 4) codes = m.add(Clip(detail::all_of(to.storage())), {codes});
  return requantized(m, codes, to);
}

// dequantize(x + 128 as u8) = dequantize(x)
Rewrite dequantize_signed(const Match& m) {
  const Value x = m["x"];
  const Narrowing& output = m.op<Rescale>(m["r"]).output;
  if (m.type(x).affine() != signed_type(output.to) || multipliers_of(m, m["r"], 1) != std::vector{Multiplier{}}) {
    return decline("the rescale does more than change the storage");
  }
  const int64_t offset = m.type(x).zero_point() - output.to.zero_point();
  const Interval kept{static_cast<double>(output.lowest_code() + offset),
                      static_cast<double>(output.highest_code() + offset)};
  const auto* clip = m.graph().op_as<Clip>(x);
  const Interval possible = clip != nullptr ? clip->bounds : detail::all_of(m.type(x).dtype());
  if (!kept.contains(possible)) return decline("the rescale clamps");
  return dequantized(m, x);
}

}  // namespace

Rules storage_rules() {
  return {
      {.name = "quantize-to-signed",
       .pattern = "quantize(x)",
       .example = R"(graph(%x: f32[64]) {
          %q = quantize %x, to=u8{scale=0.01, zero_point=100}
          %y = dequantize %q
          return %y })",
       .rewrite = quantize_to_signed},
      {.name = "dequantize-signed",
       .pattern = "dequantize(r: rescale(x, Mantissas, Shifts))",
       .example = R"(graph(%x: i8[64]{scale=0.5, zero_point=-28}) {
          %m = constant i32[1] 1073741824
          %s = constant i8[1] 30
          %u = rescale %x, %m, %s, to=u8{scale=0.5, zero_point=100}
          %y = dequantize %u
          return %y })",
       .rewrite = dequantize_signed},
  };
}

}  // namespace quantiler
