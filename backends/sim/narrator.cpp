#include <quantiler/backends/sim/narrator.h>
#include <quantiler/backends/sim/stage_runner.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/program/storage.h>

#include <algorithm>

namespace quantiler::sim {

tiles::Region Narrator::region(Value value, const Room& room, const Box& box) const {
  tiles::Region region{
      .value = value, .dtype = program_.graph.type(value).dtype(), .address = room.addresses_of(box).begin};
  for (int axis = 0; axis < box.rank; ++axis) {
    region.origin.push_back(box.axes[axis].begin);
    region.extent.push_back(box.axes[axis].size());
    region.strides.push_back(room.strides()[axis] * room.element_bytes());
  }
  return region;
}

tiles::Region Narrator::external_region(Value value, const Room& room, const Box& box) const {
  const tiles::Region whole = layout_.regions(value).front();
  tiles::Region part = region(value, room, box);
  part.memory = whole.memory;
  part.address += whole.address - room.addresses_of(room.held()).begin;
  return part;
}

void Narrator::begin_stage(int64_t index) const {
  tiles::Stage stage{.index = index};
  for (const Buffer& buffer : program_.schedule.stages[index].buffers) {
    for (int64_t copy = 0; copy < buffer.copies; ++copy) {
      stage.buffers.push_back({buffer.value, room_address(program_, buffer, copy), room_bytes(program_.graph, buffer)});
    }
  }
  visitor_.begin_stage(stage);
}

int64_t Narrator::start_transfer(StepKind kind, Value value, const Room& from, const Room& to, const Box& box) {
  const bool is_load = kind == StepKind::load;
  visitor_.start_transfer({.id = transfers_,
                           .from = is_load ? external_region(value, from, box) : region(value, from, box),
                           .to = is_load ? region(value, to, box) : external_region(value, to, box)});
  return transfers_++;
}

void Narrator::copy(Value value, const Room& from, const Room& to, const Box& box) const {
  visitor_.copy({region(value, from, box), region(value, to, box)});
}

void Narrator::gather(Value node, int axis, const Room& indices, const Room& result, const Box& box) const {
  const Values& operands = program_.graph[node].operands;
  visitor_.gather({.axis = axis,
                   .table = layout_.regions(operands[0]).front(),
                   .indices = region(operands[1], indices, index_box(box, axis, indices.held().rank)),
                   .result = region(node, result, box)});
}

void Narrator::host_call(Value node) const {
  tiles::HostCall call{.node = node, .results = layout_.regions(node)};
  for (const Value operand : program_.graph[node].operands) {
    std::ranges::move(layout_.regions(operand), std::back_inserter(call.operands));
  }
  visitor_.host_call(call);
}

void narrate(const Program& program, const ExternalLayout& layout, tiles::Visitor& visitor) {
  const Graph& graph = program.graph;
  Tensors inputs;
  for (const Port& input : graph.inputs()) {
    inputs.emplace_back(graph.type(input.value).dtype(), graph.type(input.value).shape());
  }
  Narrator narrator(program, layout, visitor);
  Machine machine(program, inputs, 0, &narrator);
  SimulatorCounters counters;
  Timeline timeline(program, counters, nullptr);

  // A schedule has no step for these, as engines supply them like inputs.
  for (const Value value : graph.values()) {
    if (graph.op_as<RunIndex>(value) != nullptr) narrator.host_call(value);
  }
  for (int64_t index = 0; index < std::ssize(program.schedule.stages); ++index) {
    narrator.begin_stage(index);
    in_context([&] { return fmt::format("stage {}", index); },
               [&] { run_stage(program, program.schedule.stages[index], machine, timeline); });
  }
}

}  // namespace quantiler::sim
