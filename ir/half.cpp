#include <quantiler/ir/half.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace quantiler {
namespace {

// Rounds once, straight from the double: going through f32 would round twice.
uint16_t to_16_bit_float(double value, int fraction_bits, int bias) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const int infinity = (2 * bias + 1) << fraction_bits;
  if (std::isnan(value)) return sign | infinity | (1 << (fraction_bits - 1));
  if (std::isinf(value)) return sign | infinity;
  if (value == 0) return sign;
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)));
  // The significand's leading bit, and any carry out of it, add to the exponent field.
  return sign | std::min(infinity, ((exponent + bias - 1) << fraction_bits) + significand);
}

}  // namespace

float f16_to_float(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t exponent = (bits >> 10) & 0x1FU;
  const uint32_t fraction = bits & 0x3FFU;
  if (exponent == 0) return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(fraction * 0x1p-24F));
  return std::bit_cast<float>(sign | (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
}

float bf16_to_float(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
uint16_t to_f16(double value) { return to_16_bit_float(value, 10, 15); }
uint16_t to_bf16(double value) { return to_16_bit_float(value, 7, 127); }

}  // namespace quantiler
