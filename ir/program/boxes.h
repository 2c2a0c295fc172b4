// Which part of a tensor a buffer holds at a point of its stage's loops.
#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/ir/program/schedule.h>
#include <quantiler/ir/size_limits.h>

#include <array>
#include <span>

namespace quantiler {

/// The positions [begin, end).
struct Span {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

struct Box {
  int rank = 0;
  std::array<Span, limits::rank> axes{};

  static Box whole(const Shape& shape);
  int64_t volume() const;
  bool contains(const Box& other) const;
};

/// "[0:1, 8:16]"
std::string to_string(const Box& box);

/// The positions that a loop covers on one of its trips.
inline Span span_of(const Loop& loop, int64_t trip) {
  return {trip * loop.tile, std::min(loop.extent, (trip + 1) * loop.tile)};
}

/// What `positions` of the access's loop read of an axis with `extent` positions. Padding is left out.
Span reach(const AxisAccess& access, Span positions, int64_t extent);

/// What the room holds once `box`, which is not empty, is written: the box, and before it a line buffer's history.
Box with_history(const Buffer& buffer, Box box);

/// One axis of a buffer's box, followed through the buffer's parents to the loop that moves it.
class AxisRule {
 public:
  AxisRule(const Graph& graph, const Stage& stage, int64_t buffer, int axis);

  /// `absent` if the axis does not move.
  int64_t loop() const { return loop_; }
  /// Where the axis is when that loop covers `positions`, which an axis that does not move ignores.
  Span at(Span positions) const;

 private:
  struct Hop {
    AxisAccess access;
    int64_t extent = 0;
    bool rolls = false;
  };

  int64_t loop_ = absent;
  int64_t fixed_extent_ = 0;
  std::vector<Hop> hops_;  // From the buffer to the loop.
};

std::vector<AxisRule> box_rules(const Graph& graph, const Stage& stage, int64_t buffer);
/// `loops` has what each loop of the stage covers.
Box box_at(const std::vector<AxisRule>& rules, std::span<const Span> loops);

}  // namespace quantiler
