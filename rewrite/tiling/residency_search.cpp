#include <quantiler/ir/program/storage.h>
#include <quantiler/rewrite/tiling/loop_nest.h>
#include <quantiler/rewrite/tiling/residency_search.h>

#include <algorithm>

namespace quantiler::tiling {
namespace {

/// A plan in half the room can be double-buffered, and is taken if its calls cost at most this share more.
constexpr double overlap_allowance = 1.02;

struct LayerPlan {
  Values evicted;
  Values admitted;
  std::optional<Value> overwritten;
  Residency residency;
  int64_t room = 0;  // For the tile buffers.
  TilePlan tiles;
};

class ResidencySearch {
 public:
  ResidencySearch(const Graph& graph, const Layer& layer, const Liveness& liveness, const MemoryPlan& memory,
                  TileSearch& search)
      : graph_(graph), layer_(layer), liveness_(liveness), memory_(memory), search_(search) {
    for (const Layer::Operand& operand : layer.operands) {
      const Value value = liveness.owner(operand.value);
      const bool is_reused = is_read_later(value) || liveness.reads_by(value, layer.node) > 1;
      if (is_reused && !memory.is_resident(value) && bytes(value) > 0) reused_.push_back(value);
    }
    std::ranges::sort(reused_);
    reused_.erase(std::unique(reused_.begin(), reused_.end()), reused_.end());
  }

  std::optional<StageDraft> run(bool may_spill) {
    const bool is_kept = is_read_later(layer_.node);
    if (memory_.residents().size() <= most_residents) {
      consider({}, reused_, is_kept);
      if (best_ && best_->tiles.order.empty()) return draft(std::move(*best_));
    }
    for (const Values& evicted : memory_.eviction_choices(layer_.node, may_spill)) {
      for (const bool keeps_result : {true, false}) {
        if (keeps_result ? !is_kept : !may_spill && !liveness_.leaves_tiles(layer_.node)) continue;
        if (!reused_.empty()) consider(evicted, reused_, keeps_result);
        consider(evicted, {}, keeps_result);
      }
    }
    if (!best_) return std::nullopt;
    leave_room_for_overlap(*best_);
    return draft(std::move(*best_));
  }

 private:
  double bytes(Value value) const { return static_cast<double>(graph_.type(value).bytes()); }
  bool is_read_later(Value value) const { return liveness_.next_reader(value, layer_.node).has_value(); }
  double reload_cost(Value value) const { return is_read_later(value) ? bytes(value) : 0; }

  void leave_room_for_overlap(LayerPlan& plan) {
    if (plan.tiles.order.empty()) return;
    const double ceiling = (plan.tiles.cost + bytes(layer_.node)) * overlap_allowance - bytes(layer_.node);
    std::optional<TilePlan> halved = search_.best(layer_, plan.residency, plan.room / 2, ceiling);
    if (halved && halved->traffic <= plan.tiles.traffic) plan.tiles = std::move(*halved);
  }

  StageDraft draft(LayerPlan plan) const {
    const Shape& tile = plan.tiles.tile;
    const bool stores_result = !plan.residency.keeps_result || liveness_.leaves_tiles(layer_.node);
    const int64_t accumulators = layer_.splits_sum(tile) ? extent_between(tile, 0, layer_.result_rank()) : 0;
    StageDraft draft{.stage = loop_nest(graph_, layer_, plan.residency, plan.tiles, stores_result),
                     .last = layer_.node,
                     .accumulator_bytes = accumulators * layer_.accumulator_bytes,
                     .scratch_bytes = layer_.scratch_bytes(tile),
                     .evicted = std::move(plan.evicted),
                     .admitted = std::move(plan.admitted),
                     .overwritten = plan.overwritten};
    draft.blocks.reserve(draft.stage.buffers.size() + 2);
    draft.block_of.reserve(draft.stage.buffers.size());
    for (const Buffer& buffer : draft.stage.buffers) {
      draft.block_of.push_back(buffer.is_resident ? absent : std::ssize(draft.blocks));
      if (!buffer.is_resident) draft.blocks.push_back(round_up(room_bytes(graph_, buffer), memory_.alignment()));
    }
    return draft;
  }

  /// The traffic, now and later, that a choice adds to the loads of the layer's tiles.
  double cost_around(const Values& evicted, const Values& admitted, bool keeps_result) const {
    double cost = 0;
    for (const Value value : evicted) cost += memory_.eviction_cost(value, layer_.node);
    for (const Value value : reused_) cost += admitted.empty() ? reload_cost(value) : bytes(value);
    if (!keeps_result) {
      cost += (liveness_.leaves_tiles(layer_.node) ? 0 : bytes(layer_.node)) + reload_cost(layer_.node);
    }
    return cost;
  }

  /// `admitted` is all of the reused operands, or none.
  void consider(const Values& evicted, const Values& admitted, bool keeps_result) {
    int64_t room = memory_.free_bytes() - (keeps_result ? memory_.resident_bytes(layer_.node) : 0);
    for (const Value value : evicted) room += memory_.resident_bytes(value);
    for (const Value value : admitted) room -= memory_.resident_bytes(value);
    const auto stays = [&](Value value) {
      return memory_.is_resident(value) && std::ranges::count(evicted, value) == 0;
    };

    Residency residency = layer_.streamed();
    residency.keeps_result = keeps_result;
    for (size_t index = 0; index < layer_.operands.size(); ++index) {
      const Value value = liveness_.owner(layer_.operands[index].value);
      if (stays(value) || std::ranges::binary_search(admitted, value)) residency.operands[index] = Supply::resident;
    }
    std::optional<Value> overwritten;
    const auto try_tiles = [&](double other_cost) {
      if (room < 0) return false;
      std::optional<TilePlan> tiles = search_.best(layer_, residency, room, best_cost_ - other_cost);
      if (!tiles) return false;
      best_cost_ = other_cost + tiles->cost;
      best_ = {evicted, admitted, overwritten, residency, room, std::move(*tiles)};
      return best_->tiles.order.empty();
    };
    const double cost = cost_around(evicted, admitted, keeps_result);
    const bool is_one_tile = try_tiles(cost);
    if (layer_.is_gather && residency.operands[0] == Supply::streamed) {
      residency.operands[0] = Supply::indirect;
      try_tiles(cost + bytes(layer_.node));
    }
    if (is_one_tile || !keeps_result) return;
    overwritten = overwritable_operand(graph_, layer_, liveness_, stays);
    room += memory_.resident_bytes(layer_.node);
    if (overwritten) try_tiles(cost);
  }

  const Graph& graph_;
  const Layer& layer_;
  const Liveness& liveness_;
  const MemoryPlan& memory_;
  TileSearch& search_;
  Values reused_;  // Sorted.
  std::optional<LayerPlan> best_;
  double best_cost_ = never;
};

}  // namespace

std::optional<StageDraft> plan_layer(const Graph& graph, const Layer& layer, const Liveness& liveness,
                                     const MemoryPlan& memory, TileSearch& search, bool may_spill) {
  return ResidencySearch(graph, layer, liveness, memory, search).run(may_spill);
}

std::optional<Value> overwritable_operand(const Graph& graph, const Layer& layer, const Liveness& liveness,
                                          const std::function<bool(Value)>& is_resident) {
  if (graph.op(layer.node).role() != Role::elementwise || layer.own_draw) return std::nullopt;
  const auto lines_up = [&](const Layer::Operand& operand) {
    if (operand.type->shape() != layer.shape || operand.type->bytes() != layer.result->bytes()) return false;
    for (int axis = 0; axis < layer.result_rank(); ++axis) {
      if (layer.shape[axis] > 1 && operand.axes[axis].loop != axis) return false;
    }
    return true;
  };
  for (const Layer::Operand& operand : layer.operands) {
    const Value owner = liveness.owner(operand.value);
    if (operand.is_drawn || !is_resident(owner) || liveness.next_reader(owner, layer.node)) continue;
    const auto is_safe = [&](const Layer::Operand& read) {
      return liveness.owner(read.value) != owner || lines_up(read);
    };
    if (std::ranges::all_of(layer.operands, is_safe)) return owner;
  }
  return std::nullopt;
}

int64_t least_bytes(const Layer& layer, const TileSearch& search) {
  Residency residency = layer.streamed();
  if (layer.is_gather) residency.operands[0] = Supply::indirect;
  return search.least_bytes(layer, residency);
}

}  // namespace quantiler::tiling
