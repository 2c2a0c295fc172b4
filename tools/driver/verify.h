#pragma once

#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/histogram.h>
#include <quantiler/tools/driver/metric.h>
#include <quantiler/tools/driver/model.h>
#include <quantiler/tools/driver/program.h>
#include <quantiler/tools/driver/progress.h>

#include <optional>

namespace quantiler::driver {

struct VerifyOptions {
  std::optional<Data> input;   ///< Needed unless the model has no inputs.
  std::optional<Data> labels;  ///< A class number for each row of the first output: the one array, or "labels".
  ProgressCallback progress;
  std::optional<uint64_t> seed;  ///< For the model, in place of the program's.
  bool histograms = false;       ///< Fills in those of the report, which takes time.
  Metric metric;
};

/// How far a tensor of the program is from the source's, in real units, over all samples.
struct TensorError {
  std::string name;
  std::string op;      ///< The source's op.
  double sqnr_db = 0;  ///< Signal to error. Infinite if there is no error.
  double max_error = 0;
  /// Of a layer alone: signal to the error that it adds to the program's own values of the layers before it.
  double added_sqnr_db = 0;
};

struct VerifyReport {
  int64_t samples = 0;
  std::vector<TensorError> outputs;
  std::vector<TensorError> layers;  ///< The source's tensors that the program still computes, in the source's order.
  std::optional<Scores> top1;       ///< The share of rows whose largest score is at the labelled class.
  std::optional<Scores> metric;
  std::vector<std::string> ranking;  ///< The layers that add any error, the one that adds most first.
  std::vector<ValueHistogram> histograms;
};

/// Evaluates both on the same samples, and the model with the program's random options. Fails if their inputs or
/// outputs differ in name, type or shape.
VerifyReport verify(const Model& model, const Program& program, const VerifyOptions& options);

std::string to_json(const VerifyReport& report);

}  // namespace quantiler::driver
