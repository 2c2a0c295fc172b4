// Short ways for a rule to add common nodes.
#pragma once

#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/rewrite/rule.h>

namespace quantiler::lowering {

/// These four add nothing if the value is already as wanted.
Value reshaped(const Match& m, Value value, const Shape& shape);
Value transposed(const Match& m, Value value, const Ints& perm);
Value retyped(const Match& m, Value value, const std::optional<TensorAffineType>& type);
Value cast_to(const Match& m, Value value, DType dtype);

/// With axes of extent 1 in front, as broadcasting would add them.
Value with_rank(const Match& m, Value value, int rank);

Value binary(const Match& m, BinaryKind kind, Value a, Value b);
/// With a constant of a's dtype as the second operand.
Value binary(const Match& m, BinaryKind kind, Value a, double b);
Value scalar(const Match& m, DType dtype, double value);

/// The codes as real numbers, in the float type of the matched node.
Value dequantized(const Match& m, Value codes);
/// The same for an integer that counts steps of `scale`.
Value dequantized(const Match& m, Value steps, double scale);

/// All ones, but for `extent` on one axis: the shape of a vector that broadcasts along that axis.
Shape along_axis(int rank, int axis, int64_t extent);

/// The nearest scale that an affine type can hold.
float as_scale(double scale);

}  // namespace quantiler::lowering
