#include <quantiler/ir/ops/detail/checks.h>

namespace quantiler::detail {

bool all_ranked(const Operands& operands) {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].is_ranked()) return false;
  }
  return true;
}

void expect_operand(const Operands& operands, size_t index, bool holds, std::string_view wanted) {
  if (!holds) fail("operand {} is {}, but must be {}", index, to_string(operands[index]), wanted);
}

void expect_float(const Operands& operands, size_t index) {
  const DType dtype = operands[index].dtype();
  expect_operand(operands, index, dtype == DType::unknown || is_float(dtype), "a float");
}

void expect_number(const Operands& operands, size_t index) {
  expect_operand(operands, index, operands[index].dtype() != DType::boolean, "a float or an integer");
}

void expect_dtype(const Operands& operands, size_t index, std::initializer_list<DType> allowed) {
  const DType dtype = operands[index].dtype();
  if (dtype == DType::unknown || std::find(allowed.begin(), allowed.end(), dtype) != allowed.end()) return;
  std::string names;
  for (const DType option : allowed) names.append(names.empty() ? "" : " or ").append(to_string(option));
  expect_operand(operands, index, false, names);
}

void expect_rank(const Operands& operands, size_t index, int rank) {
  if (!operands[index].is_ranked() || operands[index].rank() == rank) return;
  fail("operand {} is {}, but must have rank {}", index, to_string(operands[index]), rank);
}

void expect_extent(const Operands& operands, size_t index, int axis, const Dim& extent) {
  if (!operands[index].is_ranked() || may_equal(operands[index].dim(axis), extent)) return;
  fail("operand {} is {}, but axis {} must have extent {}", index, to_string(operands[index]), axis, to_string(extent));
}

void expect_dims(const Operands& operands, size_t index, const Dims& dims) {
  expect_rank(operands, index, static_cast<int>(dims.size()));
  for (int axis = 0; axis < std::ssize(dims); ++axis) expect_extent(operands, index, axis, dims[axis]);
}

void expect_vector(const Operands& operands, size_t index, const Dim& length) {
  expect_rank(operands, index, 1);
  expect_extent(operands, index, 0, length);
}

DType common_dtype(const Operands& operands, size_t first) {
  size_t known = first;
  for (size_t i = first + 1; i < operands.size(); ++i) {
    if (operands[known].dtype() == DType::unknown) known = i;
    if (operands[i].dtype() == DType::unknown || operands[i].dtype() == operands[known].dtype()) continue;
    fail("operand {} is {} and operand {} is {}, but they must have one dtype", known, to_string(operands[known]), i,
         to_string(operands[i]));
  }
  return operands[known].dtype();
}

TensorType broadcast_type(const Operands& operands, size_t count, DType dtype) {
  if (!all_ranked(operands)) return TensorType::unranked(dtype);
  Dims dims = operands[0].dims();
  for (size_t i = 1; i < count; ++i) dims = broadcast(dims, operands[i].dims());
  return TensorType::symbolic(dtype, std::move(dims));
}

void expect_within(std::string_view name, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most) fail("{} has the value {}, but must lie in [{}, {}]", name, value, least, most);
}

void expect_list(std::string_view name, const Ints& values, size_t count, int64_t least, int64_t most) {
  if (values.size() != count) fail("{} has {} entries, but needs {}", name, values.size(), count);
  for (const int64_t value : values) expect_within(name, value, least, most);
}

Ints normalize_axes(const Ints& axes, int rank) {
  Ints normalized;
  for (const int64_t axis : axes) {
    const int position = normalize_axis(axis, rank);
    if (contains(normalized, position)) fail("axis {} is named twice in {}", position, to_string(axes));
    normalized.push_back(position);
  }
  return normalized;
}

bool contains(const Ints& values, int64_t value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

Dim floor_div(const Dim& dim, int64_t divisor) {
  if (dim.is_unknown()) return dim;
  const int64_t constant = dim.substitute([](const std::string&) { return Dim(0); }).value();
  const int64_t quotient = constant / divisor - (constant % divisor < 0 ? 1 : 0);
  if (dim.is_static()) return quotient;
  const std::optional<Dim> rest = (dim - constant).divided_by(divisor);
  return rest ? *rest + quotient : Dim::unknown();
}

int64_t axis_before(const Ints& perm, int64_t axis) {
  return perm[normalize_axis(axis, static_cast<int>(perm.size()))];
}

Ints axes_before(const Ints& perm, const Ints& axes) {
  Ints before;
  for (const int64_t axis : axes) before.push_back(axis_before(perm, axis));
  return before;
}

std::vector<AxisAccess> same_position(int rank) {
  std::vector<AxisAccess> access(rank);
  for (int axis = 0; axis < rank; ++axis) access[axis].loop = axis;
  return access;
}

}  // namespace quantiler::detail
