#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace quantiler {

/// An element type. In memory, bool and the 4-bit types take one byte and i48 (a wide accumulator) takes eight.
/// `unknown` is for values that only pass through, such as strings or the result of an opaque node.
enum class DType : uint8_t { unknown, boolean, i4, u4, i8, u8, i16, u16, i32, u32, i48, i64, u64, f16, bf16, f32, f64 };

/// The name in the text form: "i8", "bool".
std::string_view to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);

int bit_width(DType dtype);
int byte_size(DType dtype);  ///< In memory.
bool is_float(DType dtype);
bool is_integer(DType dtype);  ///< False for bool.
bool is_signed(DType dtype);   ///< True for floats too.

/// The range of an integer type or of bool. That of u64 is cut to what int64_t holds.
int64_t lowest(DType dtype);
int64_t highest(DType dtype);

}  // namespace quantiler
