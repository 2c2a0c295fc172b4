#pragma once

#include <quantiler/rewrite/tiling/layer.h>

#include <array>
#include <limits>
#include <utility>

namespace quantiler::tiling {

/// Against a byte of traffic. It is small, and keeps a plan from drawing the same tile again for nothing.
inline constexpr double cost_per_drawn_byte = 1.0 / 256;
/// The same for a kernel call, so that of two plans with equal traffic the coarser wins.
inline constexpr double cost_per_tile = 8;
/// The cost of what does not fit.
inline constexpr double never = std::numeric_limits<double>::infinity();

struct TilePlan {
  Shape tile;          ///< For each loop of the layer.
  Ints order;          ///< The loops with more than one trip, outermost first. Summed ones come last.
  double traffic = 0;  ///< The bytes loaded.
  double cost = 0;     ///< The traffic and the calls.
};

/// The memory and the traffic of a layer, kept up to date as its tile sizes change. For each streamed operand both are
/// products with one factor for each loop. It starts with the whole layer as one tile.
class TileModel {
 public:
  TileModel(const Layer& layer, const Residency& residency, int64_t alignment);

  void set_tile(size_t loop, int64_t tile);
  /// What the tile buffers, the accumulators and the scratch take.
  int64_t bytes() const;
  double cost() const { return best_order().second; }
  TilePlan plan() const;

 private:
  using LoopSet = uint32_t;  // One bit for each loop.
  struct Stream {
    const Layer::Operand* operand = nullptr;
    int64_t fixed_bytes = 0;  // Of the axes that no loop moves.
    LoopSet loops = 0;
  };
  struct Factor {
    int64_t room = 1;
    double moved = 1;  // Over all trips of the loop.
  };

  static LoopSet only(size_t loop) { return LoopSet{1} << loop; }
  const Factor& factor(size_t stream, size_t loop) const { return factors_[stream * tile_.size() + loop]; }
  void add_stream(const Layer::Operand& operand);
  Factor factor_of(const Layer::Operand& operand, size_t loop) const;
  std::array<LoopSet, 3> levels(LoopSet inner) const;
  double traffic(LoopSet inner) const;
  std::pair<LoopSet, double> best_order() const;

  const Layer& layer_;
  int64_t alignment_;
  int64_t result_element_bytes_;
  Shape tile_;
  Ints trips_;
  std::vector<Stream> streams_;
  std::vector<Factor> factors_;  // By stream, then by loop.
};

}  // namespace quantiler::tiling
