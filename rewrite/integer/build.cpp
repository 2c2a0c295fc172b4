#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/view.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/rules/views.h>

#include <cfloat>

namespace quantiler::lowering {

Value reshaped(const Match& m, Value value, const Shape& shape) {
  return m.type(value).shape() == shape ? value : m.add(reshape_to(shape), {value});
}

Value transposed(const Match& m, Value value, const Ints& perm) {
  return std::ranges::is_sorted(perm) ? value : m.add(Transpose(perm), {value});
}

Value retyped(const Match& m, Value value, const std::optional<TensorAffineType>& type) {
  return m.type(value).affine() == type ? value : m.add(Retype(type), {value});
}

Value cast_to(const Match& m, Value value, DType dtype) {
  return m.type(value).dtype() == dtype ? value : m.add(Cast(dtype), {value});
}

Value with_rank(const Match& m, Value value, int rank) {
  Shape shape = m.type(value).shape();
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return reshaped(m, value, shape);
}

Value binary(const Match& m, BinaryKind kind, Value a, Value b) { return m.add(Binary(kind), {a, b}); }

Value binary(const Match& m, BinaryKind kind, Value a, double b) {
  return binary(m, kind, a, scalar(m, m.type(a).dtype(), b));
}

Value scalar(const Match& m, DType dtype, double value) { return m.constant(Tensor::from_reals(dtype, {}, {value})); }

Value dequantized(const Match& m, Value codes) {
  const DType real = m.type(m.root()).dtype();
  return m.add(Dequantize(is_float(real) ? real : DType::f32), {codes});
}

Value dequantized(const Match& m, Value steps, double scale) {
  return dequantized(m, retyped(m, steps, TensorAffineType::per_tensor(m.type(steps).dtype(), as_scale(scale))));
}

Shape along_axis(int rank, int axis, int64_t extent) {
  Shape shape(rank, 1);
  shape[axis] = extent;
  return shape;
}

float as_scale(double scale) {
  return static_cast<float>(std::copysign(std::clamp<double>(std::abs(scale), FLT_MIN, FLT_MAX), scale));
}

}  // namespace quantiler::lowering
