#pragma once

#include <quantiler/rewrite/passes.h>
#include <quantiler/tools/driver/accuracy.h>
#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/inspect.h>
#include <quantiler/tools/driver/progress.h>

#include <optional>

namespace quantiler::driver {

struct OptimizeOptions {
  Passes passes = {clean_up_pass()};
  std::optional<Data> calibration;  ///< For the pass `quantize`.
  InputShapes shapes;               ///< If any is given, all shapes become static. A batch that is left out is then 1.
  RuleTrace trace;
  ProgressCallback progress;
  AccuracyOptions accuracy;  ///< For the pass `quantize`, with native arithmetic.
};

struct OptimizeReport {
  InspectReport before;
  InspectReport after;
  std::optional<PrecisionReport> precision;  ///< Set if there was a target SQNR or metric.
};

struct Optimized {
  Model model;
  OptimizeReport report;
};

/// Move a large model in, and its graph is not copied.
Optimized optimize(Model model, const OptimizeOptions& options = {});

std::string to_json(const OptimizeReport& report);

}  // namespace quantiler::driver
