// Short ways for an importer to add common nodes, and TFLite's own fixed-point arithmetic.
#pragma once

#include <quantiler/ir/formats/tflite/node_import.h>
#include <quantiler/ir/ops/elementwise.h>
#include <quantiler/ir/ops/integer.h>

#include <functional>

namespace quantiler::tflite {

/// These four add nothing if the value is already as wanted.
Value reshaped(NodeImport& node, Value value, const Shape& shape);
Value transposed(NodeImport& node, Value value, const Ints& perm);
Value retyped(NodeImport& node, Value value, const std::optional<TensorAffineType>& type);
/// With axes of extent 1 in front, as broadcasting would add them.
Value with_rank(NodeImport& node, Value value, int rank);

/// Operand `index` of an op that has no quantized kernel. Fails if it is quantized.
Value plain_input(NodeImport& node, size_t index);

/// Result position i on `axis` is position positions[i] of the value.
Value picked(NodeImport& node, Value value, int64_t axis, const Ints& positions);
Value sliced(NodeImport& node, Value value, int64_t axis, int64_t start, int64_t end);
Value scalar(NodeImport& node, DType dtype, double value);
Value binary(NodeImport& node, BinaryKind kind, Value a, Value b);
/// With a constant of a's dtype as the second operand.
Value binary(NodeImport& node, BinaryKind kind, Value a, double b);

/// A fused activation on floats or plain integers.
Value activated(NodeImport& node, Value value, Activation activation);

/// TFLite's QuantizeMultiplier. Its exponent e is 31 - shift.
Multiplier quantize_multiplier(double factor);
/// The 15-bit multiplier with which TFLite scales a 64-bit sum. Apply it with Rounding::single.
Multiplier reduced_multiplier(Multiplier multiplier);
/// Rounds twice, and clamps to the codes that a fused activation leaves.
Narrowing narrowing(const TensorAffineType& to, Activation activation = Activation::none);
Narrowing narrowing_within(const TensorAffineType& to, Interval bounds);
/// The mantissas and the shifts, as operands.
Values multiplier_operands(NodeImport& node, const std::vector<Multiplier>& multipliers);
/// MultiplyByQuantizedMultiplier(x - zero_point), narrowed to `output`.
Value rescaled(NodeImport& node, Value x, Multiplier multiplier, const Narrowing& output);
/// x - zero_point as a plain i32.
Value centered(NodeImport& node, Value x);

/// Truncated to a code of the storage. NaN gives the lowest.
int64_t saturated(float value, DType storage);
/// The 513 i16 codes of this scale between which TFLite interpolates a function on [first, last]. They are worked out
/// in f32, and each is moved by half of the error in the middle of its step.
Tensor interpolation_knots(float (*function)(float), float first, float last, float scale);

/// Maps each code of an 8-bit x through `function`, whose results are clamped to the storage of `to`.
Value looked_up(NodeImport& node, Value x, const TensorAffineType& to, const std::function<int64_t(int64_t)>& function);

}  // namespace quantiler::tflite
