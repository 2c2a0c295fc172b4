// The engine that runs an integer graph at full speed on the host.
#pragma once

#include <quantiler/backends/cpu/isa.h>
#include <quantiler/backends/engine.h>
#include <quantiler/ir/graph.h>

#include <memory>
#include <optional>

namespace quantiler {

struct CpuOptions {
  int threads = 1;         ///< At most this many. Small layers stay on the caller's thread.
  std::optional<Isa> isa;  ///< Empty for best_isa().
};

/// Packs the weights and plans the memory. The engine keeps its own copy of the graph.
/// Fails if the CPU lacks the instruction set that was asked for.
std::unique_ptr<Engine> make_cpu_engine(const Graph& integer_graph, const CpuOptions& options = {});

}  // namespace quantiler
