// The ops that copy elements, and those that change only the shape.
#include <quantiler/ir/formats/onnx/export/forms.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/rearrange.h>
#include <quantiler/ir/ops/view.h>

#include <algorithm>
#include <array>

namespace quantiler::onnx {
namespace {

Attributes attributes_for_axis(NodeExport& node, int64_t axis) {
  return Attributes().integer("axis", written_axis(node, axis, node.input_type(0)));
}

void export_slice(NodeExport& node) {
  const auto& op = node.op<Slice>();
  const Ints axes = written_axes(node, op.axes, node.input_type(0));
  const bool has_steps = std::ranges::count(op.steps, 1) != std::ssize(op.steps);
  if (has_steps) node.require_opset(10);
  if (axes.empty()) {
    node.set_output(node.input(0));
  } else if (node.opset() >= 10) {
    node.emit("Slice", {node.input(0), node.add_integers(op.starts), node.add_integers(op.ends),
                        node.add_integers(axes), has_steps ? node.add_integers(op.steps) : Name()});
  } else {
    node.emit("Slice", node.inputs(),
              Attributes().integers("axes", axes).integers("ends", op.ends).integers("starts", op.starts));
  }
}

void export_split(NodeExport& node) {
  const auto& op = node.op<Split>();
  Attributes attributes = attributes_for_axis(node, op.axis);
  if (node.opset() >= 13) {
    node.emit("Split", {node.input(0), node.add_integers(op.sizes)}, attributes);
  } else {
    node.emit("Split", node.inputs(), attributes.integers("split", op.sizes));
  }
}

void export_pad(NodeExport& node) {
  constexpr auto modes = std::to_array<std::string_view>({"constant", "reflect", "edge", "wrap"});
  const auto& op = node.op<Pad>();
  const DType dtype = node.input_type(0).dtype();
  if (op.pads.empty()) {
    node.set_output(node.input(0));
    return;
  }
  if (!is_float(dtype)) node.require_opset(dtype == DType::boolean ? 13 : 11);
  if (op.mode == PadMode::wrap) node.require_opset(19);

  Attributes attributes;
  attributes.text("mode", modes.at(static_cast<size_t>(op.mode)));
  const bool has_value = op.mode == PadMode::constant && (op.value != 0 || std::signbit(op.value));
  if (node.opset() >= 11) {
    const Name value = has_value ? node.add_scalar(dtype, op.value) : Name();
    node.emit("Pad", {node.input(0), node.add_integers(op.pads), value}, attributes);
    return;
  }
  if (has_value) attributes.real("value", op.value);
  node.emit("Pad", node.inputs(), attributes.integers("pads", op.pads));
}

void export_gather(NodeExport& node) {
  const DType index_type = node.input_type(1).dtype();
  const Name indices = node.add_cast(node.input(1), index_type, index_type == DType::i32 ? DType::i32 : DType::i64);
  node.emit("Gather", {node.input(0), indices}, attributes_for_axis(node, node.op<Gather>().axis));
}

void export_broadcast(NodeExport& node) {
  node.require_opset(8);
  node.emit("Expand", {node.input(0), node.add_integers(node.op<Broadcast>().shape)});
}

void export_depth_to_space(NodeExport& node) {
  const auto& op = node.op<DepthToSpace>();
  Attributes attributes;
  attributes.integer("blocksize", op.block);
  if (op.channels_outermost) {
    node.require_opset(11);
    attributes.text("mode", "CRD");
  }
  node.emit("DepthToSpace", node.inputs(), attributes);
}

void add_view_exporters(Exporters& table) {
  table.add(Reshape::id, [](NodeExport& node) {
    const auto& op = node.op<Reshape>();
    node.set_output(node.add_reshape(node.input(0), op.shape, op.allow_zero));
  });
  table.add(Squeeze::id, [](NodeExport& node) {
    const Ints axes = written_axes(node, node.op<Squeeze>().axes, node.input_type(0));
    node.set_output(node.add_with_axes("Squeeze", node.input(0), axes));
  });
  table.add(Unsqueeze::id, [](NodeExport& node) {
    const Ints axes = written_axes(node, node.op<Unsqueeze>().axes, node.result_type());
    node.set_output(node.add_with_axes("Unsqueeze", node.input(0), axes));
  });
  table.add(Flatten::id, [](NodeExport& node) {
    if (!is_float(node.input_type(0).dtype())) node.require_opset(9);
    node.emit("Flatten", node.inputs(), attributes_for_axis(node, node.op<Flatten>().axis));
  });
}

}  // namespace

void add_movement_exporters(Exporters& table) {
  add_view_exporters(table);
  table.add(Broadcast::id, export_broadcast);
  table.add(Concat::id, [](NodeExport& node) {
    node.emit("Concat", node.inputs(), attributes_for_axis(node, node.op<Concat>().axis));
  });
  table.add(DepthToSpace::id, export_depth_to_space);
  table.add(Gather::id, export_gather);
  table.add(Pad::id, export_pad);
  table.add(Slice::id, export_slice);
  table.add(SpaceToDepth::id, [](NodeExport& node) {
    node.emit("SpaceToDepth", node.inputs(), Attributes().integer("blocksize", node.op<SpaceToDepth>().block));
  });
  table.add(Split::id, export_split);
  table.add(Tile::id,
            [](NodeExport& node) { node.emit("Tile", {node.input(0), node.add_integers(node.op<Tile>().repeats)}); });
  table.add(Transpose::id,
            [](NodeExport& node) { node.set_output(node.add_transpose(node.input(0), node.op<Transpose>().perm)); });
}

}  // namespace quantiler::onnx
