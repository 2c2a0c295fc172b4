#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/ops/resize.h>

#include <algorithm>
#include <array>

namespace quantiler::onnx {
namespace {

constexpr auto modes = std::to_array<std::string_view>({"nearest", "linear", "cubic"});
constexpr auto coordinate_modes = std::to_array<std::string_view>(
    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"});
constexpr auto roundings =
    std::to_array<std::string_view>({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});

bool shrinks(const Resize& op) {
  return std::ranges::any_of(op.scales, [](double scale) { return scale < 1; });
}

/// Whether Upsample, or Resize in opset 10, can say it.
bool has_early_form(const Resize& op) {
  if (op.scales.empty() || op.coordinates != ResizeCoordinates::asymmetric || op.antialias) return false;
  if (op.mode != ResizeMode::nearest) return op.mode == ResizeMode::linear && !op.exclude_outside;
  if (!shrinks(op)) return op.rounding == NearestRounding::floor;
  return op.rounding == NearestRounding::ceil && std::ranges::max(op.scales) <= 1;
}

/// As f32, and rounded up where the nearest would lose a row of the result.
Name add_scales(NodeExport& node, const Resize& op) {
  Tensor scales = Tensor::from_reals(DType::f32, {std::ssize(op.scales)}, op.scales);
  for (int64_t axis = 0; axis < scales.size() && node.input_type(0).is_ranked(); ++axis) {
    const Dim extent = node.input_type(0).dim(axis);
    if (!extent.is_static()) continue;
    float& scale = scales.mutable_data<float>()[axis];
    const auto length = static_cast<int64_t>(scale * static_cast<double>(extent.value()));
    if (scale < op.scales[axis] && length < node.result_type().dim(axis).value())
      scale = std::nextafter(scale, INFINITY);
  }
  return node.add_constant(scales);
}

/// An extent that is kept but symbolic is left out of `axes`, or in older opsets is read from the operand.
Name add_sizes(NodeExport& node, const Resize& op, Attributes& attributes) {
  if (node.result_type().is_static()) return node.add_integers(node.result_type().shape());
  Ints axes;
  Ints given;
  Ints is_kept;
  Ints sizes;
  for (int64_t axis = 0; axis < std::ssize(op.sizes); ++axis) {
    is_kept.push_back(op.sizes[axis] == -1 ? 1 : 0);
    sizes.push_back(std::max<int64_t>(op.sizes[axis], 0));
    if (op.sizes[axis] == -1) continue;
    axes.push_back(axis);
    given.push_back(op.sizes[axis]);
  }
  if (node.opset() >= 18 && !axes.empty()) {
    attributes.integers("axes", axes);
    return node.add_integers(given);
  }
  const Name kept = node.add("Mul", {node.add("Shape", {node.input(0)}), node.add_integers(is_kept)});
  return node.add("Add", {kept, node.add_integers(sizes)});
}

void export_early_resize(NodeExport& node, const Resize& op, Attributes attributes) {
  if (shrinks(op)) node.require_opset(10);
  if (node.opset() < 9) {
    node.emit("Upsample", node.inputs(), attributes.reals("scales", op.scales));
  } else {
    node.emit(node.opset() == 9 ? "Upsample" : "Resize", {node.input(0), add_scales(node, op)}, attributes);
  }
}

void export_resize(NodeExport& node) {
  const auto& op = node.op<Resize>();
  Attributes attributes;
  attributes.text("mode", modes.at(static_cast<size_t>(op.mode)));
  if (node.opset() < 11 && has_early_form(op)) {
    export_early_resize(node, op, attributes);
    return;
  }
  node.require_opset(op.coordinates == ResizeCoordinates::half_pixel_symmetric ? 19 : 11);
  attributes.text("coordinate_transformation_mode", coordinate_modes.at(static_cast<size_t>(op.coordinates)));
  if (op.mode == ResizeMode::nearest) attributes.text("nearest_mode", roundings.at(static_cast<size_t>(op.rounding)));
  if (op.mode == ResizeMode::cubic) attributes.real("cubic_coeff_a", op.cubic_coefficient);
  if (op.exclude_outside) attributes.flag("exclude_outside", true);
  if (op.antialias) {
    node.require_opset(18);
    attributes.flag("antialias", true);
  }
  // Before opset 13, an input that is not used is an empty tensor.
  const Name unused = node.opset() < 13 ? node.add_constant(Tensor(DType::f32, {0})) : Name();
  const Name sizes = op.scales.empty() ? add_sizes(node, op, attributes) : Name();
  node.emit("Resize", {node.input(0), unused, sizes ? unused : add_scales(node, op), sizes}, attributes);
}

}  // namespace

void add_resize_exporters(Exporters& table) { table.add(Resize::id, export_resize); }

}  // namespace quantiler::onnx
