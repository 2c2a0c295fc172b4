#pragma once

#include <quantiler/analysis/calibration.h>
#include <quantiler/analysis/statistics_file.h>
#include <quantiler/rewrite/apply_rules.h>
#include <quantiler/tools/driver/calibrate.h>

namespace quantiler::driver {

struct Statistics::Impl {
  std::string name;  ///< For messages.
  StoredStatistics stored;
};

/// The graph that is calibrated and quantized. Errors name the model.
Graph prepared_graph(const Model& model, const CalibrateOptions& options, const RuleTrace& trace = {});

/// `graph` is such a one.
GatheredStatistics gather_statistics(const Graph& graph, const Data& data, Histograms histograms,
                                     const CalibrateOptions& options);
/// Fails unless they were gathered on this graph.
const GatheredStatistics& statistics_of(const Graph& graph, const Statistics& statistics);

}  // namespace quantiler::driver
