#pragma once

#include <quantiler/backends/kernels/tile_kernel.h>
#include <quantiler/backends/sim/stage_buffers.h>

namespace quantiler::sim {

/// What the sources of a step hold, as a kernel sees it. `views` is storage for the result.
std::span<const TileView> source_views(const Step& step, const StageBuffers& buffers, std::vector<TileView>& views);

/// Calls a node's kernel on tiles. What a tile reads comes from the op's footprint, and owes nothing to the schedule.
class ComputeStep {
 public:
  /// The step is one of a verified program.
  ComputeStep(const Program& program, const Stage& stage, const Step& step);

  /// Chooses the tile. False if there is nothing to do.
  bool aim(const Box& box, const StageBuffers& buffers, std::span<const Span> covered);
  /// Gives the cycles.
  int64_t run(Machine& machine, StageBuffers& buffers);
  /// The most that a tile's accumulators have taken.
  int64_t accumulators_used() const { return accumulators_used_; }

 private:
  Box needed_of(size_t operand) const;
  bool is_in_place(size_t operand, const Room& source, const Room& result) const;
  PartialSum partial_sum(Memory& scratchpad) const;
  void narrate(const Narrator& narrator, const StageBuffers& buffers, const Room& result, const PartialSum& part) const;
  int64_t flat_start() const;
  int64_t cycles() const;

  const Program& program_;
  const Step& step_;
  Value node_;
  TileKernel kernel_;
  Footprint footprint_;
  std::vector<Box> operands_;  // All of each.
  double work_per_point_ = 1;  // Multiply-accumulates for one position of each result axis and summed axis.
  int64_t accumulator_bytes_ = 0;
  int64_t accumulators_used_ = 0;
  Box box_;
  std::vector<Span> points_;  // What the tile covers of each axis of the result, and then of each summed axis.
  std::vector<TileView> views_;
};

}  // namespace quantiler::sim
