#include <quantiler/backends/tosa/export_integers.h>
#include <quantiler/backends/tosa/export_random.h>
#include <quantiler/backends/tosa/exporters.h>

namespace quantiler::tosa {
namespace {

/// The number of codes of an unsigned dtype that fills a carrier of under 32 bits, or else 0.
int64_t unsigned_span(DType dtype) { return dtype == DType::u8 || dtype == DType::u16 ? highest(dtype) + 1 : 0; }

}  // namespace

DType carrier_of(DType dtype) {
  if (dtype == DType::boolean || dtype == DType::i48) return dtype;
  if (!is_integer(dtype)) fail("TOSA's integer profile has no {}", to_string(dtype));
  const int bits = bit_width(dtype);
  if (bits <= 8) return DType::i8;
  return bits == 16 ? DType::i16 : DType::i32;
}

Term Carried::high_word() const {
  if (high) return *high;
  if (low.bounds.min >= 0) return broadcast_to(low.builder->scalar(0), low.shape);
  return binary(Opcode::arithmetic_right_shift, low, 31);
}

Carried reshape(const Carried& x, const Shape& shape) {
  return each_word(x, [&](const Term& word) { return reshape(word, shape); });
}

Carried carried_constant(Builder& builder, const Tensor& value) {
  const DType carrier = carrier_of(value.dtype());
  if (carrier == value.dtype()) return builder.constant(value);
  Ints values = value.integers();
  const Term low = builder.constant(Tensor::from_integers(carrier, value.shape(), values));
  const auto fits = [](int64_t element) { return Bounds{element, element}.fits(DType::i32); };
  if (bit_width(value.dtype()) < 64 || std::ranges::all_of(values, fits)) return low;
  for (int64_t& element : values) element >>= 32;
  return {low, builder.constant(Tensor::from_integers(carrier, value.shape(), values))};
}

Term widened(const Term& x, DType dtype) {
  Term wide = cast(x, DType::i32);
  const int64_t span = unsigned_span(dtype);
  if (span == 0 || x.bounds.min >= 0) return wide;
  if (!x.builder->is_for_ethos_u55()) return binary(Opcode::bitwise_and, wide, span - 1);
  const Term sign = clamp(wide, -1, 0);
  return binary(Opcode::sub, wide, binary(Opcode::mul, sign, span)).within({0, span - 1});
}

Term narrowed(const Term& x, DType dtype) {
  const DType carrier = carrier_of(dtype);
  const int64_t span = unsigned_span(dtype);
  if (span == 0) return cast(bit_width(dtype) < 32 ? x.within(Bounds::of(dtype)) : x, carrier);
  if (x.bounds.fits(carrier) || !x.builder->is_for_ethos_u55()) return cast(x, carrier);
  const Term wraps = clamp(binary(Opcode::sub, x, highest(carrier)), 0, 1);
  return cast(binary(Opcode::sub, x, binary(Opcode::mul, wraps, span)).within(Bounds::of(carrier)), carrier);
}

Exporters all_exporters() {
  Exporters exporters;
  add_scaling_exporters(exporters);
  add_summing_exporters(exporters);
  add_reducing_exporters(exporters);
  add_movement_exporters(exporters);
  add_integer_exporters(exporters);
  add_random_exporters(exporters);
  return exporters;
}

}  // namespace quantiler::tosa
