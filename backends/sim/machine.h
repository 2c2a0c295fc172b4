#pragma once

#include <quantiler/backends/sim/narrator.h>
#include <quantiler/ir/program/program.h>

#include <unordered_map>

namespace quantiler::sim {

/// The memories of one run: the scratchpad, the arena, and the tensors that the host gives or is given.
class Machine {
 public:
  Machine(const Program& program, std::span<const Tensor> inputs, uint64_t run_index, Narrator* narrator = nullptr);

  /// Null in a run that computes.
  Narrator* narrator() const { return narrator_; }
  Memory& scratchpad() { return scratchpad_; }
  Tag first_tag(Value value) const { return first_tags_[owners_[value.index].index]; }
  /// That of the accumulators for the tile of `value` that starts at the flat index `element`.
  Tag accumulator_tag(Value value, int64_t element) const;

  /// All of a tensor, in external memory, seen with a shape of the same size.
  Room external(Value value, const Shape& shape);
  Room external(Value value) { return external(value, graph_.type(value).shape()); }
  /// A value as the host sees it. Fails unless all of it has been computed and stored.
  Tensors fetch(Value value);
  void run_on_host(Value node);

 private:
  const Tensors& host_results(Value owner);

  const Graph& graph_;
  uint64_t run_index_;
  Narrator* narrator_;
  Values owners_;
  std::vector<Tag> first_tags_;
  Tag accumulator_tags_ = 0;
  Memory scratchpad_;
  Memory arena_;
  std::unordered_map<uint32_t, int64_t> arena_offsets_;
  std::unordered_map<uint32_t, Memory> own_memories_;
  std::vector<Tensors> host_results_;
};

}  // namespace quantiler::sim
