#include <quantiler/ir/program/boxes.h>
#include <quantiler/ir/program/storage.h>

#include <algorithm>

namespace quantiler {
namespace {

/// How many rows of a line buffer with `extent` of them are made once its loop has covered [0, positions).
int64_t rows_made(const AxisAccess& access, int64_t positions, int64_t extent) {
  if (positions == 0) return 0;
  const __int128 end = __int128{(positions - 1) / access.divisor} * access.stride + access.offset + access.window;
  return static_cast<int64_t>(std::clamp<__int128>(end, 0, extent));
}

}  // namespace

Box Box::whole(const Shape& shape) {
  Box box{.rank = static_cast<int>(shape.size())};
  for (int axis = 0; axis < box.rank; ++axis) box.axes[axis] = {0, shape[axis]};
  return box;
}

int64_t Box::volume() const {
  int64_t volume = 1;
  for (int axis = 0; axis < rank; ++axis) volume *= axes[axis].size();
  return volume;
}

bool Box::contains(const Box& other) const {
  if (other.volume() == 0) return true;
  for (int axis = 0; axis < rank; ++axis) {
    if (other.axes[axis].begin < axes[axis].begin || other.axes[axis].end > axes[axis].end) return false;
  }
  return rank == other.rank;
}

std::string to_string(const Box& box) {
  std::string text;
  for (int axis = 0; axis < box.rank; ++axis) {
    text += fmt::format("{}{}:{}", axis == 0 ? "" : ", ", box.axes[axis].begin, box.axes[axis].end);
  }
  return "[" + text + "]";
}

Span reach(const AxisAccess& access, Span positions, int64_t extent) {
  if (access.loop == AxisAccess::whole_axis) return {0, extent};
  if (positions.size() == 0) return {};
  // A slice may have any step, and a stored schedule any numbers.
  using Wide = __int128;
  const Wide first = Wide{positions.begin / access.divisor} * access.stride + access.offset;
  const Wide last = Wide{(positions.end - 1) / access.divisor} * access.stride + access.offset;
  const Wide begin = std::max<Wide>(std::min(first, last), 0);
  const Wide end = std::min<Wide>(std::max(first, last) + access.window, extent);
  return begin < end ? Span{static_cast<int64_t>(begin), static_cast<int64_t>(end)} : Span{};
}

Box with_history(const Buffer& buffer, Box box) {
  if (buffer.rolling_axis == absent) return box;
  Span& rows = box.axes[buffer.rolling_axis];
  rows.begin = std::max<int64_t>(0, rows.begin - buffer.history);
  return box;
}

AxisRule::AxisRule(const Graph& graph, const Stage& stage, int64_t buffer, int axis) {
  while (true) {
    const Buffer& current = stage.buffers[buffer];
    const int64_t extent = seen_shape(graph, current)[axis];
    if (current.axes.empty() || current.axes[axis].loop == AxisAccess::whole_axis) {
      fixed_extent_ = extent;
      return;
    }
    hops_.push_back({current.axes[axis], extent, current.rolling_axis == axis});
    const int parent_rank = current.parent == absent ? 0 : static_cast<int>(stage.buffers[current.parent].shape.size());
    axis = current.axes[axis].loop;
    if (axis >= parent_rank) {
      loop_ = axis - parent_rank;
      return;
    }
    buffer = current.parent;
  }
}

Span AxisRule::at(Span positions) const {
  if (loop_ == absent) positions = {0, fixed_extent_};
  for (auto hop = hops_.rbegin(); hop != hops_.rend(); ++hop) {
    const auto made = [&](int64_t covered) { return rows_made(hop->access, covered, hop->extent); };
    positions =
        hop->rolls ? Span{made(positions.begin), made(positions.end)} : reach(hop->access, positions, hop->extent);
  }
  return positions;
}

std::vector<AxisRule> box_rules(const Graph& graph, const Stage& stage, int64_t buffer) {
  const int rank = static_cast<int>(stage.buffers[buffer].shape.size());
  std::vector<AxisRule> rules;
  rules.reserve(rank);
  for (int axis = 0; axis < rank; ++axis) rules.emplace_back(graph, stage, buffer, axis);
  return rules;
}

Box box_at(const std::vector<AxisRule>& rules, std::span<const Span> loops) {
  Box box{.rank = static_cast<int>(rules.size())};
  for (int axis = 0; axis < box.rank; ++axis) {
    const AxisRule& rule = rules[axis];
    box.axes[axis] = rule.at(rule.loop() == absent ? Span{} : loops[rule.loop()]);
  }
  return box;
}

}  // namespace quantiler
