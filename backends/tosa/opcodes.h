#pragma once

#include <quantiler/ir/dtype.h>
#include <quantiler/ir/shape.h>

namespace quantiler::tosa {

/// The operators of TOSA 1.0 that exports use, by their numbers in the file.
// clang-format off
enum class Opcode : uint32_t {
  argmax = 1, conv2d = 3, depthwise_conv2d = 5, matmul = 7, max_pool2d = 8, clamp = 11,
  add = 15, arithmetic_right_shift = 16, bitwise_and = 17, bitwise_or = 18, bitwise_xor = 19, intdiv = 20,
  logical_and = 21, logical_left_shift = 22, logical_right_shift = 23, logical_or = 24, logical_xor = 25,
  maximum = 26, minimum = 27, mul = 28, sub = 30, table = 31, abs = 32, bitwise_not = 33, clz = 35,
  logical_not = 40, negate = 41, select = 45, equal = 46, greater = 47, greater_equal = 48,
  reduce_max = 51, reduce_min = 52, reduce_sum = 54,
  concat = 55, pad = 56, reshape = 57, reverse = 58, slice = 59, tile = 60, transpose = 61, gather = 62,
  cast = 65, rescale = 66, constant = 67, identity = 68, const_shape = 75,
};
// clang-format on

using quantiler::to_string;
/// As the specification spells it: "BITWISE_AND".
std::string_view to_string(Opcode opcode);

/// The number of bool, i8, i16, i32 or i48 in the file.
int32_t number_of(DType dtype);

/// The value of every nan_mode attribute, which integers have too.
constexpr int32_t propagate_nan = 1;
// RESCALE's rounding modes.
constexpr int32_t single_round = 1;
constexpr int32_t double_round = 3;

// The limits of level 8K.
constexpr int most_axes = 6;
constexpr int64_t widest_window = 8192;
constexpr int64_t most_tensors_in_list = 64;
constexpr int64_t most_tensor_bytes = INT32_MAX;

}  // namespace quantiler::tosa
