// What a user asks of one tensor's type, and the type that follows.
#pragma once

#include <quantiler/ir/affine_type.h>
#include <quantiler/ir/interval.h>

#include <string>

namespace quantiler {

/// What it leaves open is chosen as usual.
struct TypeRequest {
  std::optional<DType> storage;
  std::vector<float> scales;          ///< One, or for weights one for each output channel. Excludes `range`.
  std::optional<int64_t> zero_point;  ///< 0 if there are scales and this is left out.
  std::optional<Interval> range;
  std::string origin;  ///< Starts every error, such as "overrides.json: tensors.x".

  bool asks_only_storage() const { return scales.empty() && !zero_point && !range; }
  /// A scale or a zero point alone is one of i8: its meaning must not change with the width that is `usual`.
  DType storage_or(DType usual) const { return storage.value_or(!scales.empty() || zero_point ? DType::i8 : usual); }
};

/// One scale for the whole tensor. `range` is what it would otherwise cover, and may be unbounded if it is not needed.
TensorAffineType requested_type(const TypeRequest& request, DType storage, const Interval& range);

/// For weights: `usual` is their symmetric type in the storage asked for, with a scale for each channel.
TensorAffineType requested_weight_type(const TypeRequest& request, const TensorAffineType& usual);

}  // namespace quantiler
