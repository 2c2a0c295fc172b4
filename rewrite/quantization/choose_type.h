// Scales and zero points from ranges, levels and weights.
#pragma once

#include <quantiler/analysis/output_channels.h>

namespace quantiler {

/// A type of 16 bits has room to spare, so it covers several times the range that calibration saw.
inline Interval with_headroom(const Interval& seen) { return seen * Interval{4, 4}; }

/// Covers the range, and zero exactly. A signed type of 16 bits or more is symmetric, as integer kernels need.
TensorAffineType type_for_range(DType storage, Interval range);

/// Steps of 1 in 8 or 16 bits, if these cover the range.
std::optional<TensorAffineType> type_for_whole_numbers(const Interval& range);

/// For data that takes only these values, in order: a grid that hits them all if there is one, and else a close one.
TensorAffineType type_for_levels(DType storage, const std::vector<float>& levels);

/// Symmetric, with a scale for each position on the weight axis. None is so small that `bias` would overflow i32
/// when it is stored in steps of `input_scale` times that scale.
TensorAffineType type_for_weights(DType storage, const Tensor& weights, const OutputChannels& channels,
                                  const std::vector<double>& bias, double input_scale);

/// Symmetric, with a scale for each column: only those survive a gather of rows.
TensorAffineType type_for_embedding(DType storage, const Tensor& rows);

}  // namespace quantiler
