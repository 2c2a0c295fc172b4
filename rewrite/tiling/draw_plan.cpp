#include <quantiler/ir/size_limits.h>
#include <quantiler/rewrite/tiling/draw_plan.h>

#include <algorithm>
#include <numeric>

namespace quantiler::tiling {
namespace {

/// The scratch of a draw inside its consumer takes at most this share of the scratchpad, unless one block needs more.
constexpr int64_t scratch_share = 8;

bool is_plain(const AxisAccess& access) {
  return access.stride == 1 && access.offset == 0 && access.window == 1 && access.divisor == 1;
}

/// Keeps the layer to tiles whose every run in the stream starts at a multiple.
void keep_runs_aligned(Layer& layer, const Layer::Operand& operand, const Ints& strides, int64_t multiple) {
  const Shape& shape = operand.type->shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const AxisAccess& access = operand.axes[axis];
    if (access.loop == AxisAccess::whole_axis || shape[axis] == 1) continue;
    // Once an axis is cut, a run starts at every position of those outside it.
    bool can_cut = true;
    for (size_t outer = 0; outer < shape.size(); ++outer) {
      if (shape[outer] > 1 && strides[outer] > strides[axis] && strides[outer] % multiple != 0) can_cut = false;
    }
    int64_t& granule = layer.granules[access.loop];
    const int64_t needed = can_cut ? multiple / std::gcd(multiple, strides[axis]) : layer.extents[access.loop];
    granule = std::max(granule, needed);
  }
}

double cost_alone(TileSearch& search, const Layer& layer, const Residency& residency, int64_t bytes) {
  const std::optional<TilePlan> plan = search.best(layer, residency, bytes, never);
  return plan ? plan->cost : never;
}

}  // namespace

DrawPlan::DrawPlan(const Graph& graph, const Target& target, const std::vector<bool>& is_tiled,
                   std::optional<int64_t> tile_length, TileSearch& search)
    : graph_(graph), target_(target), tile_length_(tile_length), stage_nodes_(graph.values()) {
  const int64_t multiple = target.draws.tile_multiple;
  if (tile_length && (*tile_length < 1 || *tile_length > limits::tensor_bytes)) {
    fail("a draw cannot have tiles of {} elements; the length must be from {} to {}", *tile_length, multiple,
         limits::tensor_bytes);
  }
  if (tile_length && *tile_length % multiple != 0) {
    const int64_t above = round_up(*tile_length, multiple);
    fail("target '{}' cannot draw in tiles of {} elements, which is not a multiple of {}; {}{} would do", target.name,
         *tile_length, multiple, above > multiple ? fmt::format("{} or ", above - multiple) : "", above);
  }
  const auto is_tiled_draw = [&](Value node) { return is_tiled[node.index] && is_stream(graph, node); };
  if (std::ranges::none_of(stage_nodes_, is_tiled_draw)) return;

  const Liveness liveness(graph, is_tiled);
  for (const Value node : graph.values()) {
    // A transpose of a draw is left for its own consumer to take in, as a part of the view.
    if (!is_tiled[node.index] || !liveness.is_needed(node) || draw_view(graph, node)) continue;
    for (size_t operand = 0; operand < graph[node].operands.size(); ++operand) {
      const std::optional<DrawView> view = draw_view(graph, graph.operand(node, operand));
      if (view && is_tiled[view->draw.index]) consider(node, operand, liveness, search);
    }
  }
}

Layer DrawPlan::layer(Value node) const {
  if (is_stream(graph_, node)) return draw_layer(node, tile_length_);
  Layer layer(graph_, node);
  const auto [first, last] = drawn_operands_.equal_range(node);
  for (auto entry = first; entry != last; ++entry) take_in(layer, entry->second);
  return layer;
}

Layer DrawPlan::draw_layer(Value draw, std::optional<int64_t> length) const {
  Layer layer(graph_, draw);
  layer.own_draw = DrawKernel(graph_, draw, target_);
  layer.shape = layer.extents = {layer.result->size()};
  layer.granules = {layer.own_draw->multiple()};
  layer.fixed_length = length;
  return layer;
}

/// Compares the two ways in an empty scratchpad. On a tie the draw goes inside, where it holds no room between stages.
void DrawPlan::consider(Value consumer, size_t operand, const Liveness& liveness, TileSearch& search) {
  const DrawView view = draw_view(graph_, graph_.operand(consumer, operand)).value();
  Values chain = view.path;
  chain.push_back(view.draw);
  const auto has_one_reader = [&](Value value) {
    return liveness.reads_of(liveness.owner(value)) == 1 && !liveness.leaves_tiles(liveness.owner(value));
  };
  if (!std::ranges::all_of(chain, has_one_reader)) return;

  const Layer apart = layer(consumer);
  const Layer::Operand& taken = apart.operands[operand];
  if (apart.is_gather || (target_.draws.tile_multiple > 1 && !std::ranges::all_of(taken.axes, is_plain))) return;
  Layer joined = apart;
  take_in(joined, operand);

  const int64_t alignment = target_.scratchpad().alignment;
  const int64_t capacity = target_.scratchpad().bytes / alignment * alignment;
  const double inside = cost_alone(search, joined, joined.streamed(), capacity);
  if (inside == never) return;

  const int64_t bytes = taken.type->bytes();
  Residency residency = apart.streamed();
  double outside = bytes > target_.external().bytes
                       ? never
                       : static_cast<double>(bytes) + cost_alone(search, apart, residency, capacity);
  residency.operands[operand] = Supply::resident;
  const int64_t room = capacity - round_up(bytes, alignment);
  outside = std::min(outside, cost_alone(search, apart, residency, room));
  const Layer alone = draw_layer(view.draw, tile_length_);
  outside += cost_alone(search, alone, alone.streamed(), capacity) + static_cast<double>(bytes) * cost_per_drawn_byte;
  if (inside > outside) return;

  drawn_operands_.emplace(consumer, operand);
  for (const Value value : chain) stage_nodes_[value.index] = consumer;
}

void DrawPlan::take_in(Layer& layer, size_t operand) const {
  const DrawView view = draw_view(graph_, layer.operands[operand].value).value();
  const DrawKernel kernel(graph_, view.draw, target_);
  keep_runs_aligned(layer, layer.operands[operand], view.strides, kernel.multiple());
  layer.operands[operand].is_drawn = true;

  const int64_t length = inner_length(kernel, view.draw);
  Layer::InnerDraw inner{.operand = operand, .length = length};
  for (const Value state : graph_[view.draw].operands) {
    inner.sources.push_back(layer.operands.size());
    const TensorType& type = graph_.type(state);
    layer.operands.push_back({.value = state, .type = &type, .axes = std::vector<AxisAccess>(type.rank())});
  }
  layer.inner_draws.push_back(std::move(inner));
  layer.inner_scratch_bytes = std::max(layer.inner_scratch_bytes, kernel.scratch_bytes(length));
}

int64_t DrawPlan::inner_length(const DrawKernel& kernel, Value draw) const {
  int64_t length = round_up(graph_.type(draw).size(), kernel.multiple());
  if (tile_length_) return std::min(length, *tile_length_);
  while (length > kernel.multiple() && kernel.scratch_bytes(length) > target_.scratchpad().bytes / scratch_share) {
    length = round_up(length / 2, kernel.multiple());
  }
  return length;
}

}  // namespace quantiler::tiling
