#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace quantiler {

using Ints = std::vector<int64_t>;
using Shape = Ints;  ///< Outermost axis first.

/// Fails on a negative extent and on a count past the size limit.
int64_t element_count(std::span<const int64_t> shape);
/// Row-major strides, in elements.
Ints strides_of(const Shape& shape);
/// The product of the extents on axes [begin, end).
int64_t extent_between(const Shape& shape, int64_t begin, int64_t end);
/// Counts a negative axis from the end, and fails outside the rank.
int normalize_axis(int64_t axis, int rank);
/// Steps a row-major index, and returns false when it wraps to all zeros.
bool advance_index(Ints& index, const Shape& shape);

/// In a permutation, result position i takes source position perm[i].
Ints permute(const Ints& values, const Ints& perm);
Ints inverse_permutation(const Ints& perm);
Ints identity_permutation(int rank);

/// These two take a value that is not negative, and a positive divisor or multiple.
inline int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
inline int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

/// "[1,3,32,32]"
std::string to_string(const Ints& values);

}  // namespace quantiler
