#include <quantiler/backends/reference_engine.h>
#include <quantiler/backends/sim/simulator.h>
#include <quantiler/tools/driver/internal/engines.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>

#include <algorithm>
#include <thread>

namespace quantiler::driver {
namespace {

constexpr int most_threads = 1024;

Isa chosen_isa(const std::string& name) {
  if (name.empty()) return best_isa();
  for (const Isa isa : all_isas()) {
    if (name == isa_name(isa) || name == to_string(isa)) return isa;
  }
  fail("unknown instruction set '{}'; this CPU runs {}", name, quoted_list(supported_isas(), isa_name));
}

}  // namespace

EngineKind parse_engine(std::string_view name) {
  if (name == "cpu") return EngineKind::cpu;
  if (name == "sim") return EngineKind::sim;
  if (name == "reference") return EngineKind::reference;
  fail("unknown engine '{}'; cpu, sim and reference would work", name);
}

std::string isa_name(Isa isa) {
  std::string name(to_string(isa));
  std::ranges::replace(name, '_', '-');
  return name;
}

CpuOptions cpu_options(const EngineOptions& options) {
  if (options.threads < 0 || options.threads > most_threads) {
    fail("cannot use {} threads; 1 to {} would work, or 0 for one on each core", options.threads, most_threads);
  }
  const int cores = std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, most_threads);
  return {.threads = options.threads == 0 ? cores : options.threads, .isa = chosen_isa(options.isa)};
}

std::unique_ptr<Engine> make_engine(const Program& program, const EngineOptions& options, Checkpoint checkpoint) {
  const quantiler::Program& compiled = program.impl().program;
  if (options.kind == EngineKind::cpu) return make_cpu_engine(compiled.graph, cpu_options(options));
  if (!options.isa.empty()) fail("only the engine 'cpu' has a choice of instruction set");
  if (options.kind == EngineKind::sim) return make_simulator(compiled, std::move(checkpoint));
  return std::make_unique<ReferenceEngine>(compiled.graph, std::move(checkpoint));
}

}  // namespace quantiler::driver
