#pragma once

#include <quantiler/backends/cpu/engine.h>
#include <quantiler/ir/checkpoint.h>
#include <quantiler/tools/driver/runner.h>

namespace quantiler::driver {

/// As options and reports spell it.
std::string isa_name(Isa isa);

/// With the defaults filled in. Fails on an unknown instruction set or an impossible number of threads.
CpuOptions cpu_options(const EngineOptions& options);

/// The program must outlive the engine. A run on `cpu` is too short to need the checkpoint.
std::unique_ptr<Engine> make_engine(const Program& program, const EngineOptions& options, Checkpoint checkpoint = {});

}  // namespace quantiler::driver
