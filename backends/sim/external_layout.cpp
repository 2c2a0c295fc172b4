#include <quantiler/backends/sim/external_layout.h>
#include <quantiler/ir/program/storage.h>

#include <algorithm>

namespace quantiler::sim {

ExternalLayout::ExternalLayout(const Program& program)
    : graph_(program.graph),
      alignment_(program.target.external().alignment),
      owners_(storage_owners(graph_)),
      ends_{{tiles::Memory::constants, 0}, {tiles::Memory::arena, arena_end(program)}, {tiles::Memory::host, 0}} {
  for (const ArenaSlot& slot : program.schedule.arena) {
    places_[owners_[slot.value.index]] = {tiles::Memory::arena, {slot.offset}};
  }
  for (const Port& input : graph_.inputs()) place(input.value);
  for (const Port& output : graph_.outputs()) place(output.value);
  for (const Value value : graph_.values()) {
    if (graph_.op(value).role() == Role::leaf && graph_.constant(value) == nullptr) place(value);
  }
  for (const Stage& stage : program.schedule.stages) {
    for (const Step& step : stage.steps) place_operands(stage, step);
  }
}

void ExternalLayout::place_operands(const Stage& stage, const Step& step) {
  if (step.kind == StepKind::load || step.kind == StepKind::store) place(stage.buffers[step.buffer].value);
  if (step.kind == StepKind::gather) place(graph_.operand(stage.buffers[step.buffer].value, 0));
  if (step.kind != StepKind::host) return;
  for (const Value operand : graph_[step.node].operands) place(operand);
  place(step.node);
}

void ExternalLayout::place(Value value) {
  const Value owner = owners_[value.index];
  const tiles::Memory memory = graph_.constant(owner) != nullptr ? tiles::Memory::constants : tiles::Memory::host;
  const auto [entry, is_new] = places_.try_emplace(owner, Place{memory});
  if (!is_new) return;
  int64_t& end = ends_[memory];
  for (const TensorType& type : graph_[owner].type.elements()) {
    entry->second.addresses.push_back(round_up(end, alignment_));
    end = entry->second.addresses.back() + type.bytes();
  }
}

std::vector<tiles::Region> ExternalLayout::regions(Value value) const {
  const auto found = places_.find(owners_[value.index]);
  if (found == places_.end()) fail("{} is never in external memory", describe(graph_, value));
  const Place& place = found->second;
  std::vector<tiles::Region> regions;
  for (const TensorType& type : graph_[value].type.elements()) {
    Ints strides = strides_of(type.shape());
    for (int64_t& stride : strides) stride *= byte_size(type.dtype());
    regions.push_back({.value = value,
                       .dtype = type.dtype(),
                       .memory = place.memory,
                       .address = place.addresses.at(regions.size()),
                       .origin = Ints(type.rank()),
                       .extent = type.shape(),
                       .strides = std::move(strides)});
  }
  return regions;
}

int64_t ExternalLayout::bytes(tiles::Memory memory) const { return ends_.at(memory); }

std::vector<std::byte> ExternalLayout::constant_image() const {
  std::vector<std::byte> image(bytes(tiles::Memory::constants));
  for (const auto& [owner, place] : places_) {
    if (place.memory != tiles::Memory::constants) continue;
    std::ranges::copy(graph_.constant(owner)->bytes(), image.begin() + place.addresses.front());
  }
  return image;
}

}  // namespace quantiler::sim
