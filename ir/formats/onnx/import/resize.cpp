#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/resize.h>

#include <algorithm>
#include <cmath>

namespace quantiler::onnx {
namespace {

/// Exporters write an input that they do not use as an empty tensor.
bool has_elements(const NodeImport& node, size_t index) {
  return node.has_input(index) && (!node.input_type(index).is_static() || node.input_type(index).size() > 0);
}

/// Upsample, and Resize in opset 10.
void emit_early_resize(NodeImport& node) {
  Resize resize;
  resize.scales = node.has_input(1) ? node.constant_input(1).reals() : node.reals("scales");
  resize.coordinates = ResizeCoordinates::asymmetric;
  resize.mode =
      node.text("mode", "") == "bilinear" ? ResizeMode::linear : node.choice<ResizeMode>("mode", {"nearest", "linear"});
  if (resize.mode == ResizeMode::nearest) {
    const bool shrinks = std::ranges::any_of(resize.scales, [](double scale) { return scale < 1; });
    const bool grows = std::ranges::any_of(resize.scales, [](double scale) { return scale > 1; });
    if (shrinks && grows) unsupported("before opset 11, it cannot both shrink and grow; raise the model's opset");
    resize.rounding = shrinks ? NearestRounding::ceil : NearestRounding::floor;
  }
  node.emit(resize, {node.input(0)});
}

void check_count(size_t count, const Ints& axes) {
  if (count != axes.size()) fail("it has {} scales or sizes for {} axes", count, axes.size());
}

void read_scales(NodeImport& node, const Ints& axes, Resize& resize) {
  const std::vector<double> scales = node.constant_input(2).reals();
  check_count(scales.size(), axes);
  resize.scales.assign(node.input_type(0).rank(), 1);
  for (size_t index = 0; index < axes.size(); ++index) resize.scales[axes[index]] = scales[index];
}

void read_sizes(NodeImport& node, const Ints& axes, Resize& resize) {
  const TensorType& x = node.input_type(0);
  const Dims sizes = node.extents_input(3);
  check_count(sizes.size(), axes);
  resize.sizes.assign(x.rank(), -1);
  for (size_t index = 0; index < axes.size(); ++index) {
    const Dim& size = sizes[index];
    if (!size.is_static() && !size.is_unknown() && size == x.dim(axes[index])) continue;
    if (static_extent(size) < 0) fail("its sizes {} are negative", to_string(sizes));
    resize.sizes[axes[index]] = size.value();
  }
}

/// Replaces the sizes by one scale for all the axes.
void keep_aspect_ratio(const TensorType& x, const Ints& axes, bool not_smaller, Resize& resize) {
  std::vector<double> ratios;
  for (const int64_t axis : axes) {
    ratios.push_back(static_cast<double>(resize.sizes[axis]) / static_cast<double>(static_extent(x.dim(axis))));
  }
  const double scale = not_smaller ? std::ranges::max(ratios) : std::ranges::min(ratios);
  resize.sizes.clear();
  resize.scales.assign(x.rank(), 1);
  for (const int64_t axis : axes) {
    // The policy rounds an extent to nearest, and a scale rounds it down. Both work in f32, where 32/49 * 49 is 32.
    const auto extent = static_cast<float>(scale * static_cast<double>(x.dim(axis).value()));
    if (std::round(extent) != std::floor(extent))
      unsupported("keep_aspect_ratio_policy rounds an extent up; give scales");
    resize.scales[axis] = scale;
  }
}

/// Samples one axis at these coordinates. Those outside it give the extrapolation value.
Value sample_along(NodeImport& node, const Resize& resize, Value x, int64_t axis, const std::vector<double>& places) {
  const TensorType& type = node.type(x);
  const auto last = static_cast<double>(static_extent(type.dim(axis)) - 1);
  Shape along(type.rank(), 1);
  along[axis] = std::ssize(places);
  const auto for_each_place = [&](DType dtype, const Shape& shape, const auto& value_at) {
    std::vector<double> values(places.size());
    std::ranges::transform(places, values.begin(), value_at);
    return node.add_constant(Tensor::from_reals(dtype, shape, values));
  };
  const auto picked = [&](NearestRounding rounding) {
    const auto position = [&](double at) { return std::max(std::min(nearest_position(rounding, at), last), 0.0); };
    return node.add(Gather(axis), {x, for_each_place(DType::i64, {along[axis]}, position)});
  };
  Value result = picked(resize.mode == ResizeMode::nearest ? resize.rounding : NearestRounding::floor);
  if (resize.mode == ResizeMode::linear) {
    const Value rise = add_binary(node, BinaryKind::sub, picked(NearestRounding::ceil), result);
    const Value share = for_each_place(type.dtype(), along, [](double at) { return at - std::floor(at); });
    result = add_binary(node, BinaryKind::add, result, add_binary(node, BinaryKind::mul, rise, share));
  }
  const auto is_inside = [&](double at) { return at >= 0 && at <= last; };
  if (std::ranges::all_of(places, is_inside)) return result;
  return node.add(Select(), {for_each_place(DType::boolean, along, is_inside), result,
                             node.add_scalar(type.dtype(), node.real("extrapolation_value", 0))});
}

/// tf_crop_and_resize: the result's corners lie on those of a region, which is given in fractions of each axis.
void emit_cropped(NodeImport& node, const Resize& resize, const Ints& axes) {
  Value x = node.input(0);
  if (resize.mode == ResizeMode::cubic || resize.antialias || resize.sizes.empty() ||
      (resize.mode == ResizeMode::linear && !is_float(node.type(x).dtype()))) {
    unsupported("tf_crop_and_resize needs sizes, no antialias, and the mode nearest, or linear on floats");
  }
  const std::vector<double> region = node.constant_input(1).reals();
  if (region.size() != 2 * axes.size()) fail("its roi has {} entries for {} axes", region.size(), axes.size());
  for (size_t index = 0; index < axes.size(); ++index) {
    const int64_t axis = axes[index];
    const Dim extent = node.type(x).dim(axis);
    const Dim size = resize.sizes[axis] == -1 ? extent : resize.sizes[axis];
    const double start = region[index];
    const double length = region[axes.size() + index] - start;
    if (!std::isfinite(length)) fail("its roi is not finite");
    if (start == 0 && length == 1 && size == extent) continue;
    constexpr int64_t most_places = 1 << 24;
    const int64_t count = static_extent(size);
    if (count > most_places) unsupported("the size {} is over the limit of {}", count, most_places);
    const auto last = static_cast<double>(static_extent(extent) - 1);
    std::vector<double> places(count);
    for (int64_t place = 0; place < count; ++place) {
      const double share = count == 1 ? 0.5 : static_cast<double>(place) / static_cast<double>(count - 1);
      // The region is f32, and a place that is meant to lie on the border must not fall off it.
      places[place] = static_cast<float>((start + share * length) * last);
    }
    x = sample_along(node, resize, x, axis, places);
  }
  node.set_output(0, x);
}

void import_resize(NodeImport& node) {
  node.promise_type(node.input_type(0).dtype(), Dims(node.input_type(0).rank(), Dim::unknown()));
  if (node.opset() < 11) {
    emit_early_resize(node);
    return;
  }
  Resize resize;
  resize.mode = node.choice<ResizeMode>("mode", {"nearest", "linear", "cubic"});
  const bool crops = node.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  if (!crops) {
    resize.coordinates = node.choice<ResizeCoordinates>(
        "coordinate_transformation_mode",
        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"});
  }
  resize.rounding =
      node.choice<NearestRounding>("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  resize.cubic_coefficient = node.real("cubic_coeff_a", -0.75F);
  resize.exclude_outside = node.flag("exclude_outside");
  resize.antialias = node.flag("antialias");
  node.ignore("extrapolation_value");  // Like the region of interest, it concerns only tf_crop_and_resize.

  const TensorType& x = node.input_type(0);
  Ints axes = normalize_axes(node.integers("axes"), x.rank());
  if (axes.empty()) axes = axis_range(0, x.rank());
  enum class Policy { stretch, not_larger, not_smaller };
  const auto policy = node.choice<Policy>("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (has_elements(node, 3)) {
    read_sizes(node, axes, resize);
    if (policy != Policy::stretch) keep_aspect_ratio(x, axes, policy == Policy::not_smaller, resize);
  } else if (has_elements(node, 2)) {
    read_scales(node, axes, resize);
  } else {
    fail("it has neither scales nor sizes");
  }
  crops ? emit_cropped(node, resize, axes) : node.emit(resize, {node.input(0)});
}

}  // namespace

void add_resize_importers(Importers& table) {
  table.add("Resize", import_resize);
  table.add("Upsample", emit_early_resize);
}

}  // namespace quantiler::onnx
