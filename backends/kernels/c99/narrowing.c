#include "narrowing.h"

/* The product may need 80 bits, so the low 24 bits of the value are multiplied on their own. */
static int64_t scale_wide(int64_t value, qt_multiplier by, int rounds_twice) {
  const int shift = by.shift & 63;
  const uint64_t mantissa = (uint64_t)by.mantissa;
  const uint64_t low = ((uint64_t)value & 0xffffff) * mantissa + qt_rounding_bias(value, shift, rounds_twice);
  const int64_t high = (int64_t)((uint64_t)(value >> 24) * mantissa + (uint64_t)((int64_t)low >> 24));
  if (shift >= 24) return high >> (shift - 24);
  /* Past this, the result is far outside every type. */
  const int64_t limit = INT64_C(1) << (37 + shift);
  return qt_min(qt_max(high, -limit), limit) * (INT64_C(1) << (24 - shift)) + (int64_t)((low & 0xffffff) >> shift);
}

static inline int64_t scale_any(int64_t value, qt_multiplier by, int rounds_twice) {
  return value >= INT32_MIN && value <= INT32_MAX ? qt_scale(value, by, rounds_twice)
                                                  : scale_wide(value, by, rounds_twice);
}

static inline int64_t to_code(qt_narrowing narrowing, int64_t scaled) {
  const int64_t code = (int64_t)((uint64_t)scaled + (uint64_t)narrowing.zero_point);
  return qt_min(qt_max(code, narrowing.min), narrowing.max);
}

void qt_narrow(const qt_narrowing* narrowing, qt_multiplier by, int length, int64_t* values) {
  const qt_narrowing to = *narrowing;
  if (to.rounds_twice) {
    for (int i = 0; i < length; ++i) values[i] = to_code(to, scale_any(values[i], by, 1));
  } else {
    for (int i = 0; i < length; ++i) values[i] = to_code(to, scale_any(values[i], by, 0));
  }
}

void qt_narrow_each(const qt_narrowing* narrowing, qt_row mantissas, qt_row shifts, int length, int64_t* values) {
  const qt_narrowing to = *narrowing;
  const int32_t* mantissa = mantissas.data;
  const int8_t* shift = shifts.data;
  if (mantissas.step == 0 && shifts.step == 0) {
    const qt_multiplier by = {*mantissa, *shift};
    qt_narrow(narrowing, by, length, values);
    return;
  }
  for (int i = 0; i < length; ++i) {
    const qt_multiplier by = {mantissa[i * mantissas.step], shift[i * shifts.step]};
    values[i] = to_code(to, to.rounds_twice ? scale_any(values[i], by, 1) : scale_any(values[i], by, 0));
  }
}
