#pragma once

#include <quantiler/ir/checkpoint.h>
#include <quantiler/ir/program/program.h>

#include <functional>
#include <optional>

namespace quantiler {

/// Whether the backend can compute a node tile by tile.
using HasKernel = std::function<bool(const Graph&, Value)>;

/// When an intermediate tensor may go to the external arena.
enum class Spills {
  as_last_resort,  ///< Only if no schedule is found without, whatever that costs in traffic.
  to_save_traffic,
};

/// Schedules a graph with static shapes inside the target's scratchpad. If a layer cannot fit, the error names it and
/// the least budget that would do. Nodes on floats, without a footprint, or denied by `has_kernel` go to the host.
/// `draw_length` sets the length of the tiles of every draw.
Program tile(Graph graph, Target target, const HasKernel& has_kernel = {}, std::optional<int64_t> draw_length = {},
             Spills spills = Spills::as_last_resort, const Checkpoint& checkpoint = {});

}  // namespace quantiler
