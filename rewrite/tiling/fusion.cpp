// A shortest path over the boundaries between layers. Each edge is one stage: a layer, or a chain of them.
#include <quantiler/rewrite/tiling/chain.h>
#include <quantiler/rewrite/tiling/fusion.h>
#include <quantiler/rewrite/tiling/residency_search.h>

#include <algorithm>
#include <numeric>

namespace quantiler::tiling {
namespace {

/// Keeps the search linear in the nodes.
constexpr int64_t longest_chain = 64;
/// Strips make the search several times longer, so they are not tried once the cost is within this of its floor.
constexpr double good_enough = 1.05;

/// The search takes the intermediates that cross a boundary to be all in one place. The tiler then does better.
enum Place : size_t { scratchpad, arena };

/// Where the intermediates are before a stage and after it.
struct Crossing {
  Place before = scratchpad;
  Place after = scratchpad;
};

/// The cheapest way to a boundary, by its last stage.
struct Route {
  double cost = never;
  int64_t start = 0;
  Place from = scratchpad;
};

class FusionSearch {
 public:
  FusionSearch(const Graph& graph, const Values& nodes, const std::vector<bool>& is_after_host,
               const Liveness& liveness, const MemoryPlan& memory, TileSearch& search, const Checkpoint& checkpoint)
      : graph_(graph),
        nodes_(nodes),
        is_after_host_(is_after_host),
        liveness_(liveness),
        memory_(memory),
        search_(search),
        checkpoint_(checkpoint),
        intermediate_bytes_(graph.size()),
        last_reader_(nodes.size()),
        floors_(nodes.size()),
        live_bytes_(nodes.size() + 1) {
    for (size_t index = 0; index < nodes.size(); ++index) {
      const Value node = nodes[index];
      if (liveness.leaves_tiles(node)) continue;
      Value last = node;
      while (const std::optional<Value> reader = liveness.next_reader(node, last)) last = *reader;
      last_reader_[index] = std::ranges::lower_bound(nodes, last) - nodes.begin();
      intermediate_bytes_[node.index] = memory.resident_bytes(node);
      live_bytes_[index + 1] += intermediate_bytes_[node.index];
      live_bytes_[last_reader_[index] + 1] -= intermediate_bytes_[node.index];
    }
    std::partial_sum(live_bytes_.begin(), live_bytes_.end(), live_bytes_.begin());
  }

  bool has_room_for_whole_layers() const {
    for (size_t index = 0; index < nodes_.size(); ++index) {
      int64_t bytes = live_bytes_[index] + memory_.resident_bytes(nodes_[index]);
      for (const Value operand : graph_[nodes_[index]].operands) {
        if (!is_intermediate(liveness_.owner(operand))) bytes += memory_.resident_bytes(operand);
      }
      if (bytes > memory_.free_bytes()) return false;
    }
    return true;
  }

  Fusion run(const DrawPlan& draws, bool weighs_spills) {
    layers_.reserve(nodes_.size());
    for (const Value node : nodes_) layers_.push_back(draws.layer(node));
    if (!weighs_spills && find_routes_in_scratchpad()) return {.chains = take_chains(), .spills = false};
    if (!find_routes({{scratchpad, scratchpad}, {scratchpad, arena}, {arena, scratchpad}, {arena, arena}}, true)) {
      return {.spills = true};
    }
    return {.chains = take_chains(), .spills = true};
  }

 private:
  /// What a stage leaves for its own buffers, and the traffic of the intermediates that it moves out or back.
  struct Surroundings {
    int64_t room = 0;
    double cost = 0;
  };

  bool is_intermediate(Value owner) const { return intermediate_bytes_[owner.index] > 0; }

  /// Of a layer's result, if it is an intermediate that is read after the layer `last`.
  int64_t outliving_bytes(int64_t index, int64_t last) const {
    return last_reader_[index] > last ? intermediate_bytes_[nodes_[index].index] : 0;
  }

  Surroundings surroundings(int64_t first, int64_t last, int64_t result_bytes, Crossing crossing) const {
    const int64_t passing = live_bytes_[last + 1] - result_bytes;
    const bool keeps = crossing.after == scratchpad;
    const int64_t earlier = crossing.before == scratchpad ? live_bytes_[first] : (keeps ? passing : 0);
    const int64_t moved = (keeps ? 0 : result_bytes) + (crossing.before == crossing.after ? 0 : passing);
    return {memory_.free_bytes() - earlier - (keeps ? result_bytes : 0), static_cast<double>(moved)};
  }

  ChainSetting setting_of(int64_t last, Crossing crossing) const {
    ChainSetting setting{
        .graph = graph_,
        .liveness = liveness_,
        .alignment = memory_.alignment(),
        .is_resident = [this,
                        crossing](Value owner) { return crossing.before == scratchpad && is_intermediate(owner); },
        .keeps_results = crossing.after == scratchpad};
    if (setting.keeps_results && is_intermediate(nodes_[last])) {
      setting.overwritten = overwritable_operand(graph_, layers_[last], liveness_, setting.is_resident);
    }
    return setting;
  }

  void offer(int64_t first, int64_t last, Crossing crossing, double cost) {
    Route& route = routes_[last + 1][crossing.after];
    cost += routes_[first][crossing.before].cost;
    if (cost < route.cost) route = {cost, first, crossing.before};
  }

  /// Gives whether the layer fits, and loads nothing twice.
  bool offer_layer(int64_t index, Crossing crossing) {
    const Layer& layer = layers_[index];
    const ChainSetting setting = setting_of(index, crossing);
    auto [room, cost] = surroundings(index, index, outliving_bytes(index, index), crossing);
    if (setting.overwritten) room += memory_.resident_bytes(layer.node);

    Residency residency = layer.streamed();
    residency.keeps_result = setting.keeps_results && is_intermediate(layer.node);
    for (size_t operand = 0; operand < layer.operands.size(); ++operand) {
      if (setting.is_resident(liveness_.owner(layer.operands[operand].value)))
        residency.operands[operand] = Supply::resident;
    }
    if (layer.is_gather && residency.operands[0] == Supply::streamed) {
      residency.operands[0] = Supply::indirect;
      cost += static_cast<double>(layer.result->bytes());
    }
    const TilePlan whole = TileModel(layer, residency, memory_.alignment()).plan();
    if (crossing.before == scratchpad) floors_[index] = whole.cost;
    if (room < 0) return false;
    const std::optional<TilePlan> tiles = search_.best(layer, residency, room, never);
    if (!tiles) return false;
    offer(index, index, crossing, cost + tiles->cost);
    return tiles->traffic <= whole.traffic;
  }

  /// Offers each chain with this drive that ends in `last`.
  DriveOutcome offer_chains(const ChainSetting& setting, const Drive& drive, int64_t last, Crossing crossing) {
    Chain chain(setting, drive);
    bool is_cramped = false;
    int64_t result_bytes = 0;
    for (int64_t first = last; first >= 0 && last - first < longest_chain && chain.prepend(layers_[first]); --first) {
      result_bytes += outliving_bytes(first, last);
      const int64_t kept = crossing.after == scratchpad ? result_bytes : 0;
      if (kept > memory_.free_bytes()) break;
      if (chain.least_bytes() + kept > memory_.free_bytes()) return {true, chain.is_finest()};
      if (first < last && routes_[first][crossing.before].cost < never) {
        auto [room, cost] = surroundings(first, last, result_bytes, crossing);
        if (setting.overwritten && *setting.overwritten < nodes_[first] && chain.can_overwrite()) {
          room += memory_.resident_bytes(nodes_[last]);
        }
        if (const std::optional<double> own = chain.cost(room)) offer(first, last, crossing, cost + *own);
        is_cramped = is_cramped || (room > 0 && room < chain.bytes_holding());
      }
      if (is_after_host_[first]) break;
    }
    return {is_cramped, chain.is_finest()};
  }

  /// A chain is only worth pricing if it could hold a layer that does badly alone.
  bool find_routes(const std::vector<Crossing>& crossings, bool may_cut_strips) {
    routes_.assign(nodes_.size() + 1, {});
    routes_[0][scratchpad].cost = routes_[0][arena].cost = 0;
    int64_t last_cramped = -longest_chain;
    int64_t last_reached = 0;
    for (int64_t index = 0; index < std::ssize(nodes_) && index - last_reached < longest_chain; ++index) {
      for (const Crossing crossing : crossings) {
        reach(checkpoint_);
        const bool is_roomy = offer_layer(index, crossing);
        if (!is_roomy && crossing.before == scratchpad && crossing.after == scratchpad) last_cramped = index;
        if (index - last_cramped >= longest_chain) continue;
        const ChainSetting setting = setting_of(index, crossing);
        try_drives(layers_[index], may_cut_strips,
                   [&](const Drive& drive) { return offer_chains(setting, drive, index, crossing); });
      }
      const auto& routes = routes_[index + 1];
      if (std::min(routes[scratchpad].cost, routes[arena].cost) < never) last_reached = index + 1;
    }
    return last_reached == std::ssize(nodes_);
  }

  bool find_routes_in_scratchpad() {
    find_routes({{scratchpad, scratchpad}}, false);
    const double floor = std::accumulate(floors_.begin(), floors_.end(), 0.0);
    return routes_.back()[scratchpad].cost <= floor * good_enough || find_routes({{scratchpad, scratchpad}}, true);
  }

  std::vector<std::vector<Layer>> take_chains() {
    std::vector<std::vector<Layer>> chains;
    Place place = routes_.back()[scratchpad].cost <= routes_.back()[arena].cost ? scratchpad : arena;
    for (int64_t end = std::ssize(nodes_); end > 0;) {
      const Route& route = routes_[end][place];
      if (end - route.start > 1) {
        chains.emplace_back(std::move_iterator(layers_.begin() + route.start),
                            std::move_iterator(layers_.begin() + end));
      }
      end = route.start;
      place = route.from;
    }
    std::ranges::reverse(chains);
    return chains;
  }

  const Graph& graph_;
  const Values& nodes_;
  const std::vector<bool>& is_after_host_;
  const Liveness& liveness_;
  const MemoryPlan& memory_;
  TileSearch& search_;
  const Checkpoint& checkpoint_;
  Ints intermediate_bytes_;     // By value; 0 for one that has a home outside anyway.
  Ints last_reader_;            // By layer.
  std::vector<double> floors_;  // By layer: its cost as one tile.
  Ints live_bytes_;             // By boundary. Boundary n is before layer n.
  std::vector<Layer> layers_;
  std::vector<std::array<Route, 2>> routes_;  // By boundary, then by place.
};

}  // namespace

Fusion choose_fusion(const Graph& graph, const Values& nodes, const std::vector<bool>& is_after_host,
                     const DrawPlan& draws, const Liveness& liveness, const MemoryPlan& memory, TileSearch& search,
                     bool weighs_spills, const Checkpoint& checkpoint) {
  FusionSearch fusion(graph, nodes, is_after_host, liveness, memory, search, checkpoint);
  return fusion.has_room_for_whole_layers() ? Fusion{} : fusion.run(draws, weighs_spills);
}

}  // namespace quantiler::tiling
