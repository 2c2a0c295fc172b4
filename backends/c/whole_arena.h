// An arena that also holds the passed inputs and outputs, in bytes that nothing else uses while they live.
#pragma once

#include <quantiler/backends/c/memory_map.h>

namespace quantiler::c {

struct WholeArena {
  Ints input_offsets;
  Ints output_offsets;
  int64_t bytes = 0;
};

/// The rooms and the spilled tensors stay where they are, so the same code serves both kinds of arena.
WholeArena whole_arena(const Program& program, const Interface& interface, const MemoryMap& memory);

}  // namespace quantiler::c
