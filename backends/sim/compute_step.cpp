#include <quantiler/backends/sim/compute_step.h>
#include <quantiler/ir/program/storage.h>

#include <algorithm>
#include <cmath>

namespace quantiler::sim {
namespace {

TileView view_of(const Room& room, const Box& box) {
  TileView view{.data = room.at(corner(box)), .origin = corner(box), .stride = room.strides()};
  for (int axis = 0; axis < box.rank; ++axis) view.extent[axis] = box.axes[axis].size();
  return view;
}

}  // namespace

std::span<const TileView> source_views(const Step& step, const StageBuffers& buffers, std::vector<TileView>& views) {
  views.clear();
  for (const int64_t source : step.sources) views.push_back(view_of(buffers.room(source), buffers.room(source).held()));
  return views;
}

ComputeStep::ComputeStep(const Program& program, const Stage& stage, const Step& step)
    : program_(program),
      step_(step),
      node_(stage.buffers[step.buffer].value),
      kernel_(portable_kernel(program.graph, node_)) {
  const Graph& graph = program.graph;
  const TensorType& result = graph.type(node_);
  std::optional<Footprint> footprint = graph.op(node_).footprint(graph.operands(node_), result);
  if (!kernel_ || !footprint) fail("{} has no tile kernel", describe(graph, node_));
  footprint_ = std::move(*footprint);
  for (const Value operand : graph[node_].operands) operands_.push_back(Box::whole(graph.type(operand).shape()));
  if (step.accumulators != absent) accumulator_bytes_ = accumulator_bytes(graph, node_);

  const double points = static_cast<double>(result.size()) * static_cast<double>(element_count(footprint_.summed));
  const auto macs = static_cast<double>(graph.op(node_).macs(graph.operands(node_), result));
  if (macs > points) work_per_point_ = macs / points;
}

bool ComputeStep::aim(const Box& box, const StageBuffers& buffers, std::span<const Span> covered) {
  box_ = box;
  Box followed;
  if (step_.summed_buffer != absent) {
    followed = buffers.box(step_.summed_buffer, covered);
    covered = followed.axes;
  }
  points_.assign(box.axes.begin(), box.axes.begin() + box.rank);
  for (size_t axis = 0; axis < footprint_.summed.size(); ++axis) {
    const int64_t loop = step_.summed_loops.empty() ? absent : step_.summed_loops[axis];
    if (loop != absent && covered[loop].size() == 0) return false;
    points_.push_back(loop == absent ? Span{0, footprint_.summed[axis]} : covered[loop]);
  }
  return true;
}

int64_t ComputeStep::run(Machine& machine, StageBuffers& buffers) {
  Memory& scratchpad = machine.scratchpad();
  const bool is_split = step_.accumulators != absent;
  const PartialSum part = is_split ? partial_sum(scratchpad) : PartialSum{};
  const Room result = part.is_last ? buffers.fill(step_.buffer, box_) : buffers.next_room(step_.buffer, box_);
  const auto check_operands = [&](bool in_place) {
    for (size_t index = 0; index < step_.sources.size(); ++index) {
      const int64_t source = step_.sources[index];
      if (is_in_place(index, buffers.room(source), result) != in_place) continue;
      in_context([&] { return fmt::format("operand {}", index); },
                 [&] { buffers.expect_valid(source, needed_of(index)); });
    }
  };

  // What the kernel writes is marked before what it reads is checked, so that an overlap of the two shows.
  check_operands(true);
  const int64_t sum_bytes = box_.volume() * accumulator_bytes_;
  const Tag sum_tag = machine.accumulator_tag(node_, flat_start());
  if (is_split && part.is_first) scratchpad.write(step_.accumulators, sum_bytes, sum_tag);
  if (part.is_last) result.mark_written(box_);
  if (is_split) scratchpad.read(step_.accumulators, sum_bytes, sum_tag);
  check_operands(false);
  accumulators_used_ = std::max(accumulators_used_, sum_bytes);

  if (const Narrator* narrator = machine.narrator()) {
    narrate(*narrator, buffers, result, part);
  } else {
    kernel_({.operands = source_views(step_, buffers, views_),
             .result = view_of(result, box_),
             .part = is_split ? &part : nullptr});
  }
  return cycles();
}

void ComputeStep::narrate(const Narrator& narrator, const StageBuffers& buffers, const Room& result,
                          const PartialSum& part) const {
  tiles::Kernel call{.result = narrator.region(node_, result, box_)};
  for (size_t index = 0; index < step_.sources.size(); ++index) {
    const Value operand = program_.graph.operand(node_, index);
    call.operands.push_back(narrator.region(operand, buffers.room(step_.sources[index]), needed_of(index)));
  }
  if (step_.accumulators != absent) {
    const size_t rank = footprint_.summed.size();
    call.part = {.origin = Ints(part.origin.begin(), part.origin.begin() + rank),
                 .extent = Shape(part.extent.begin(), part.extent.begin() + rank),
                 .accumulators = step_.accumulators,
                 .accumulator_bytes = accumulator_bytes_,
                 .is_first = part.is_first,
                 .is_last = part.is_last};
  }
  narrator.visitor().kernel(call);
}

Box ComputeStep::needed_of(size_t operand) const {
  Box needed = operands_[operand];
  for (int axis = 0; axis < needed.rank; ++axis) {
    const AxisAccess& access = footprint_.operands[operand][axis];
    if (access.loop == AxisAccess::whole_axis) continue;
    needed.axes[axis] = reach(access, points_[access.loop], needed.axes[axis].end);
  }
  return needed;
}

/// Whether each element of the tile is written over the only element of the operand that it reads.
bool ComputeStep::is_in_place(size_t operand, const Room& source, const Room& result) const {
  const Box& whole = operands_[operand];
  if (!footprint_.summed.empty() || whole.rank != box_.rank || source.element_bytes() != result.element_bytes()) {
    return false;
  }
  const Shape& shape = program_.graph.type(node_).shape();
  for (int axis = 0; axis < whole.rank; ++axis) {
    const AxisAccess& access = footprint_.operands[operand][axis];
    const bool is_same_index =
        access.loop == axis && access.stride == 1 && access.offset == 0 && access.window == 1 && access.divisor == 1;
    if (whole.axes[axis].end != shape[axis] || !(is_same_index || shape[axis] == 1)) return false;
    if (box_.axes[axis].size() > 1 && source.strides()[axis] != result.strides()[axis]) return false;
  }
  return source.held().contains(box_) && source.at(corner(box_)) == result.at(corner(box_));
}

PartialSum ComputeStep::partial_sum(Memory& scratchpad) const {
  PartialSum part{.accumulators = scratchpad.at(step_.accumulators)};
  for (size_t axis = 0; axis < footprint_.summed.size(); ++axis) {
    const Span& span = points_[box_.rank + axis];
    part.origin[axis] = span.begin;
    part.extent[axis] = span.size();
    part.is_first = part.is_first && span.begin == 0;
    part.is_last = part.is_last && span.end == footprint_.summed[axis];
  }
  return part;
}

int64_t ComputeStep::flat_start() const {
  const Shape& shape = program_.graph.type(node_).shape();
  int64_t index = 0;
  for (int axis = 0; axis < box_.rank; ++axis) index = index * shape[axis] + box_.axes[axis].begin;
  return index;
}

int64_t ComputeStep::cycles() const {
  double work = work_per_point_;
  for (const Span& span : points_) work *= static_cast<double>(span.size());
  const Target& target = program_.target;
  return target.kernel_setup_cycles + ceil_div(std::llround(work), target.macs_per_cycle);
}

}  // namespace quantiler::sim
