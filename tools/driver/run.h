// Running a whole data set, into memory or into a file. A Runner takes one sample at a time.
#pragma once

#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/model.h>
#include <quantiler/tools/driver/progress.h>
#include <quantiler/tools/driver/random.h>
#include <quantiler/tools/driver/runner.h>

#include <optional>

namespace quantiler::driver {

struct RunOptions {
  std::optional<Data> input;    ///< Sample k is run k.
  std::optional<int64_t> runs;  ///< Instead of `input`, for a graph without inputs. 1 if neither is given.
  ProgressCallback progress;
  /// For `sim`: if set, the file that takes a Chrome trace of one run, atomically.
  std::filesystem::path trace;
};

/// Counted by the simulator in one run.
struct Simulated {
  int64_t external_traffic_bytes = 0;
  int64_t scratchpad_peak_bytes = 0;
  int64_t tiles = 0;
  int64_t cycles = 0;          ///< An estimate from the target's rates, in which DMA and kernels overlap.
  int64_t dma_cycles = 0;      ///< Of those, the ones in which a transfer runs,
  int64_t compute_cycles = 0;  ///< and the ones in which a kernel does.
};

struct RunReport {
  std::string engine;
  std::string isa;  ///< Empty unless the engine is `cpu`.
  int64_t runs = 0;
  std::optional<Simulated> simulated;
};

struct RunResult {
  NamedTensors outputs;  ///< Of all runs, concatenated along axis 0. Those of a lone run keep their shape.
  RunReport report;
};

RunResult run(const Program& program, const RunOptions& options, const EngineOptions& engine = {});
/// A model is evaluated as written. Symbolic extents that `shapes` leaves open come from the data.
RunResult run(const Model& model, const RunOptions& options, const InputShapes& shapes = {},
              const RandomOptions& random = {});

/// These write the outputs to an .npz file instead, atomically, and so need no memory for them.
RunReport run(const Program& program, const std::filesystem::path& output, const RunOptions& options,
              const EngineOptions& engine = {});
RunReport run(const Model& model, const std::filesystem::path& output, const RunOptions& options,
              const InputShapes& shapes = {}, const RandomOptions& random = {});

std::string to_json(const RunReport& report);

}  // namespace quantiler::driver
