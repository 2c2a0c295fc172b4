#include "machine.h"

#include <quantiler/ir/evaluate.h>

#include <algorithm>
#include <numeric>

namespace quantiler::test {
namespace {

constexpr std::byte rubbish{0x5a};

std::span<std::byte> element_of(Tensor& tensor, const Ints& position, const Ints& strides) {
  const int64_t size = byte_size(tensor.dtype());
  const int64_t index = std::inner_product(position.begin(), position.end(), strides.begin(), int64_t{0});
  return tensor.mutable_bytes().subspan(index * size, size);
}

/// Writes each position of the region from the element of `whole` that the strides lead to.
void put_box(Memories& memories, const tiles::Region& region, Tensor whole, const Ints& strides) {
  for (const Ints& position : positions_of(region)) {
    std::ranges::copy(element_of(whole, position, strides), memories.element(region, position).begin());
  }
}

Tensors read_all(Memories& memories, const std::vector<tiles::Region>& regions) {
  Tensors tensors;
  for (const tiles::Region& region : regions) tensors.push_back(memories.read(region));
  return tensors;
}

}  // namespace

Machine::Machine(driver::TileProgram program, int64_t scratchpad_bytes, DmaTiming timing)
    : program_(std::move(program)), timing_(timing) {
  memories_.allocate(tiles::Memory::scratchpad, std::vector(scratchpad_bytes, rubbish));
  memories_.allocate(tiles::Memory::constants, program_.constants());
  for (const tiles::Memory memory : {tiles::Memory::arena, tiles::Memory::host}) {
    memories_.allocate(memory, std::vector(program_.bytes(memory), rubbish));
  }
  for (const driver::StateRegions& state : program_.state()) memories_.write(state.current, state.initial);
}

Tensors Machine::run(const Tensors& inputs) {
  const std::vector<tiles::Region> ports = program_.inputs();
  for (size_t index = 0; index < ports.size(); ++index) memories_.write(ports[index], inputs.at(index));
  program_.walk(*this);
  if (!in_flight_.empty()) fail("a transfer was never waited for");
  ++runs_;
  Tensors outputs = read_all(memories_, program_.outputs());
  for (const driver::StateRegions& state : program_.state()) memories_.write(state.current, memories_.read(state.next));
  return outputs;
}

void Machine::begin_stage(const tiles::Stage& stage) {
  if (!in_flight_.empty()) fail("a transfer outlived its stage");
  buffers_ = stage.buffers;
}

void Machine::expect_in_a_buffer(const tiles::Region& region) const {
  if (region.bytes() == 0) return;
  int64_t end = region.address + byte_size(region.dtype);
  for (size_t axis = 0; axis < region.extent.size(); ++axis) end += (region.extent[axis] - 1) * region.strides[axis];
  const auto holds_it = [&](const tiles::Buffer& it) {
    return it.address <= region.address && end <= it.address + it.bytes;
  };
  if (region.memory != tiles::Memory::scratchpad || std::ranges::none_of(buffers_, holds_it) ||
      end > program_.bytes(tiles::Memory::scratchpad)) {
    fail("the region at {} is in no buffer of its stage", region.address);
  }
}

void Machine::start_transfer(const tiles::Transfer& transfer) {
  expect_in_a_buffer(transfer.to.memory == tiles::Memory::scratchpad ? transfer.to : transfer.from);
  if (transfer.to.memory == tiles::Memory::constants) fail("a transfer writes to the constants");
  if (!in_flight_.emplace(transfer.id, transfer).second) fail("two transfers have one id");
  tally_.traffic_bytes += transfer.from.bytes();
  tally_.spills += transfer.to.memory == tiles::Memory::arena ? 1 : 0;
  if (timing_ == DmaTiming::at_start) memories_.write(transfer.to, memories_.read(transfer.from));
}

void Machine::wait(int64_t transfer_id) {
  const tiles::Transfer& transfer = in_flight_.at(transfer_id);
  if (timing_ == DmaTiming::at_wait) memories_.write(transfer.to, memories_.read(transfer.from));
  in_flight_.erase(transfer_id);
}

// Element by element upwards, which is safe only if overlapping copies go down.
void Machine::copy(const tiles::Copy& step) {
  ++tally_.copies;
  for (const Ints& position : positions_of(step.from)) {
    std::ranges::copy(memories_.element(step.from, position), memories_.element(step.to, position).begin());
  }
}

void Machine::gather(const tiles::Gather& step) {
  ++tally_.tiles;
  ++tally_.gathers;
  tally_.traffic_bytes += step.result.bytes();
  for (const Ints& position : positions_of(step.result)) {
    const auto first = position.begin() + step.axis;
    const auto last = first + std::ssize(step.indices.extent);
    const int64_t row = memories_.integer(step.indices, Ints(first, last));
    Ints source(position.begin(), first);
    source.push_back(row < 0 ? row + step.table.extent[step.axis] : row);
    source.insert(source.end(), last, position.end());
    std::ranges::copy(memories_.element(step.table, source), memories_.element(step.result, position).begin());
  }
}

void Machine::kernel(const tiles::Kernel& step) {
  ++tally_.tiles;
  tally_.sum_parts += step.part ? 1 : 0;
  tally_.kernels_beside_transfers += in_flight_.empty() ? 0 : 1;
  expect_in_a_buffer(step.result);
  for (const tiles::Region& operand : step.operands) expect_in_a_buffer(operand);
  if (program_.graph().op(step.result.value).name() == "qconv") return convolve(program_.graph(), step, memories_);
  evaluate_tile(step);
}

/// Stands in for any other kernel: evaluates the node whole, on operands that are right only inside their regions.
void Machine::evaluate_tile(const tiles::Kernel& step) {
  const Graph& graph = program_.graph();
  Tensors& operands = seen_operands_[step.result.value];
  if (!step.part || step.part->is_first) {
    operands.clear();
    for (const tiles::Region& region : step.operands) {
      const Shape& shape = graph.type(region.value).shape();
      // The op would refuse some fill values, such as a shift of 0.
      const int64_t fill = region.bytes() == 0 ? 0 : memories_.integer(region, region.origin);
      operands.push_back(Tensor::from_integers(region.dtype, shape, Ints(element_count(shape), fill)));
    }
  }
  for (size_t index = 0; index < operands.size(); ++index) {
    const Ints strides = strides_of(operands[index].shape());
    for (const Ints& position : positions_of(step.operands[index])) {
      std::ranges::copy(memories_.element(step.operands[index], position),
                        element_of(operands[index], position, strides).begin());
    }
  }
  if (step.part) scribble(step.part->accumulators, element_count(step.result.extent) * step.part->accumulator_bytes);
  if (step.part && !step.part->is_last) return;
  const Tensor whole = evaluate_node(graph, step.result.value, operands).at(0);
  put_box(memories_, step.result, whole, strides_of(whole.shape()));
}

void Machine::generate(const tiles::Generate& step) {
  ++tally_.tiles;
  ++tally_.generated;
  expect_in_a_buffer(step.result);
  const Tensor whole = evaluate_node(program_.graph(), step.node, read_all(memories_, step.operands)).at(0);
  put_box(memories_, step.result, whole, step.node_strides);
  scribble(step.scratch, step.scratch_bytes);
}

void Machine::host_call(const tiles::HostCall& step) {
  const Tensors results =
      evaluate_node(program_.graph(), step.node, read_all(memories_, step.operands), {.run = runs_});
  for (size_t index = 0; index < results.size(); ++index) memories_.write(step.results.at(index), results[index]);
}

void Machine::scribble(int64_t address, int64_t size) {
  std::ranges::fill(memories_.at(tiles::Memory::scratchpad, address, size), rubbish);
}

}  // namespace quantiler::test
