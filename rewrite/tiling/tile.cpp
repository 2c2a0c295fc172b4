#include <quantiler/analysis/cost.h>
#include <quantiler/rewrite/tiling/chain_search.h>
#include <quantiler/rewrite/tiling/draw_plan.h>
#include <quantiler/rewrite/tiling/fusion.h>
#include <quantiler/rewrite/tiling/residency_search.h>
#include <quantiler/rewrite/tiling/tile.h>

#include <algorithm>

namespace quantiler {
namespace tiling {
namespace {

std::vector<bool> tiled_nodes(const Graph& graph, const HasKernel& has_kernel) {
  std::vector<bool> is_tiled(graph.size());
  for (const Value node : graph.values()) {
    is_tiled[node.index] = can_tile(graph, node) && (!has_kernel || has_kernel(graph, node));
  }
  return is_tiled;
}

/// For each node, whether a tiled one lies before it (`after_tiles`), and after it, on some path of the graph.
struct TiledRelatives {
  TiledRelatives(const Graph& graph, const std::vector<bool>& is_tiled)
      : after_tiles(graph.size()), before_tiles(graph.size()) {
    for (const Value node : graph.values()) {
      after_tiles[node.index] = std::ranges::any_of(
          graph[node].operands, [&](Value operand) { return is_tiled[operand.index] || after_tiles[operand.index]; });
    }
    for (uint32_t index = graph.size(); index-- > 0;) {
      if (!is_tiled[index] && !before_tiles[index]) continue;
      for (const Value operand : graph[Value{index}].operands) before_tiles[operand.index] = true;
    }
  }

  std::vector<bool> after_tiles;
  std::vector<bool> before_tiles;
};

/// Makes one stage for each chain and for each other node, in the graph's order. A draw may join its consumer's.
class Tiler {
 public:
  Tiler(const Graph& graph, const Target& target, const HasKernel& has_kernel, std::optional<int64_t> draw_length,
        const Checkpoint& checkpoint)
      : graph_(graph),
        target_(target),
        checkpoint_(checkpoint),
        is_tiled_(tiled_nodes(graph, has_kernel)),
        relatives_(graph, is_tiled_),
        search_(target.scratchpad().alignment),
        draws_(graph, target, is_tiled_, draw_length, search_),
        liveness_(graph, is_tiled_, draws_.stage_nodes()),
        memory_(graph, target, liveness_) {}

  Schedule run(bool weighs_spills) {
    Values nodes = graph_.values();
    std::erase_if(nodes, [&](Value node) { return !has_step(node); });
    fusion_ = fuse(nodes, weighs_spills);
    auto chain = fusion_.chains.begin();
    Values waiting;  // Host nodes that lie among the layers of a chain, and may read them.
    for (const Value node : nodes) {
      const bool is_in_chain = chain != fusion_.chains.end() && chain->front().node <= node;
      if (!is_tiled_[node.index]) {
        if (is_in_chain && relatives_.after_tiles[node.index]) {
          waiting.push_back(node);
        } else {
          add_host_stage(node);
        }
      } else if (!is_in_chain) {
        add_layer(draws_.layer(node));
      } else if (node == chain->back().node) {
        add_chain(*chain++);
        for (const Value host_node : std::exchange(waiting, {})) add_host_stage(host_node);
      }
    }
    return {std::move(stages_), memory_.take_arena()};
  }

 private:
  bool has_step(Value node) const {
    return liveness_.is_needed(node) && liveness_.owner(node) == node && graph_.op(node).role() != Role::leaf &&
           draws_.stage_nodes()[node.index] == node;
  }

  /// Only a host step between two tiled nodes ends a chain. The others can run before it or after it.
  Fusion fuse(const Values& nodes, bool weighs_spills) {
    Values tiled;
    std::vector<bool> is_after_host;
    bool has_passed_host = false;
    for (const Value node : nodes) {
      if (is_tiled_[node.index]) {
        tiled.push_back(node);
        is_after_host.push_back(std::exchange(has_passed_host, false));
      } else if (relatives_.after_tiles[node.index] && relatives_.before_tiles[node.index]) {
        has_passed_host = true;
      }
    }
    return choose_fusion(graph_, tiled, is_after_host, draws_, liveness_, memory_, search_, weighs_spills, checkpoint_);
  }

  void add_host_stage(Value node) { stages_.push_back({.steps = {{.kind = StepKind::host, .node = node}}}); }

  /// The search for chains does not know the limit on residents, so a plan that it found may yet need the arena.
  template <typename Plan>
  bool add_stage(const Plan& plan) {
    reach(checkpoint_);
    std::optional<StageDraft> draft = plan(fusion_.spills);
    if (!draft && !fusion_.spills) draft = plan(true);
    if (draft) stages_.push_back(memory_.place(std::move(*draft)));
    return draft.has_value();
  }

  void add_layer(const Layer& layer) {
    if (add_stage([&](bool may_spill) { return plan_layer(graph_, layer, liveness_, memory_, search_, may_spill); }))
      return;
    if (layer.fixed_length) refuse_length(layer);
    refuse(layer.node);
  }

  void add_chain(const std::vector<Layer>& layers) {
    if (add_stage([&](bool may_spill) { return plan_chain(graph_, layers, liveness_, memory_, may_spill); })) return;
    for (const Layer& layer : layers) add_layer(layer);
  }

  /// Names the longest tile that fits, unless none does.
  void refuse_length(const Layer& layer) const {
    const int64_t multiple = layer.granules[0];
    const int64_t asked = layer.fixed_length.value_or(multiple);
    int64_t fitting = 0;  // In multiples.
    for (int64_t too_many = asked / multiple; too_many - fitting > 1;) {
      const int64_t middle = (fitting + too_many) / 2;
      const bool fits =
          least_bytes(draws_.draw_layer(layer.node, middle * multiple), search_) <= target_.scratchpad().bytes;
      (fits ? fitting : too_many) = middle;
    }
    if (fitting == 0) return;
    fail("{}: tiles of {} elements take {} bytes, and the scratchpad has {}; tiles of up to {} would do",
         describe(graph_, layer.node), asked, least_bytes(layer, search_), target_.scratchpad().bytes,
         fitting * multiple);
  }

  /// Names the hungriest layer, rather than the first that fails, so that the budget in the message is enough for all.
  [[noreturn]] void refuse(Value first) const {
    Value hungriest = first;
    int64_t most = 0;
    for (Value node = first; node.index < graph_.size(); ++node.index) {
      if (!is_tiled_[node.index] || !liveness_.is_needed(node)) continue;
      if (const int64_t bytes =
              least_bytes(is_stream(graph_, node) ? draws_.layer(node) : Layer(graph_, node), search_);
          bytes > most) {
        hungriest = node;
        most = bytes;
      }
    }
    fail("{}: its smallest tile does not fit in a scratchpad of {} bytes; {} bytes would do for the whole program",
         describe(graph_, hungriest), target_.scratchpad().bytes, most);
  }

  const Graph& graph_;
  const Target& target_;
  const Checkpoint& checkpoint_;
  std::vector<bool> is_tiled_;
  TiledRelatives relatives_;
  TileSearch search_;
  DrawPlan draws_;
  Liveness liveness_;
  MemoryPlan memory_;
  Fusion fusion_;
  std::vector<Stage> stages_;
};

}  // namespace
}  // namespace tiling

Program tile(Graph graph, Target target, const HasKernel& has_kernel, std::optional<int64_t> draw_length, Spills spills,
             const Checkpoint& checkpoint) {
  verify(target);
  Program program{std::move(graph), std::move(target), {}};
  const auto schedule = [&](bool weighs_spills) {
    return tiling::Tiler(program.graph, program.target, has_kernel, draw_length, checkpoint).run(weighs_spills);
  };
  program.schedule = schedule(false);
  if (spills == Spills::as_last_resort) return program;

  // The search only estimates what spills cost, so the two schedules are compared by their real traffic.
  const ProgramCost first = cost_of(program);
  const int64_t excess = first.external_traffic_bytes - first.compulsory_traffic_bytes;
  const bool is_near_floor = excess * 20 <= first.compulsory_traffic_bytes;
  if (is_near_floor || first.external_arena_bytes > 0) return program;
  Schedule sparing = std::exchange(program.schedule, schedule(true));
  if (cost_of(program).external_traffic_bytes >= first.external_traffic_bytes) program.schedule = std::move(sparing);
  return program;
}

}  // namespace quantiler
