// The checks that type rules share. An unknown dtype, rank or extent passes each of them.
#pragma once

#include <quantiler/ir/op.h>

namespace quantiler::detail {

/// The largest stride, dilation or block. Its product with an extent cannot overflow.
inline constexpr int64_t max_factor = int64_t{1} << 28;
/// The largest extent that an attribute may ask for.
inline constexpr int64_t max_extent = int64_t{1} << 33;

bool all_ranked(const Operands& operands);

/// Fails unless `holds`, with "operand 1 is f32[3], but must be <wanted>".
void expect_operand(const Operands& operands, size_t index, bool holds, std::string_view wanted);
void expect_float(const Operands& operands, size_t index);
void expect_number(const Operands& operands, size_t index);
void expect_dtype(const Operands& operands, size_t index, std::initializer_list<DType> allowed);
void expect_rank(const Operands& operands, size_t index, int rank);
void expect_extent(const Operands& operands, size_t index, int axis, const Dim& extent);
void expect_dims(const Operands& operands, size_t index, const Dims& dims);
void expect_vector(const Operands& operands, size_t index, const Dim& length);
/// The one dtype of the operands from `first` on.
DType common_dtype(const Operands& operands, size_t first = 0);
/// The first `count` operands broadcast together.
TensorType broadcast_type(const Operands& operands, size_t count, DType dtype);

void expect_within(std::string_view name, int64_t value, int64_t least, int64_t most);
void expect_list(std::string_view name, const Ints& values, size_t count, int64_t least, int64_t most);
/// Counts negative axes from the end, and fails if one is repeated.
Ints normalize_axes(const Ints& axes, int rank);
bool contains(const Ints& values, int64_t value);

/// Unknown if no polynomial gives it.
Dim floor_div(const Dim& dim, int64_t divisor);

/// The axes of x that are `axes` of transpose(x, perm).
int64_t axis_before(const Ints& perm, int64_t axis);
Ints axes_before(const Ints& perm, const Ints& axes);

/// Axis i of an operand follows axis i of the result.
std::vector<AxisAccess> same_position(int rank);

}  // namespace quantiler::detail
