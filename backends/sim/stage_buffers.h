#pragma once

#include <quantiler/backends/sim/machine.h>
#include <quantiler/backends/sim/transfer.h>

#include <deque>

namespace quantiler::sim {

/// What each loop covers for a step inside the first `depth` of them.
void cover(const std::vector<Loop>& loops, const Ints& trip, int64_t depth, std::vector<Span>& covered);

/// What the buffers of a running stage hold, and the transfers to and from them that are in flight.
/// A transfer blocks if its buffer has one copy. With more, loads run ahead and stores drain.
class StageBuffers {
 public:
  StageBuffers(const Program& program, const Stage& stage, Machine& machine, Timeline& timeline);

  Box box(int64_t index, std::span<const Span> covered) const { return box_at(states_[index].rules, covered); }
  /// For a buffer that was never filled, its room with nothing in it.
  const Room& room(int64_t index) const { return states_[index].room; }
  /// Fails unless the buffer holds the elements of `box`.
  void expect_valid(int64_t index, const Box& box) const;

  /// Where the next box would go.
  Room next_room(int64_t index, const Box& box) const;
  /// Makes way for a box that is not empty: takes the next copy once it has drained, or moves the history.
  const Room& fill(int64_t index, const Box& box);
  /// Takes the room to hold a box that is already there.
  void view(int64_t index, const Box& box);

  void load(int64_t index, const Box& box);
  void store(int64_t index, const Box& box);
  /// Issues the loads of later boxes into all the copies that are free.
  void prefetch();
  /// Waits for all stores.
  void drain();

 private:
  /// The loads of a buffer that runs ahead.
  struct Prefetcher {
    Ints trips;  // Of the loops around the load.
    Ints trip;   // Whose box is the next to be issued.
    bool is_done = false;
    std::deque<Transfer> in_flight;
  };

  struct State {
    std::vector<AxisRule> rules;
    Shape shape;  // Of the whole tensor.
    Room room;
    bool is_filled = false;
    int64_t copy = 0;       // That `room` is.
    int64_t next_copy = 0;  // That takes the next box.
    std::optional<Prefetcher> prefetcher;
    std::vector<std::optional<Transfer>> stores;  // In flight, by copy.
  };

  void add_prefetchers();
  Room room_at(int64_t index, const Shape& shape, int64_t copy, const Box& held) const;
  Room take_room(int64_t index, const Box& box);
  void hold(int64_t index, const Room& room);
  void keep_history(int64_t index, const Room& room, const Box& box);
  void wait_for_store(int64_t index, int64_t copy);
  void issue_next_load(int64_t index, Prefetcher& prefetcher);
  Room external(int64_t index) const;
  Transfer start_load(int64_t index, const Room& room, const Box& box);

  const Program& program_;
  const Stage& stage_;
  Machine& machine_;
  Timeline& timeline_;
  std::vector<State> states_;
  Ints hungry_;  // Buffers that have freed a copy since the last prefetch.
  std::vector<Span> covered_;
};

}  // namespace quantiler::sim
