// The ops whose values follow from attributes and shapes.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/ops/movement.h>

#include <algorithm>
#include <cmath>

namespace quantiler::onnx {
namespace {

/// For what is built here as a constant, although the file does not hold it.
constexpr int64_t most_generated_elements = int64_t{1} << 26;

void check_generated_size(double count) {
  if (!(count <= most_generated_elements)) {
    unsupported("it would need a constant of {} elements, which is over the limit of {}", count,
                most_generated_elements);
  }
}

Tensor constant_attribute(NodeImport& node) {
  if (node.has("value")) return node.tensor("value");
  if (node.has("value_int")) return Tensor::from_integers(DType::i64, {}, {node.integer("value_int")});
  if (node.has("value_float")) return Tensor::from_reals(DType::f32, {}, {node.real("value_float")});
  if (node.has("value_ints")) {
    const Ints values = node.integers("value_ints");
    return Tensor::from_integers(DType::i64, {std::ssize(values)}, values);
  }
  if (node.has("value_floats")) {
    const std::vector<double> values = node.reals("value_floats");
    return Tensor::from_reals(DType::f32, {std::ssize(values)}, values);
  }
  unsupported("strings and sparse tensors are not supported");
}

void emit_extents(NodeImport& node, const Dims& extents, const Shape& shape) {
  node.promise_type({DType::i64, shape});
  node.promise_extents(extents);
  node.emit_constant(Tensor::from_integers(DType::i64, shape, static_extents(extents)));
}

void import_shape(NodeImport& node) {
  const Dims dims = node.input_type(0).dims();
  const int64_t rank = std::ssize(dims);
  const auto position = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = position(node.integer("start", 0));
  const int64_t end = std::max(start, position(node.integer("end", rank)));
  emit_extents(node, Dims(dims.begin() + start, dims.begin() + end), {end - start});
}

void import_constant_of_shape(NodeImport& node) {
  const Tensor fill = node.has("value") ? node.tensor("value") : Tensor(DType::f32, {});
  if (fill.size() != 1) fail("its value must be one element, not {}", fill.size());
  if (const std::optional<Dims> dims = node.extents_or_unknown(0)) node.promise_type(fill.dtype(), *dims);
  const Broadcast broadcast(node.integers_input(0));
  node.emit(broadcast, {node.add_constant(fill.reshaped({}))});
}

/// The positions 0, 1, ... up to an extent are as many as that extent.
void promise_range(NodeImport& node) {
  const std::optional<Dims> limit = node.extents_or_unknown(1);
  const bool counts =
      node.extents_or_unknown(0) == Dims{0} && node.extents_or_unknown(2) == Dims{1} && limit && limit->size() == 1 &&
      std::ranges::all_of(limit->front().terms(), [](const Dim::Term& term) { return term.coefficient > 0; });
  node.promise_type(node.input_type(0).dtype(), counts ? *limit : Dims{Dim::unknown()});
}

void import_range(NodeImport& node) {
  promise_range(node);
  node.ignore("stash_type");
  const double start = node.scalar_input(0);
  const double limit = node.scalar_input(1);
  const double delta = node.scalar_input(2);
  if (delta == 0) fail("its delta is 0");
  const double count = std::max(std::ceil((limit - start) / delta), 0.0);
  check_generated_size(count);
  Tensor range(node.input_type(0).dtype(), {static_cast<int64_t>(count)});
  if (is_float(range.dtype())) {
    for (int64_t index = 0; index < range.size(); ++index) {
      range.set_real(index, start + static_cast<double>(index) * delta);
    }
  } else {
    constexpr double exact_limit = 0x1p52;
    if (std::max(std::abs(start), std::abs(limit)) > exact_limit) unsupported("its bounds are over the limit of 2^52");
    const int64_t step = node.constant_input(2).integer(0);
    for (int64_t index = 0; index < range.size(); ++index) {
      range.set_integer(index, static_cast<int64_t>(start) + index * step);
    }
  }
  node.emit_constant(std::move(range));
}

/// A matrix the size of the last two axes of input 0, with ones where `is_set(column - row)`.
template <typename Predicate>
Tensor diagonal_pattern(NodeImport& node, DType dtype, const Predicate& is_set) {
  const int64_t rows = static_extent(node.input_type(0).dim(-2));
  const int64_t columns = static_extent(node.input_type(0).dim(-1));
  check_generated_size(static_cast<double>(rows) * static_cast<double>(columns));
  Tensor pattern(dtype, {rows, columns});
  for (int64_t index = 0; index < pattern.size(); ++index) {
    if (is_set(index % columns - index / columns)) pattern.set_real(index, 1);
  }
  return pattern;
}

void import_eye_like(NodeImport& node) {
  const int64_t diagonal = node.integer("k", 0);
  const DType dtype = node.dtype("dtype", node.input_type(0).dtype());
  node.emit_constant(diagonal_pattern(node, dtype, [&](int64_t offset) { return offset == diagonal; }));
}

void import_trilu(NodeImport& node) {
  node.promise_type(node.input_type(0).dtype(), node.input_type(0).dims());
  const double diagonal = node.has_input(1) ? node.scalar_input(1) : 0;
  const double side = node.flag("upper", true) ? 1 : -1;
  const Value kept = node.add_constant(diagonal_pattern(
      node, DType::boolean, [&](int64_t offset) { return side * (static_cast<double>(offset) - diagonal) >= 0; }));
  node.emit(Select(), {kept, node.input(0), node.add_scalar(node.input_type(0).dtype(), 0)});
}

}  // namespace

void add_constant_importers(Importers& table) {
  table.add("Constant", [](NodeImport& node) { node.emit_constant(constant_attribute(node)); }, 1);
  table.add("ConstantOfShape", import_constant_of_shape);
  table.add("EyeLike", import_eye_like);
  table.add("Range", import_range);
  table.add("Shape", import_shape);
  table.add("Size", [](NodeImport& node) { emit_extents(node, {product(node.input_type(0).dims())}, {}); });
  table.add("Trilu", import_trilu);
}

}  // namespace quantiler::onnx
