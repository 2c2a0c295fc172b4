#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/rearrange.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

int axis_attribute(NodeImport& node, std::optional<int64_t> fallback) {
  return normalize_axis(node.integer("axis", fallback), node.input_type(0).rank());
}

void import_transpose(NodeImport& node) {
  Ints perm = node.integers("perm");
  if (perm.empty()) {
    perm = identity_permutation(node.input_type(0).rank());
    std::ranges::reverse(perm);
  }
  node.emit(Transpose(perm), node.inputs());
}

/// The axes that a slice does not name keep their extents.
void promise_slice(NodeImport& node) {
  const TensorType& x = node.input_type(0);
  Dims dims(x.rank(), Dim::unknown());
  const std::optional<Tensor> axes = node.has_input(3) ? node.known_input(3) : std::nullopt;
  if (axes) {
    dims = x.dims();
    for (const int64_t axis : normalize_axes(axes->integers(), x.rank())) dims[axis] = Dim::unknown();
  }
  node.promise_type(x.dtype(), dims);
}

void import_slice(NodeImport& node) {
  promise_slice(node);
  Slice slice;
  slice.starts = node.integers_or_input("starts", 1);
  slice.ends = node.integers_or_input("ends", 2);
  slice.axes = normalize_axes(node.integers_or_input("axes", 3), node.input_type(0).rank());
  if (slice.axes.empty()) slice.axes = axis_range(0, std::ssize(slice.starts));
  if (node.has_input(4)) slice.steps = node.integers_input(4);
  if (std::ranges::count(slice.steps, 1) == std::ssize(slice.axes)) slice.steps.clear();
  node.emit(slice, {node.input(0)});
}

void import_split(NodeImport& node) {
  Split split;
  split.axis = axis_attribute(node, 0);
  split.sizes = node.integers_or_input("split", 1);
  const auto count = static_cast<int64_t>(node.output_count());
  if (node.integer("num_outputs", count) != count) fail("num_outputs differs from its {} outputs", count);
  if (split.sizes.empty()) {
    // The last pieces are the smaller ones.
    const int64_t extent = static_extent(node.input_type(0).dim(split.axis));
    for (int64_t piece = 0, left = extent; piece < count; ++piece) {
      split.sizes.push_back(std::min(ceil_div(extent, count), left));
      left -= split.sizes.back();
    }
  }
  if (std::ssize(split.sizes) < count) fail("it has {} outputs, but {} sizes", count, split.sizes.size());
  node.emit(split, {node.input(0)});
}

void import_pad(NodeImport& node) {
  const int rank = node.input_type(0).rank();
  node.promise_type(node.input_type(0).dtype(), Dims(rank, Dim::unknown()));
  const Ints pads = node.integers_or_input("pads", 1);
  const Ints axes = node.has_input(3) ? normalize_axes(node.integers_input(3), rank) : axis_range(0, rank);
  if (pads.size() != 2 * axes.size())
    fail("pads {} must have two entries for each of {} axes", to_string(pads), axes.size());
  Pad pad;
  pad.pads.resize(2 * rank);
  for (size_t index = 0; index < axes.size(); ++index) {
    pad.pads[axes[index]] = pads[index];
    pad.pads[rank + axes[index]] = pads[axes.size() + index];
  }
  pad.mode = node.choice<PadMode>("mode", {"constant", "reflect", "edge", "wrap"});
  pad.value = node.real("value", 0);
  if (pad.mode != PadMode::constant) {
    pad.value = 0;
  } else if (node.has_input(2) && node.constant_input(2).size() > 0) {
    if (!node.is_exact_scalar(2)) unsupported("its value is over the limit of 2^53");
    pad.value = node.scalar_input(2);
  }
  node.emit(pad, {node.input(0)});
}

void promise_expansion(NodeImport& node) {
  const TensorType& x = node.input_type(0);
  const std::optional<Dims> extents = node.extents_or_unknown(1);
  if (extents && !(x.is_static() && node.known_input(1))) node.promise_type(x.dtype(), broadcast(x.dims(), *extents));
}

// A symbolic extent that the operand already has can be written as 1.
void import_expand(NodeImport& node) {
  const TensorType& x = node.input_type(0);
  promise_expansion(node);
  const Dims extents = node.extents_input(1);
  Broadcast broadcast;
  for (int64_t from_end = std::ssize(extents); from_end > 0; --from_end) {
    const Dim& extent = extents[extents.size() - from_end];
    const bool is_own =
        !extent.is_static() && !extent.is_unknown() && from_end <= x.rank() && extent == x.dim(-from_end);
    broadcast.shape.push_back(is_own ? 1 : static_extent(extent));
  }
  node.emit(broadcast, {node.input(0)});
}

void import_tile(NodeImport& node) {
  const TensorType& x = node.input_type(0);
  if (std::optional<Dims> dims = node.extents_or_unknown(1);
      dims && std::ssize(*dims) == x.rank() && !node.known_input(1)) {
    for (int axis = 0; axis < x.rank(); ++axis) (*dims)[axis] = (*dims)[axis] * x.dim(axis);
    node.promise_type(x.dtype(), *dims);
  }
  Tile tile;
  tile.repeats = node.integers_input(1);
  node.emit(tile, {node.input(0)});
}

void import_depth_to_space(NodeImport& node) {
  DepthToSpace op;
  op.block = node.integer("blocksize");
  op.channels_outermost = node.choice<bool>("mode", {"DCR", "CRD"});
  node.emit(op, node.inputs());
}

void import_space_to_depth(NodeImport& node) {
  SpaceToDepth op;
  op.block = node.integer("blocksize");
  const Value stacked = node.add(op, node.inputs());
  node.set_output(0, stacked);
  if (!node.choice<bool>("mode", {"DCR", "CRD"})) return;
  // The pixels of each channel come to lie side by side.
  const Dims dims = node.type(stacked).dims();
  const Value groups =
      reshape_to(node, {dims[0], op.block * op.block, node.input_type(0).dim(1), dims[2] * dims[3]}, stacked);
  node.set_output(0, reshape_to(node, dims, node.add(Transpose({0, 2, 1, 3}), {groups})));
}

}  // namespace

void add_movement_importers(Importers& table) {
  table.add("Concat", [](NodeImport& node) { node.emit(Concat(axis_attribute(node, std::nullopt)), node.inputs()); });
  table.add("DepthToSpace", import_depth_to_space);
  table.add("Expand", import_expand);
  table.add("Gather", [](NodeImport& node) { node.emit(Gather(axis_attribute(node, 0)), node.inputs()); });
  table.add("Pad", import_pad);
  table.add("Slice", import_slice);
  table.add("SpaceToDepth", import_space_to_depth);
  table.add("Split", import_split);
  table.add("Tile", import_tile);
  table.add("Transpose", import_transpose);
}

}  // namespace quantiler::onnx
