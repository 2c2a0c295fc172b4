#pragma once

#include <quantiler/backends/tile_steps.h>
#include <quantiler/ir/program/program.h>

#include <map>

namespace quantiler::sim {

/// An address for each tensor that a program has outside the scratchpad. Only the arena's are reused.
class ExternalLayout {
 public:
  /// The program must outlive it.
  explicit ExternalLayout(const Program& program);

  /// All of a tensor, or of each element of a tuple. Fails on a value that is never in external memory.
  std::vector<tiles::Region> regions(Value value) const;
  /// Of an external memory.
  int64_t bytes(tiles::Memory memory) const;
  std::vector<std::byte> constant_image() const;

 private:
  struct Place {
    tiles::Memory memory = tiles::Memory::host;
    Ints addresses;  // By element of a tuple.
  };

  void place(Value value);
  void place_operands(const Stage& stage, const Step& step);

  const Graph& graph_;
  int64_t alignment_;
  Values owners_;
  std::map<Value, Place> places_;  // By owner.
  std::map<tiles::Memory, int64_t> ends_;
};

}  // namespace quantiler::sim
