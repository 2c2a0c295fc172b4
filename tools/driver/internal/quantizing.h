// From a prepared float graph to one with quantize and dequantize, as the accuracy options ask.
#pragma once

#include <quantiler/analysis/statistics_file.h>
#include <quantiler/rewrite/quantize.h>
#include <quantiler/tools/driver/compile.h>

namespace quantiler::driver {

/// Fails on options that make no sense, before any long work.
void check_accuracy(const CompileOptions& options);

struct Quantized {
  Graph graph;
  GatheredStatistics calibration;
  std::optional<PrecisionReport> precision;
};

/// `graph` was prepared from `source`, whose tensors the overrides name. Errors about it start with `name`.
Quantized calibrate_and_quantize(const Graph& graph, const Graph& source, const std::string& name,
                                 const CompileOptions& options);

/// Adds to `choices` the tensors that must be widened to reach the target SQNR or metric.
PrecisionReport widen_to_target(const Graph& graph, const quantiler::Statistics& statistics,
                                const CompileOptions& options, QuantizeOptions& choices);

}  // namespace quantiler::driver
