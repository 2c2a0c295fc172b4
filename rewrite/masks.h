// Masks: constants so far from every score that the positions which get them count for nothing.
#pragma once

#include <quantiler/ir/affine_type.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace quantiler {

/// Enough to hide any score, and the value that BERT itself uses.
inline constexpr double mask_bound = 10000;
/// No weight, bias or unit is this large.
inline constexpr double huge_mask = 1e8;

/// Whether any value can only be a mask: it is huge, the lowest f16, or round, which no learned value is.
inline bool has_mask_value(std::span<const double> values) {
  return std::ranges::any_of(values, [](double value) {
    return std::abs(value) >= huge_mask || value == -65504 || (value < 0 && std::fmod(value, mask_bound) == 0);
  });
}

/// It holds a bounded mask finely whatever calibration sees of it, which may be no masked position at all.
inline TensorAffineType bounded_mask_type() { return TensorAffineType::per_tensor(DType::i32, 0x1p-13F); }

}  // namespace quantiler
