#include <quantiler/backends/sim/machine.h>
#include <quantiler/ir/evaluate_internal.h>
#include <quantiler/ir/program/storage.h>

namespace quantiler::sim {

Machine::Machine(const Program& program, std::span<const Tensor> inputs, uint64_t run_index, Narrator* narrator)
    : graph_(program.graph),
      run_index_(run_index),
      narrator_(narrator),
      owners_(storage_owners(graph_)),
      first_tags_(graph_.size()),
      scratchpad_("the scratchpad", program.target.scratchpad().bytes),
      arena_("the arena", arena_end(program)),
      host_results_(graph_.size()) {
  check_inputs(graph_, inputs);
  for (size_t index = 0; index < inputs.size(); ++index) {
    host_results_[graph_.inputs()[index].value.index] = {inputs[index]};
  }
  for (const ArenaSlot& slot : program.schedule.arena) arena_offsets_[owners_[slot.value.index].index] = slot.offset;

  Tag next = 1;
  for (const Value value : graph_.values()) {
    first_tags_[value.index] = next;
    const Type& type = graph_[value].type;
    if (!type.is_tuple() && type.tensor().is_static()) next += static_cast<Tag>(type.tensor().bytes());
  }
  accumulator_tags_ = next;
}

Tag Machine::accumulator_tag(Value value, int64_t element) const {
  return accumulator_tags_ + first_tag(value) + static_cast<Tag>(element);
}

const Tensors& Machine::host_results(Value owner) {
  Tensors& results = host_results_[owner.index];
  if (results.empty() && graph_.op(owner).role() == Role::leaf) {
    results = evaluate_node(graph_, owner, {}, {.run = run_index_});
  }
  return results;
}

Room Machine::external(Value value, const Shape& shape) {
  const Value owner = owners_[value.index];
  const TensorType& type = graph_.type(value);
  const auto room_in = [&](Memory& memory, int64_t address) {
    return Room(memory, address, shape, Box::whole(shape), shape, type.dtype(), first_tag(value));
  };
  if (const auto slot = arena_offsets_.find(owner.index); slot != arena_offsets_.end()) {
    return room_in(arena_, slot->second);
  }
  const Tensors& results = host_results(owner);
  const auto [entry, is_new] = results.empty() ? own_memories_.try_emplace(owner.index, "a result", type.bytes())
                                               : own_memories_.try_emplace(owner.index, results[0]);
  return room_in(entry->second, 0);
}

Tensors Machine::fetch(Value value) {
  const Value owner = owners_[value.index];
  if (const Tensors& results = host_results(owner); !results.empty()) {
    return owner == value ? results : Tensors{results[0].reshaped(graph_.type(value).shape())};
  }
  return in_context([&] { return describe(graph_, value); },
                    [&] {
                      const TensorType& type = graph_.type(value);
                      const Room room = external(value);
                      room.expect_valid(room.held());
                      const std::span<const std::byte> bytes(room.at({}), type.bytes());
                      return Tensors{Tensor::from_bytes(type.dtype(), type.shape(), bytes)};
                    });
}

void Machine::run_on_host(Value node) {
  Tensors operands;
  for (const Value operand : graph_[node].operands) {
    for (Tensor& tensor : fetch(operand)) operands.push_back(std::move(tensor));
  }
  Tensors& results = host_results_[node.index];
  if (narrator_ == nullptr) {
    results = evaluate_node(graph_, node, operands, {.run = run_index_});
    return;
  }
  narrator_->host_call(node);
  for (const TensorType& type : graph_[node].type.elements()) results.emplace_back(type.dtype(), type.shape());
}

}  // namespace quantiler::sim
