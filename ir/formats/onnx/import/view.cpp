// The ops that leave the elements as they are.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/ops/view.h>

#include <algorithm>
#include <utility>

namespace quantiler::onnx {
namespace {

/// What a reshape of x to these extents gives.
Dims reshaped_dims(const TensorType& x, Dims dims, bool allow_zero) {
  for (int axis = 0; axis < std::min<int64_t>(std::ssize(dims), x.rank()); ++axis) {
    if (dims[axis] == 0 && !allow_zero) dims[axis] = x.dim(axis);
  }
  const auto open = std::ranges::find(dims, Dim(-1));
  if (open == dims.end()) return dims;
  *open = 1;
  const Dim count = product(x.dims());
  const Dim rest = product(dims);
  *open = rest == 0 || rest.is_unknown() || count.is_unknown() ? Dim::unknown()
                                                               : count.divided_by(rest).value_or(Dim::unknown());
  return dims;
}

/// A symbolic extent can be written as 0 if it is the operand's own, and one other as -1.
std::optional<Reshape> constant_reshape(const TensorType& x, const Dims& extents, bool allow_zero) {
  Reshape reshape;
  reshape.allow_zero = allow_zero && std::ranges::count(extents, Dim(0)) > 0;
  bool has_open_extent = std::ranges::count(extents, Dim(-1)) > 0;
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    const Dim& extent = extents[axis];
    const bool is_own = !extent.is_unknown() && axis < x.rank() && extent == x.dim(axis);
    if (extent.is_static()) {
      reshape.shape.push_back(extent.value());
    } else if (reshape.allow_zero || (!is_own && std::exchange(has_open_extent, true))) {
      return std::nullopt;
    } else {
      reshape.shape.push_back(is_own ? 0 : -1);
    }
  }
  return reshape;
}

void import_reshape(NodeImport& node) {
  const TensorType& x = node.input_type(0);
  const bool allow_zero = node.flag("allowzero");
  if (const std::optional<Dims> listed = node.extents_or_unknown(1)) {
    node.promise_type(x.dtype(), Dims(listed->size(), Dim::unknown()));
  }
  const Dims extents = node.extents_input(1);
  std::optional<Reshape> reshape = constant_reshape(x, extents, allow_zero);
  if (!reshape) {
    // The extent that the source leaves open may be one that can be worked out.
    const Dims dims = reshaped_dims(x, extents, allow_zero);
    node.promise_type(x.dtype(), dims);
    reshape = constant_reshape(x, dims, allow_zero);
  }
  if (!reshape) unsupported("it needs numbers for the extents {}", to_string(extents));
  node.emit(*reshape, {node.input(0)});
}

void import_flatten(NodeImport& node) {
  Flatten flatten;
  flatten.axis = node.integer("axis", 1);
  if (flatten.axis < 0) flatten.axis = normalize_axis(flatten.axis, node.input_type(0).rank());
  node.emit(flatten, node.inputs());
}

void import_squeeze(NodeImport& node) {
  const TensorType& x = node.input_type(0);
  Ints axes = normalize_axes(node.integers_or_input("axes", 1), x.rank());
  if (axes.empty()) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (static_extent(x.dim(axis)) == 1) axes.push_back(axis);
    }
  }
  std::ranges::sort(axes);
  axes.empty() ? node.emit_input(0) : node.emit(Squeeze(axes), {node.input(0)});
}

void import_unsqueeze(NodeImport& node) {
  Ints axes = node.integers_or_input("axes", 1);
  const int rank = node.input_type(0).rank() + static_cast<int>(axes.size());
  axes = normalize_axes(std::move(axes), rank);
  std::ranges::sort(axes);
  axes.empty() ? node.emit_input(0) : node.emit(Unsqueeze(axes), {node.input(0)});
}

}  // namespace

void add_view_importers(Importers& table) {
  table.add("Flatten", import_flatten);
  table.add("Identity", [](NodeImport& node) { node.emit_input(0); });
  table.add("Reshape", import_reshape);
  table.add("Squeeze", import_squeeze);
  table.add("Unsqueeze", import_unsqueeze);
}

}  // namespace quantiler::onnx
