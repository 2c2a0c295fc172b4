#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace quantiler {

/// Bounds on every element of a tensor, both included. For an integer tensor they bound the stored integers.
struct Interval {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();

  bool is_bounded() const { return std::isfinite(min) && std::isfinite(max); }
  /// The largest absolute value.
  double magnitude() const { return std::max(std::abs(min), std::abs(max)); }
  bool contains(const Interval& other) const { return min <= other.min && other.max <= max; }
  bool operator==(const Interval&) const = default;
};

/// The least interval that contains both.
inline Interval hull(const Interval& a, const Interval& b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }
/// What is left of `a` once its elements are clamped to `bounds`.
inline Interval clamp(const Interval& a, const Interval& bounds) {
  return {std::min(std::max(a.min, bounds.min), bounds.max), std::min(std::max(a.max, bounds.min), bounds.max)};
}
/// Bounds on the sums, differences and products of elements.
inline Interval operator+(const Interval& a, const Interval& b) { return {a.min + b.min, a.max + b.max}; }
inline Interval operator-(const Interval& a, const Interval& b) { return {a.min - b.max, a.max - b.min}; }
inline Interval operator*(const Interval& a, const Interval& b) {
  if (!a.is_bounded() || !b.is_bounded()) return {};
  const auto [min, max] = std::minmax({a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
  return {min, max};
}

}  // namespace quantiler
