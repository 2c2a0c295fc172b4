#include <quantiler/ir/ops/detail/checks.h>
#include <quantiler/ir/ops/dynamic_quantization.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/size_limits.h>

namespace quantiler {
using namespace detail;
namespace {

constexpr size_t scale_operand = 1;
constexpr size_t zero_point_operand = 2;

bool has_one_element(const TensorType& type) { return type.is_static() && type.size() == 1; }

/// The shape that the scales must have.
Dims grid_of(const TensorType& data, int axis, int64_t block) {
  if (block == 0) return {data.dim(axis)};
  Dims grid = data.dims();
  grid[axis] = floor_div(grid[axis] + (block - 1), block);
  return grid;
}

/// Calls visit(index, scale, zero_point) for each element of operand 0.
template <typename Visit>
void for_each_element(const Evaluation& call, const TensorAffineType& type, const Visit& visit) {
  const std::vector<double> scales = call[scale_operand].reals();
  const Ints zero_points = call.inputs.size() > zero_point_operand ? call[zero_point_operand].integers() : Ints{0};
  for (int64_t index = 0; index < call[0].size(); ++index) {
    const size_t cell = type.cell_of(index, call[0].shape());
    visit(index, static_cast<float>(scales[cell]), zero_points[zero_points.size() == 1 ? 0 : cell]);
  }
}

}  // namespace

TensorAffineType ParameterLayout::dynamic_type(const Operands& operands, DType storage) const {
  operands.expect(2, 3);
  expect_float(operands, scale_operand);
  expect_within("block", block, 0, max_factor);
  const TensorType& data = operands[0];
  const TensorType& scale = operands[scale_operand];
  expect_operand(operands, scale_operand, scale.is_ranked(), "of a known rank");

  std::optional<Value> zero_point;
  if (operands.size() > zero_point_operand) {
    zero_point = operands.value(zero_point_operand);
    expect_dtype(operands, zero_point_operand, {storage});
    if (!has_one_element(operands[zero_point_operand])) expect_dims(operands, zero_point_operand, scale.dims());
  }
  if (has_one_element(scale)) return TensorAffineType::dynamic(storage, operands.value(scale_operand), zero_point);

  expect_operand(operands, 0, data.is_ranked() || axis >= 0, "of a known rank, since axis is negative");
  const int along = normalize_axis(axis, data.is_ranked() ? data.rank() : limits::rank);
  if (data.is_ranked()) expect_dims(operands, scale_operand, grid_of(data, along, block));
  return TensorAffineType::dynamic(storage, operands.value(scale_operand), zero_point, along, block);
}

void ParameterLayout::fields(Fields& field) {
  field("axis", axis);
  field("block", block);
}

void QuantizeDynamic::fields(Fields& field) {
  field("to", to);
  layout.fields(field);
}

Type QuantizeDynamic::type(const Operands& operands) const {
  const TensorAffineType affine = layout.dynamic_type(operands, to);
  expect_float(operands, 0);
  return operands[0].with_affine(affine);
}

Tensor QuantizeDynamic::evaluate(const Evaluation& call) const {
  Tensor codes = call.blank_result();
  for_each_element(call, layout.dynamic_type(call.operands, to), [&](int64_t index, float scale, int64_t zero_point) {
    codes.set_integer(index, quantize_value(static_cast<float>(call[0].real(index)), scale, zero_point, to));
  });
  return codes;
}

void DequantizeDynamic::fields(Fields& field) {
  field("to", to);
  layout.fields(field);
}

Type DequantizeDynamic::type(const Operands& operands) const {
  expect_operand(operands, 0, is_integer(operands[0].dtype()), "an integer");
  layout.dynamic_type(operands, operands[0].dtype());
  if (!is_float(to)) fail("gives floats, not {}", to_string(to));
  return operands[0].with_dtype(to);
}

Tensor DequantizeDynamic::evaluate(const Evaluation& call) const {
  Tensor reals = call.blank_result();
  const TensorAffineType type = layout.dynamic_type(call.operands, call[0].dtype());
  for_each_element(call, type, [&](int64_t index, float scale, int64_t zero_point) {
    reals.set_real(index, dequantize_value(call[0].integer(index), scale, zero_point));
  });
  return reals;
}

}  // namespace quantiler
