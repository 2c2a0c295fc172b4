#include <quantiler/ir/formats/onnx/export/forms.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

Attributes window_attributes(const Window& window) {
  return Attributes()
      .integers("dilations", window.dilations)
      .integers("pads", window.pads)
      .integers("strides", window.strides);
}

}  // namespace

int64_t written_axis(NodeExport& node, int64_t axis, const TensorType& type) {
  if (axis >= 0) return axis;
  if (type.is_ranked()) return axis + type.rank();
  node.require_opset(11);
  return axis;
}

Ints written_axes(NodeExport& node, Ints axes, const TensorType& type) {
  for (int64_t& axis : axes) axis = written_axis(node, axis, type);
  return axes;
}

Ints to_channels_first(Layout layout, int rank) {
  Ints perm = identity_permutation(rank);
  if (layout == Layout::channels_last) std::rotate(perm.begin() + 1, perm.end() - 1, perm.end());
  return perm;
}

Attributes conv_attributes(const Conv& op, const TensorType& weights) {
  Attributes attributes = window_attributes(op.window);
  if (op.groups != 1) attributes.integer("group", op.groups);
  // Optional in ONNX, but not in every tool that reads it.
  if (weights.is_static()) {
    const Shape shape = permute(weights.shape(), to_channels_first(op.layout, weights.rank()));
    attributes.integers("kernel_shape", Shape(shape.begin() + 2, shape.end()));
  }
  return attributes;
}

Attributes pool_attributes(const Pool& op) {
  Window window = op.window;
  if (std::ranges::count(window.dilations, 1) == std::ssize(window.dilations)) window.dilations.clear();
  Attributes attributes = window_attributes(window).integers("kernel_shape", op.kernel);
  if (op.ceil_mode) attributes.flag("ceil_mode", true);
  if (op.kind == PoolKind::average && op.count_padding) attributes.flag("count_include_pad", true);
  return attributes;
}

int64_t least_opset(const TensorAffineType& type) {
  if (type.block() != 0 || (bit_width(type.storage()) != 8 && type.storage() != DType::i32)) return 21;
  return type.axis() ? 13 : 10;
}

Name add_scale(NodeExport& node, const TensorAffineType& type, DType dtype) {
  return node.add_constant(Tensor::from_reals(dtype, type.grid(), {type.scales().begin(), type.scales().end()}));
}

Name add_zero_point(NodeExport& node, Value codes) {
  const TensorAffineType& type = node.graph().type(codes).affine().value();
  return node.add_zero_point(Tensor::from_integers(type.storage(), type.grid(), type.zero_points()), codes);
}

}  // namespace quantiler::onnx
