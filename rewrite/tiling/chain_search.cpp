#include <quantiler/rewrite/tiling/chain_search.h>
#include <quantiler/rewrite/tiling/chain_stage.h>
#include <quantiler/rewrite/tiling/residency_search.h>
#include <quantiler/rewrite/tiling/tile_model.h>

#include <algorithm>

namespace quantiler::tiling {
namespace {

class ChainSearch {
 public:
  ChainSearch(const Graph& graph, const std::vector<Layer>& layers, const Liveness& liveness, const MemoryPlan& memory)
      : graph_(graph), layers_(layers), last_(layers.back()), liveness_(liveness), memory_(memory) {
    for (const Layer& layer : layers) {
      if (!liveness.leaves_tiles(layer.node) && liveness.next_reader(layer.node, last_.node)) {
        result_bytes_ += memory.resident_bytes(layer.node);
      }
    }
  }

  std::optional<StageDraft> run(bool may_spill) {
    for (const Values& evicted : memory_.eviction_choices(layers_.front().node, may_spill)) {
      consider(evicted, true);
      if (may_spill && result_bytes_ > 0) consider(evicted, false);
    }
    return std::move(best_);
  }

 private:
  void consider(const Values& evicted, bool keeps_results) {
    int64_t room = memory_.free_bytes() - (keeps_results ? result_bytes_ : 0);
    // A result that is not kept is stored now and loaded later.
    double cost = keeps_results ? 0 : 2 * static_cast<double>(result_bytes_);
    for (const Value value : evicted) {
      room += memory_.resident_bytes(value);
      cost += memory_.eviction_cost(value, last_.node);
    }
    if (cost >= best_cost_) return;

    const auto stays = [&](Value owner) {
      return memory_.is_resident(owner) && std::ranges::count(evicted, owner) == 0;
    };
    ChainSetting setting{.graph = graph_,
                         .liveness = liveness_,
                         .alignment = memory_.alignment(),
                         .is_resident = stays,
                         .keeps_results = keeps_results};
    if (keeps_results && !liveness_.leaves_tiles(last_.node)) {
      setting.overwritten = overwritable_operand(graph_, last_, liveness_, stays);
    }
    try_drives(last_, true, [&](const Drive& drive) {
      Chain chain(setting, drive);
      const auto joins = [&](const Layer& layer) { return chain.prepend(layer); };
      if (!std::all_of(layers_.rbegin(), layers_.rend(), joins)) return DriveOutcome{true, chain.is_finest()};
      offer(setting, chain, evicted, std::nullopt, room, cost);
      if (setting.overwritten && chain.can_overwrite()) {
        offer(setting, chain, evicted, setting.overwritten, room + memory_.resident_bytes(last_.node), cost);
      }
      return DriveOutcome{chain.bytes_holding() > room, chain.is_finest()};
    });
  }

  void offer(const ChainSetting& setting, const Chain& chain, const Values& evicted, std::optional<Value> overwritten,
             int64_t room, double other_cost) {
    const std::optional<double> cost = chain.cost(room);
    if (!cost || *cost + other_cost >= best_cost_) return;
    best_cost_ = *cost + other_cost;
    StageDraft draft = chain_stage(setting, chain, room);
    draft.evicted = evicted;
    draft.overwritten = overwritten;
    best_ = std::move(draft);
  }

  const Graph& graph_;
  const std::vector<Layer>& layers_;
  const Layer& last_;
  const Liveness& liveness_;
  const MemoryPlan& memory_;
  int64_t result_bytes_ = 0;  // Of the intermediates that outlive the chain.
  std::optional<StageDraft> best_;
  double best_cost_ = never;
};

}  // namespace

std::optional<StageDraft> plan_chain(const Graph& graph, const std::vector<Layer>& layers, const Liveness& liveness,
                                     const MemoryPlan& memory, bool may_spill) {
  return ChainSearch(graph, layers, liveness, memory).run(may_spill);
}

}  // namespace quantiler::tiling
