// The 16-bit floats, as bit patterns.
#pragma once

#include <cstdint>

namespace quantiler {

float f16_to_float(uint16_t bits);
float bf16_to_float(uint16_t bits);
uint16_t to_f16(double value);  ///< Rounds to nearest, ties to even; so does to_bf16.
uint16_t to_bf16(double value);

}  // namespace quantiler
