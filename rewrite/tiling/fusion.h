// Where the fused chains of a program start and end.
#pragma once

#include <quantiler/ir/checkpoint.h>
#include <quantiler/rewrite/tiling/draw_plan.h>
#include <quantiler/rewrite/tiling/memory_plan.h>

namespace quantiler::tiling {

struct Fusion {
  std::vector<std::vector<Layer>> chains;  ///< In order, each of two layers or more.
  bool spills = false;                     ///< Whether the stages may use the arena.
};

/// `nodes` are the tiled nodes that have a stage, in order. `is_after_host` says for each whether a host step must run
/// between it and the one before. `memory` is still empty. Routes through the arena are tried first if `weighs_spills`,
/// and otherwise only when there is no other.
Fusion choose_fusion(const Graph& graph, const Values& nodes, const std::vector<bool>& is_after_host,
                     const DrawPlan& draws, const Liveness& liveness, const MemoryPlan& memory, TileSearch& search,
                     bool weighs_spills, const Checkpoint& checkpoint);

}  // namespace quantiler::tiling
