#include <quantiler/backends/sim/stage_buffers.h>
#include <quantiler/ir/program/storage.h>

namespace quantiler::sim {

void cover(const std::vector<Loop>& loops, const Ints& trip, int64_t depth, std::vector<Span>& covered) {
  covered.resize(loops.size());
  for (int64_t index = 0; index < std::ssize(loops); ++index) {
    covered[index] = index < depth ? span_of(loops[index], trip[index]) : Span{0, loops[index].extent};
  }
}

StageBuffers::StageBuffers(const Program& program, const Stage& stage, Machine& machine, Timeline& timeline)
    : program_(program), stage_(stage), machine_(machine), timeline_(timeline) {
  states_.reserve(stage.buffers.size());
  for (int64_t index = 0; index < std::ssize(stage.buffers); ++index) {
    const Buffer& buffer = stage.buffers[index];
    const Shape shape = seen_shape(program.graph, buffer);
    const Box held = buffer.is_resident ? Box::whole(shape) : Box{.rank = static_cast<int>(shape.size())};
    states_.push_back({.rules = box_rules(program.graph, stage, index),
                       .shape = shape,
                       .room = room_at(index, shape, 0, held),
                       .is_filled = buffer.is_resident});
    if (buffer.copies > 1) states_.back().stores.resize(buffer.copies);
  }
  add_prefetchers();
}

/// A load can run ahead only if no other step takes a turn at the buffer's copies.
void StageBuffers::add_prefetchers() {
  Ints fillers(states_.size());
  for (const Step& step : stage_.steps) {
    if (step.kind != StepKind::store && step.kind != StepKind::host) ++fillers[step.buffer];
  }
  for (const Step& step : stage_.steps) {
    if (step.kind != StepKind::load || stage_.buffers[step.buffer].copies == 1 || fillers[step.buffer] > 1) continue;
    Prefetcher prefetcher{.trip = Ints(step.depth)};
    for (int64_t loop = 0; loop < step.depth; ++loop) prefetcher.trips.push_back(stage_.loops[loop].trips());
    states_[step.buffer].prefetcher = std::move(prefetcher);
  }
}

Room StageBuffers::room_at(int64_t index, const Shape& shape, int64_t copy, const Box& held) const {
  const Buffer& buffer = stage_.buffers[index];
  return {machine_.scratchpad(),
          room_address(program_, buffer, copy),
          buffer.shape,
          held,
          shape,
          program_.graph.type(buffer.value).dtype(),
          machine_.first_tag(buffer.value)};
}

Room StageBuffers::external(int64_t index) const {
  return machine_.external(stage_.buffers[index].value, states_[index].shape);
}

void StageBuffers::expect_valid(int64_t index, const Box& box) const {
  if (box.volume() == 0) return;
  if (!states_[index].is_filled) fail("it reads buffer {}, which was never written", index);
  states_[index].room.expect_valid(box);
}

Room StageBuffers::next_room(int64_t index, const Box& box) const {
  const Buffer& buffer = stage_.buffers[index];
  const State& state = states_[index];
  return buffer.is_resident ? state.room : room_at(index, state.shape, state.next_copy, with_history(buffer, box));
}

Room StageBuffers::take_room(int64_t index, const Box& box) {
  State& state = states_[index];
  wait_for_store(index, state.next_copy);
  const Room room = next_room(index, box);
  state.next_copy = (state.next_copy + 1) % stage_.buffers[index].copies;
  return room;
}

/// Copies are held in the order in which they were taken.
void StageBuffers::hold(int64_t index, const Room& room) {
  State& state = states_[index];
  if (state.is_filled) state.copy = (state.copy + 1) % stage_.buffers[index].copies;
  state.room = room;
  state.is_filled = true;
}

const Room& StageBuffers::fill(int64_t index, const Box& box) {
  const Room room = take_room(index, box);
  if (stage_.buffers[index].history > 0) keep_history(index, room, box);
  hold(index, room);
  return states_[index].room;
}

void StageBuffers::view(int64_t index, const Box& box) { hold(index, next_room(index, box)); }

void StageBuffers::keep_history(int64_t index, const Room& room, const Box& box) {
  const Buffer& buffer = stage_.buffers[index];
  const Room& old_room = states_[index].room;
  Box kept = room.held();
  kept.axes[buffer.rolling_axis].end = box.axes[buffer.rolling_axis].begin;
  if (kept.volume() == 0 || old_room.at(corner(kept)) == room.at(corner(kept))) return;
  const int64_t bytes = in_context([] { return "its history"; }, [&] { return copy_box(old_room, room, kept); });
  if (const Narrator* narrator = machine_.narrator()) narrator->copy(buffer.value, old_room, room, kept);
  timeline_.run_on_core(StepKind::move, buffer.value, ceil_div(bytes, program_.target.vector.bytes_per_cycle));
}

Transfer StageBuffers::start_load(int64_t index, const Room& room, const Box& box) {
  return {StepKind::load, stage_.buffers[index].value, external(index), room, box, timeline_, machine_.narrator()};
}

void StageBuffers::load(int64_t index, const Box& box) {
  std::optional<Prefetcher>& prefetcher = states_[index].prefetcher;
  if (!prefetcher) return start_load(index, fill(index, box), box).wait(timeline_);
  if (prefetcher->in_flight.empty()) issue_next_load(index, *prefetcher);
  prefetcher->in_flight.front().wait(timeline_);
  hold(index, prefetcher->in_flight.front().destination());
  prefetcher->in_flight.pop_front();
  hungry_.push_back(index);
}

void StageBuffers::issue_next_load(int64_t index, Prefetcher& prefetcher) {
  while (!prefetcher.is_done) {
    cover(stage_.loops, prefetcher.trip, std::ssize(prefetcher.trip), covered_);
    prefetcher.is_done = !advance_index(prefetcher.trip, prefetcher.trips);
    const Box next = box(index, covered_);
    if (next.volume() == 0) continue;
    const Value value = stage_.buffers[index].value;
    in_context([&] { return fmt::format("the load of {} {}", describe(program_.graph, value), to_string(next)); },
               [&] { prefetcher.in_flight.push_back(start_load(index, take_room(index, next), next)); });
    return;
  }
}

void StageBuffers::prefetch() {
  for (const int64_t index : hungry_) {
    std::optional<Prefetcher>& ahead = states_[index].prefetcher;
    const int64_t free_copies = stage_.buffers[index].copies - 1;
    while (ahead && !ahead->is_done && std::ssize(ahead->in_flight) < free_copies) issue_next_load(index, *ahead);
  }
  hungry_.clear();
}

void StageBuffers::store(int64_t index, const Box& box) {
  State& state = states_[index];
  if (!state.is_filled) fail("it reads buffer {}, which was never written", index);
  wait_for_store(index, state.copy);
  const Transfer transfer(StepKind::store, stage_.buffers[index].value, state.room, external(index), box, timeline_,
                          machine_.narrator());
  if (state.stores.empty()) return transfer.wait(timeline_);
  state.stores[state.copy] = transfer;
}

void StageBuffers::wait_for_store(int64_t index, int64_t copy) {
  if (states_[index].stores.empty()) return;
  std::optional<Transfer>& store = states_[index].stores[copy];
  if (store) store->wait(timeline_);
  store.reset();
}

void StageBuffers::drain() {
  for (int64_t index = 0; index < std::ssize(states_); ++index) {
    for (int64_t copy = 0; copy < std::ssize(states_[index].stores); ++copy) wait_for_store(index, copy);
  }
}

}  // namespace quantiler::sim
