#pragma once

#include <quantiler/backends/tile_steps.h>
#include <quantiler/tools/driver/program.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace quantiler::driver {

/// What a program keeps from run to run.
struct StateRegions {
  Tensor initial;  ///< What to put in `current` before the first run.
  tiles::Region current;
  tiles::Region next;  ///< After each run, it is copied to `current`.
};

/// A program as its target runs it, for those who emit code for a machine of their own.
/// Immutable, cheap to copy, and safe to share between threads.
class TileProgram {
 public:
  explicit TileProgram(const Program& program);

  /// The graph that the steps' values are in.
  const Graph& graph() const;
  /// How much of a memory the steps use. Each must start on the alignment that the target states for it.
  int64_t bytes(tiles::Memory memory) const;
  /// What Memory::constants holds.
  std::vector<std::byte> constants() const;

  /// Where to put Program::inputs() before a run, and where Program::outputs() are after it. Each is dense.
  std::vector<tiles::Region> inputs() const;
  std::vector<tiles::Region> outputs() const;
  std::vector<StateRegions> state() const;

  /// Shows the visitor each step of a run. All runs take the same steps.
  void walk(tiles::Visitor& visitor) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace quantiler::driver
