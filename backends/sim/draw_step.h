#pragma once

#include <quantiler/backends/kernels/tile_kernel.h>
#include <quantiler/backends/sim/memory.h>
#include <quantiler/ir/program/draws.h>

namespace quantiler::sim {

/// Draws boxes of a view of a draw. Each run of a box that is contiguous in the stream is cut into tiles.
class DrawStep {
 public:
  /// The step is one of a verified program.
  DrawStep(const Graph& graph, const Target& target, const Buffer& buffer, const Step& step);

  Value draw() const { return view_.draw; }
  const Ints& strides() const { return view_.strides; }
  int64_t scratch_bytes() const { return costs_.scratch_bytes(length_); }
  /// Gives the cycles. Fails if a tile does not start where the target can start one.
  int64_t run(std::span<const TileView> operands, const Room& result, const Box& box);

 private:
  /// Puts the elements from `start` in `tile_`.
  void generate(std::span<const TileView> operands, int64_t start, int64_t length);

  DrawView view_;
  DrawKernel costs_;
  TileKernel kernel_;
  Shape shape_;   // Of the draw itself.
  Ints strides_;  // The same.
  int64_t element_bytes_;
  int64_t length_;
  std::vector<int> order_;       // The view's axes that are longer than 1, from the shortest stride up.
  std::vector<std::byte> tile_;  // Stands for the registers, from which strided stores write the room.
};

}  // namespace quantiler::sim
