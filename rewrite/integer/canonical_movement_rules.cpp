#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/ops/rearrange.h>
#include <quantiler/ir/ops/resize.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/rewrite/integer/build.h>
#include <quantiler/rewrite/integer/rules.h>
#include <quantiler/rewrite/rules/views.h>

namespace quantiler {
namespace {

using namespace lowering;

// Each position on `axis` `count` times in a row, or with `whole` the entire axis `count` times over.
Value repeated(const Match& m, Value x, int axis, int64_t count, bool whole) {
  if (count == 1) return x;
  Shape shape = m.type(x).shape();
  const int split = whole ? axis : axis + 1;
  const int64_t outer = extent_between(shape, 0, split);
  const int64_t inner = extent_between(shape, split, std::ssize(shape));
  shape[axis] *= count;
  return reshaped(m, m.add(Broadcast({outer, count, inner}), {reshaped(m, x, {outer, 1, inner})}), shape);
}

// Result position i on `axis` is operand position positions[i].
Value picked(const Match& m, Value x, int axis, const Ints& positions) {
  const int64_t extent = m.type(x).shape()[axis];
  const int64_t count = extent > 0 ? std::ssize(positions) / extent : 0;
  bool is_repetition = count > 0 && count * extent == std::ssize(positions);
  for (int64_t index = 0; is_repetition && index < std::ssize(positions); ++index) {
    is_repetition = positions[index] == index / count;
  }
  if (is_repetition) return repeated(m, x, axis, count, false);
  return m.add(Gather(axis), {x, m.constant(Tensor::from_integers(DType::i32, {std::ssize(positions)}, positions))});
}

Rewrite tile_to_broadcast(const Match& m) {
  Value x = m["x"];
  const Ints& repeats = m.op<Tile>(m.root()).repeats;
  for (int axis = 0; axis < std::ssize(repeats); ++axis) x = repeated(m, x, axis, repeats[axis], true);
  return x;
}

Rewrite depth_to_space_to_transpose(const Match& m) {
  const DepthToSpace& op = m.op<DepthToSpace>(m.root());
  const Shape& in = m.type(m["x"]).shape();
  const Shape& out = m.type(m.root()).shape();
  const Shape parts = op.channels_outermost ? Shape{in[0], out[1], op.block, op.block, in[2], in[3]}
                                            : Shape{in[0], op.block, op.block, out[1], in[2], in[3]};
  const Ints perm = op.channels_outermost ? Ints{0, 1, 4, 2, 5, 3} : Ints{0, 3, 4, 1, 5, 2};
  return reshaped(m, transposed(m, reshaped(m, m["x"], parts), perm), out);
}

Rewrite space_to_depth_to_transpose(const Match& m) {
  const int64_t block = m.op<SpaceToDepth>(m.root()).block;
  const Shape& in = m.type(m["x"]).shape();
  const Shape& out = m.type(m.root()).shape();
  const Value parts = reshaped(m, m["x"], {in[0], in[1], out[2], block, out[3], block});
  return reshaped(m, transposed(m, parts, {0, 3, 5, 1, 2, 4}), out);
}

// Padding the positions themselves tells which one each result element copies.
Rewrite pad_to_gather(const Match& m) {
  const Pad& pad = m.op<Pad>(m.root());
  if (pad.mode == PadMode::constant) return decline("constant padding has a kernel");
  Value x = m["x"];
  const int rank = m.type(x).rank();
  for (int axis = 0; axis < rank; ++axis) {
    Pad along = pad;
    along.pads = {pad.pads[axis], pad.pads[rank + axis]};
    const int64_t extent = m.type(x).shape()[axis];
    const Tensor positions = Tensor::from_integers(DType::i32, {extent}, identity_permutation(extent));
    x = picked(m, x, axis, evaluate_op(along, {positions}).integers());
  }
  return x;
}

// Along each axis, the sum over the taps of a gather times its weights. A nearest neighbour is one tap of weight 1.
Rewrite resize_to_gathers(const Match& m) {
  const Resize& resize = m.op<Resize>(m.root());
  Value x = m["x"];
  const TensorType& type = m.type(x);
  if (resize.mode != ResizeMode::nearest && !is_float(type.dtype())) return decline("it interpolates plain integers");
  for (int axis = type.rank(); axis-- > 0;) {
    const std::vector<std::vector<ResizeTap>> taps = resize.taps(axis, type.shape()[axis]);
    std::vector<Ints> positions(1, Ints(taps.size()));
    std::vector<std::vector<double>> weights(1, std::vector<double>(taps.size()));
    for (size_t index = 0; index < taps.size(); ++index) {
      size_t tap = 0;
      for (const ResizeTap& one : taps[index]) {
        if (one.weight == 0) continue;
        positions.resize(std::max(positions.size(), tap + 1), Ints(taps.size()));
        weights.resize(positions.size(), std::vector<double>(taps.size()));
        positions[tap][index] = one.position;
        weights[tap++][index] = one.weight;
      }
    }
    std::optional<Value> sum;
    for (size_t tap = 0; tap < positions.size(); ++tap) {
      Value term = picked(m, x, axis, positions[tap]);
      if (std::ranges::count(weights[tap], 1) != std::ssize(taps)) {
        const Shape shape = along_axis(type.rank(), axis, std::ssize(taps));
        term = binary(m, BinaryKind::mul, term, m.constant(Tensor::from_reals(type.dtype(), shape, weights[tap])));
      }
      sum = sum ? binary(m, BinaryKind::add, *sum, term) : term;
    }
    x = *sum;
  }
  return x;
}

// Plain integers are interpolated as codes with a step of 1.
Rewrite resize_integers_as_codes(const Match& m) {
  const Resize& resize = m.op<Resize>(m.root());
  const DType dtype = m.type(m["x"]).dtype();
  if (resize.only_copies() || (dtype != DType::i8 && dtype != DType::u8)) return decline("it interpolates no bytes");
  const TensorAffineType whole = TensorAffineType::per_tensor(dtype, 1);
  const Value reals = m.add(resize, {m.add(Dequantize(DType::f32), {retyped(m, m["x"], whole)})});
  const auto& affine = m.type(m.root()).affine();
  if (resize.mode != ResizeMode::linear) return retyped(m, m.add(Quantize(whole), {reals}), affine);
  constexpr float fractions = 4096;
  const Value fine = m.add(Quantize(TensorAffineType::per_tensor(DType::i32, 1 / fractions)), {reals});
  const Value truncated = binary(m, BinaryKind::div, retyped(m, fine, std::nullopt), fractions);
  return retyped(m, m.add(Cast(dtype), {truncated}), affine);
}

std::string on_image(std::string_view body) {
  return fmt::format("graph(%x: f32[1,8,4,6]) {{\n %y = {}\n return %y }}", body);
}

}  // namespace

Rules canonical_movement_rules() {
  return {
      {.name = "resize-integers-as-codes",
       .accuracy = Accuracy::one_step,
       .pattern = "resize(x)",
       .example = R"(graph(%x: u8[1,2,4,3]) {
          %y = resize %x, scales=[1,1,2,4], mode=linear
          return %y })",
       .rewrite = resize_integers_as_codes},
      split_to_slice_rule(),
      {.name = "tile-to-broadcast",
       .pattern = "tile(x)",
       .example = on_image("tile %x, repeats=[2,1,3,2]"),
       .rewrite = tile_to_broadcast},
      {.name = "depth-to-space-to-transpose",
       .pattern = "depth_to_space(x)",
       .example = on_image("depth_to_space %x, block=2"),
       .rewrite = depth_to_space_to_transpose},
      {.name = "space-to-depth-to-transpose",
       .pattern = "space_to_depth(x)",
       .example = on_image("space_to_depth %x, block=2"),
       .rewrite = space_to_depth_to_transpose},
      {.name = "pad-to-gather",
       .pattern = "pad(x)",
       .example = on_image("pad %x, pads=[0,0,2,1,0,0,1,3], mode=reflect"),
       .rewrite = pad_to_gather},
      {.name = "resize-to-gathers",
       .accuracy = Accuracy::float_rounding,
       .pattern = "resize(x)",
       .example = on_image("resize %x, scales=[1,1,2,1.5], mode=linear"),
       .rewrite = resize_to_gathers},
  };
}

}  // namespace quantiler
