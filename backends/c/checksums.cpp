#include <quantiler/backends/c/checksums.h>
#include <quantiler/backends/kernels/binding.h>
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/hasher.h>
#include <quantiler/ir/program/boxes.h>
#include <quantiler/ir/program/storage.h>
#include <quantiler/ir/state.h>
#include <quantiler/ir/structural/hash.h>

extern "C" {
#include "runtime/self_test.h"
}

namespace quantiler::c {
namespace {

uint32_t box_checksum(const Tensor& tensor, const Shape& shape, const Box& box) {
  if (box.volume() == 0) return 0;
  const int64_t size = byte_size(tensor.dtype());
  const int64_t row_bytes = size * (box.rank == 0 ? 1 : box.axes[box.rank - 1].size());
  Ints rows(box.rank, 1);
  for (int axis = 0; axis + 1 < box.rank; ++axis) rows[axis] = box.axes[axis].size();
  Ints index(box.rank);
  uint32_t sum = 0;
  do {
    int64_t position = 0;
    for (int axis = 0; axis < box.rank; ++axis) position = position * shape[axis] + box.axes[axis].begin + index[axis];
    sum += qt_checksum(&tensor.bytes()[position * size], static_cast<uint32_t>(position * size),
                       static_cast<uint32_t>(row_bytes));
  } while (advance_index(index, rows));
  return sum;
}

/// Of every box that the step completes. A sum in parts is complete after its last part.
uint32_t step_checksum(const Graph& graph, const Stage& stage, const Step& step, const Tensor& tensor) {
  const Buffer& buffer = stage.buffers[step.buffer];
  const Shape shape = seen_shape(graph, buffer);
  const std::vector<AxisRule> rules = box_rules(graph, stage, step.buffer);
  const bool follows_buffer = step.summed_buffer != absent;
  const auto summed_rules = follows_buffer ? box_rules(graph, stage, step.summed_buffer) : std::vector<AxisRule>();
  const auto binding = step.summed_loops.empty() ? std::nullopt : kernels::binding_of(graph, buffer.value);
  const Shape summed = binding ? binding->summed : Shape();

  std::vector<Span> loops;
  Ints trips;
  for (const Loop& loop : stage.loops) {
    loops.push_back({0, loop.extent});
    if (std::ssize(trips) < step.depth) trips.push_back(loop.trips());
  }
  const auto is_last_part = [&] {
    for (size_t axis = 0; axis < summed.size() && axis < step.summed_loops.size(); ++axis) {
      const int64_t source = step.summed_loops[axis];
      if (source == absent) continue;
      const Span part = follows_buffer ? box_at(summed_rules, loops).axes[source] : loops[source];
      if (part.end != summed[axis] || (follows_buffer && part.size() == 0)) return false;
    }
    return true;
  };
  Ints trip(trips.size());
  uint32_t sum = 0;
  do {
    for (size_t loop = 0; loop < trip.size(); ++loop) loops[loop] = span_of(stage.loops[loop], trip[loop]);
    if (is_last_part()) sum += box_checksum(tensor, shape, box_at(rules, loops));
  } while (advance_index(trip, trips));
  return sum;
}

/// By value.
Tensors all_tensors(const Graph& graph, const Tensors& inputs, uint64_t run, const Checkpoint& checkpoint) {
  Tensors tensors(graph.size());
  for (const Value value : graph.values()) {
    if (const Tensor* constant = graph.constant(value)) tensors[value.index] = *constant;
  }
  evaluate(graph, inputs, {.run = run}, [&](Value value, const Tensor& tensor) {
    reach(checkpoint);
    tensors[value.index] = tensor;
  });
  return tensors;
}

TestVector test_vector(const Program& program, const Interface& interface, const Tensors& tensors) {
  const CheckedLayers layers(program);
  TestVector vector{.checksums = std::vector<uint32_t>(layers.values.size() + interface.outputs.size())};
  for (const Stage& stage : program.schedule.stages) {
    for (const Step& step : stage.steps) {
      if (!computes(step)) continue;
      const uint32_t made = stage.buffers[step.buffer].value.index;
      vector.checksums[layers.numbers.at(made)] += step_checksum(program.graph, stage, step, tensors[made]);
    }
  }
  for (const CPort& input : interface.passed_inputs()) vector.inputs.push_back(tensors[input.value.index]);
  for (const CPort& output : interface.outputs) {
    vector.checksums[layers.values.size() + output.port] = checksum_of(tensors[output.value.index].bytes());
  }
  return vector;
}

}  // namespace

CheckedLayers::CheckedLayers(const Program& program) {
  for (const Stage& stage : program.schedule.stages) {
    for (const Step& step : stage.steps) {
      if (!computes(step)) continue;
      const Value value = stage.buffers[step.buffer].value;
      if (numbers.try_emplace(value.index, values.size()).second) values.push_back(value);
      ++steps;
    }
  }
}

std::vector<TestVector> test_vectors(const Program& program, const Interface& interface, std::vector<Tensors> samples,
                                     const Checkpoint& checkpoint) {
  const Graph& graph = program.graph;
  std::vector<TestVector> vectors;
  Tensors tensors;
  for (size_t run = 0; run < samples.size(); ++run) {
    for (const StatePorts& state : state_ports(graph)) {
      const Value next = graph.outputs()[state.output].value;
      samples[run].at(state.input) = run == 0 ? initial_state(graph, graph.inputs()[state.input]) : tensors[next.index];
    }
    tensors = in_context([&] { return fmt::format("sample {}", run); },
                         [&] { return all_tensors(graph, samples[run], run, checkpoint); });
    vectors.push_back(test_vector(program, interface, tensors));
  }
  return vectors;
}

uint32_t checksum_of(std::span<const std::byte> bytes) {
  return qt_checksum(bytes.data(), 0, static_cast<uint32_t>(bytes.size()));
}

uint32_t fingerprint(const Program& program) {
  Hasher hasher;
  hasher.add(structural_hash(program.graph));
  for (const Value value : CheckedLayers(program).values) hasher.add(value.index);
  return static_cast<uint32_t>(hasher.finish().low);
}

}  // namespace quantiler::c
