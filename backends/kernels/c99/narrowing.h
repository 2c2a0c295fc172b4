/* Fixed-point scaling, and the last step of an integer op: scale, add the zero point, clamp. */
#ifndef QT_NARROWING_H
#define QT_NARROWING_H

#include "row.h"

/* The factor mantissa / 2^shift. */
typedef struct {
  int32_t mantissa;
  int shift;
} qt_multiplier;

typedef struct {
  int64_t zero_point;
  int64_t min; /* Both are values of the result's type. */
  int64_t max;
  int rounds_twice;
} qt_narrowing;

/* What is added to the product before it is shifted. */
static inline uint64_t qt_rounding_bias(int64_t value, int shift, int rounds_twice) {
  const int64_t nudge = rounds_twice && shift > 31 ? INT64_C(1) << 30 : 0;
  const int64_t sign = value >> 63;
  return (UINT64_C(1) << shift >> 1) + (uint64_t)((nudge ^ sign) - sign);
}

/* For a value that fits 32 bits. Shifts may come from a tensor, so one outside [0, 63] is masked, and the sum wraps:
 * neither is undefined. */
static inline int64_t qt_scale(int64_t value, qt_multiplier by, int rounds_twice) {
  const int shift = by.shift & 63;
  return (int64_t)((uint64_t)value * (uint64_t)by.mantissa + qt_rounding_bias(value, shift, rounds_twice)) >> shift;
}

/* Both work in place, and are exact for values of up to 49 bits. */
void qt_narrow(const qt_narrowing* narrowing, qt_multiplier by, int length, int64_t* values);
/* The rows are QT_I32 and QT_I8. */
void qt_narrow_each(const qt_narrowing* narrowing, qt_row mantissas, qt_row shifts, int length, int64_t* values);

#endif
