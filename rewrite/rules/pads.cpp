#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/pool.h>
#include <quantiler/rewrite/simplify.h>

namespace quantiler {
namespace {

// Adds the pad before the root to the root's own window.
template <typename Spatial>
Rewrite with_pad_in_window(const Match& m) {
  const Ints& pads = m.op<Pad>(m["p"]).pads;
  if (std::ranges::any_of(pads, [](int64_t extent) { return extent < 0; })) return decline("it crops");

  Spatial op = m.op<Spatial>(m.root());
  const size_t rank = pads.size() / 2;
  const bool channels_first = op.layout == Layout::channels_first;
  for (const size_t axis : {size_t{0}, channels_first ? 1 : rank - 1}) {
    if (pads[axis] != 0 || pads[rank + axis] != 0) return decline("axis {} is not spatial", axis);
  }
  const size_t spatial = rank - 2;
  const size_t first = channels_first ? 2 : 1;
  op.window.pads.resize(2 * spatial);
  for (size_t i = 0; i < spatial; ++i) {
    op.window.pads[i] += pads[first + i];
    op.window.pads[spatial + i] += pads[rank + first + i];
    if constexpr (std::is_same_v<Spatial, Pool>) {
      const int64_t widest = std::max(op.window.pads[i], op.window.pads[spatial + i]);
      if (widest >= op.kernel[i] || op.window.dilation(i) > 1) return decline("a window could hold only padding");
    }
  }
  Values operands = m.operands(m.root());
  operands[0] = m["x"];
  return m.add(op, operands);
}

bool fills_with(const Match& m, double value) {
  const auto& pad = m.op<Pad>(m["p"]);
  return pad.mode == PadMode::constant && pad.value == value;
}

Rewrite fold_pad_into_conv(const Match& m) {
  return fills_with(m, 0) ? with_pad_in_window<Conv>(m) : decline("the padding is not zeros");
}

// A max pool's own padding never wins, as if it were -inf, which no grid could hold.
Rewrite fold_pad_into_max_pool(const Match& m) {
  if (!fills_with(m, -HUGE_VAL)) return decline("the padding could win");
  return m.op<Pool>(m.root()).ceil_mode ? decline("it has ceil_mode") : with_pad_in_window<Pool>(m);
}

}  // namespace

Rules pad_rules() {
  return {
      {.name = "fold-pad-into-conv",
       .accuracy = Accuracy::float_rounding,
       .pattern = "conv(p: pad(x), ...)",
       .example = R"(graph(%x: f32[1,2,5,5], %W: f32[3,2,3,3]) {
         %p = pad %x, pads=[0,0,1,0,0,0,2,1]
         %y = conv %p, %W, pads=[0,1,0,0], strides=[2,1]
         return %y
       })",
       .rewrite = fold_pad_into_conv},
      {.name = "fold-pad-into-max-pool",
       .pattern = "max_pool(p: pad(x))",
       .example = R"(graph(%x: f32[1,2,5,5]) {
         %p = pad %x, pads=[0,0,1,0,0,0,2,1], value=-inf
         %y = max_pool %p, kernel=[3,3], pads=[0,1,0,0], strides=[2,1]
         return %y
       })",
       .rewrite = fold_pad_into_max_pool},
  };
}

}  // namespace quantiler
