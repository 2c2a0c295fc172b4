// Copies and resizes.
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/rearrange.h>
#include <quantiler/ir/ops/resize.h>
#include <quantiler/rewrite/tflite/conversion.h>

#include <numeric>
#include <utility>

namespace quantiler::tflite {
namespace {

constexpr size_t most_moved_axes = 5;
constexpr size_t most_padded_axes = 4;
constexpr size_t most_joined = 10;

/// Result position i on `axis` is positions[i] of x. A few runs are slices, which an NPU takes, and more a GATHER.
Codes picked(Conversion& to, Codes x, int axis, const Ints& positions) {
  Shape result = to.shape(x);
  result[axis] = std::ssize(positions);
  Ints run_ends;
  for (int64_t at = 1; at <= result[axis]; ++at) {
    if (at == result[axis] || positions[at] != positions[at - 1] + 1) run_ends.push_back(at);
  }
  if (run_ends.empty() || run_ends.size() > most_joined || result.size() > most_axes) {
    return to.add_copy("GATHER", {x, to.integers(positions)}, result, {axis});
  }
  Ints pieces;
  Ints starts(result.size());
  Shape sizes = result;
  for (int64_t first = 0; const int64_t end : run_ends) {
    starts[axis] = positions[first];
    sizes[axis] = end - std::exchange(first, end);
    pieces.push_back(to.sliced(x, starts, sizes));
  }
  return pieces.size() == 1 ? pieces[0] : to.add_copy("CONCATENATION", pieces, result, {axis});
}

Codes convert_gather(Conversion& to) {
  const Tensor* indices = to.graph().constant(to.graph().operand(to.node(), 1));
  if (indices == nullptr) fail("computes its indices; for TFLite, a constant would work");
  const Codes x = to.operand(0);
  const int axis = normalize_axis(to.op<Gather>().axis, to.file().type(x).rank());
  const int64_t extent = to.shape(x)[axis];
  Ints positions = indices->integers();
  for (int64_t& position : positions) {
    if (position < -extent || position >= extent) fail("picks position {} out of {}", position, extent);
    if (position < 0) position += extent;
  }
  return to.reshaped(picked(to, x, axis, positions), to.result_shape());
}

/// A tile or a broadcast.
Codes convert_repetition(Conversion& to) {
  const Shape& result = to.result_shape();
  Shape from = to.shape(to.operand(0));
  from.insert(from.begin(), result.size() - from.size(), 1);
  Codes x = to.reshaped(to.operand(0), from);
  for (int axis = 0; axis < std::ssize(result); ++axis) {
    Ints positions(result[axis]);
    for (int64_t at = 0; at < result[axis]; ++at) positions[at] = at % from[axis];
    x = picked(to, x, axis, positions);
  }
  return x;
}

Codes padded_with_elements(Conversion& to, const Pad& op) {
  Codes x = to.operand(0);
  const int rank = to.file().type(x).rank();
  for (int axis = 0; axis < rank; ++axis) {
    Ints positions(to.shape(x)[axis]);
    std::iota(positions.begin(), positions.end(), 0);
    Pad along = op;
    along.pads = {op.pads[axis], op.pads[rank + axis]};
    const Tensor line = Tensor::from_integers(DType::i32, {std::ssize(positions)}, positions);
    x = picked(to, x, axis, evaluate_op(along, {line}).integers());
  }
  return x;
}

Codes convert_transpose(Conversion& to) { return to.transposed(to.operand(0), to.op<Transpose>().perm); }

/// One image with channels first, seen as five axes that change their order.
Codes regrouped(Conversion& to, const Shape& parts, const Ints& perm) {
  if (to.result_shape()[0] != 1) fail("has a batch of {}; for TFLite, one image would work", to.result_shape()[0]);
  return to.reshaped(to.transposed(to.reshaped(to.operand(0), parts), perm), to.result_shape());
}

Codes convert_depth_to_space(Conversion& to) {
  const auto& op = to.op<DepthToSpace>();
  const Shape& from = to.shape(to.operand(0));
  const int64_t depth = to.result_shape()[1];
  if (op.channels_outermost) return regrouped(to, {depth, op.block, op.block, from[2], from[3]}, {0, 3, 1, 4, 2});
  return regrouped(to, {op.block, op.block, depth, from[2], from[3]}, {2, 3, 0, 4, 1});
}

Codes convert_space_to_depth(Conversion& to) {
  const int64_t block = to.op<SpaceToDepth>().block;
  const Shape& result = to.result_shape();
  return regrouped(to, {to.shape(to.operand(0))[1], result[2], block, result[3], block}, {2, 4, 0, 1, 3});
}

Codes convert_concat(Conversion& to) {
  to.expect_rank(most_moved_axes);
  const int axis = normalize_axis(to.op<Concat>().axis, to.graph().type(to.node()).rank());
  const TensorAffineType type = to.result_type_or(to.affine(to.operand(0)));
  const size_t count = to.graph().operands(to.node()).size();
  Ints pieces;
  Shape shape = to.result_shape();
  shape[axis] = 0;
  for (size_t index = 0; index < count; ++index) {
    pieces.push_back(to.operand(index, type));
    shape[axis] += to.shape(pieces.back())[axis];
    if (pieces.size() == most_joined || index + 1 == count) {
      pieces = {to.add_copy("CONCATENATION", pieces, shape, {axis})};
    }
  }
  return pieces[0];
}

Codes convert_pad(Conversion& to) {
  const auto& op = to.op<Pad>();
  if (op.mode != PadMode::constant) return padded_with_elements(to, op);
  to.expect_rank(most_padded_axes);
  const double fill = to.real_attribute(op.value);
  const Codes x = to.operand(0);
  // The operand's type need not hold the fill.
  return to.padded(fill == 0 ? x : to.requantized(x, to.result_type_or(to.affine(x))), op.pads, fill);
}

Codes convert_slice(Conversion& to) {
  const auto& op = to.op<Slice>();
  const Codes x = to.operand(0);
  const Shape& from = to.shape(x);
  const Shape& result = to.result_shape();
  Ints starts(from.size());
  Ints steps(from.size(), 1);
  for (size_t term = 0; term < op.axes.size(); ++term) {
    const int axis = normalize_axis(op.axes[term], static_cast<int>(from.size()));
    const int64_t start = op.starts[term];
    starts[axis] = std::clamp<int64_t>(start < 0 ? start + from[axis] : start, 0, from[axis] - 1);
    if (!op.steps.empty() && result[axis] > 1) steps[axis] = op.steps[term];
  }
  const bool is_dense = std::ranges::count(steps, 1) == std::ssize(steps);
  to.expect_rank(is_dense ? most_moved_axes : most_padded_axes);
  if (is_dense) return to.sliced(x, starts, result);
  Ints ends;
  int32_t open_ends = 0;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    ends.push_back(starts[axis] + (result[axis] - 1) * steps[axis] + (steps[axis] > 0 ? 1 : -1));
    if (ends.back() < 0) open_ends |= 1 << axis;
  }
  return to.add_copy("STRIDED_SLICE", {x, to.integers(starts), to.integers(ends), to.integers(steps)}, result,
                     {0, open_ends});
}

struct Sampling {
  bool aligns_corners = false;
  bool has_half_pixel_centers = false;
};

/// Whether TFLite reads along an axis where the op does.
bool samples_alike(const Resize& op, Sampling sampling, int axis, int64_t from) {
  constexpr double tolerance = 1e-4;
  const auto taps = op.taps(axis, from);
  const int64_t gap = sampling.aligns_corners && taps.size() > 1 ? 1 : 0;
  const float ratio = static_cast<float>(from - gap) / static_cast<float>(std::ssize(taps) - gap);
  const float half = sampling.has_half_pixel_centers ? 0.5F : 0.0F;
  for (size_t at = 0; at < taps.size(); ++at) {
    float theirs = (static_cast<float>(at) + half) * ratio - half;
    if (op.mode == ResizeMode::nearest) theirs = sampling.aligns_corners ? std::round(theirs) : std::floor(theirs);
    double ours = 0;
    for (const ResizeTap& tap : taps[at]) ours += tap.weight * static_cast<double>(tap.position);
    if (std::abs(ours - std::clamp<double>(theirs, 0, static_cast<double>(from - 1))) > tolerance * (1 + ours / 100)) {
      return false;
    }
  }
  return true;
}

Codes convert_resize(Conversion& to) {
  const auto& op = to.op<Resize>();
  if (op.mode == ResizeMode::cubic || op.antialias) fail("is cubic or antialiased; nearest or linear would work");
  const Codes x = to.operand(0);
  const Shape& from = to.shape(x);
  const Shape& result = to.result_shape();
  if (from.size() != 4 || from[0] != result[0] || (from[1] != result[1] && from[3] != result[3])) {
    fail("resizes {} to {}; for TFLite, the height and width of an image would work", to_string(from),
         to_string(result));
  }
  const Ints perm = from[3] == result[3] ? Ints{0, 1, 2, 3} : Ints{0, 2, 3, 1};
  const Shape resized = permute(result, perm);
  const bool is_nearest = op.mode == ResizeMode::nearest;
  for (const Sampling sampling :
       {Sampling{}, Sampling{.aligns_corners = true}, Sampling{.has_half_pixel_centers = true}}) {
    if (is_nearest && sampling.has_half_pixel_centers) continue;
    const auto fits = [&](int64_t axis) { return samples_alike(op, sampling, static_cast<int>(axis), from[axis]); };
    if (!fits(perm[1]) || !fits(perm[2])) continue;
    OptionValues options{static_cast<int8_t>(sampling.aligns_corners),
                         static_cast<int8_t>(sampling.has_half_pixel_centers)};
    if (!is_nearest) options.insert(options.begin(), {0, 0});  // Two fields that are no longer read.
    const Codes image = to.add_copy(is_nearest ? "RESIZE_NEAREST_NEIGHBOR" : "RESIZE_BILINEAR",
                                    {to.transposed(x, perm), to.integers({resized[1], resized[2]})}, resized, options);
    return to.transposed(image, inverse_permutation(perm));
  }
  fail("samples where TFLite cannot; a whole factor, align_corners, or asymmetric coordinates with floor would work");
}

}  // namespace

Converters movement_converters() {
  return {{"transpose", convert_transpose},
          {"concat", convert_concat},
          {"gather", convert_gather},
          {"tile", convert_repetition},
          {"broadcast", convert_repetition},
          {"depth_to_space", convert_depth_to_space},
          {"space_to_depth", convert_space_to_depth},
          {"pad", convert_pad},
          {"slice", convert_slice},
          {"resize", convert_resize}};
}

}  // namespace quantiler::tflite
