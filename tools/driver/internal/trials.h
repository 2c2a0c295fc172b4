// The data on which a search for precision measures the graphs that it tries.
#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/tools/driver/metric.h>
#include <quantiler/tools/driver/progress.h>

namespace quantiler::driver {

/// Computes all the outputs of a graph that has the float graph's edges, given all its inputs and the run's number.
using Tried = std::function<Tensors(const Tensors& inputs, uint64_t run)>;

class Trials {
 public:
  /// Evaluates the float graph, on every sample if there is a metric, and else on examples.
  /// The graph and the callback must outlive this.
  Trials(const Graph& graph, Data data, Metric metric, const ProgressCallback& progress);

  /// All of them if there is a metric, and else the examples.
  int64_t samples() const { return metric_ ? std::ssize(source_outputs_) : std::ssize(examples_); }
  /// The least SQNR of any output, on at most 256 examples.
  double sqnr_db(const Tried& tried) const;

  double source_score() const { return source_score_; }
  /// The metric on all the data. Fails if it is NaN.
  double score(const Tried& tried) const;

  struct Harm {
    double sqnr_db = 0;
    double score_change = 0;  ///< In either direction, with the float graph's outputs for the other samples.
  };
  /// A cheaper measure, on about this many of the examples.
  Harm harm(const Tried& tried, size_t examples) const;

 private:
  struct Example {
    uint64_t run = 0;
    Tensors inputs;
    Tensors outputs;  ///< Of the float graph.
  };
  using Sink = std::function<void(const Example&, const Tensors& outputs)>;

  double sqnr_db(const Tried& tried, size_t examples, const Sink& sink) const;
  double checked_score(std::span<const Tensors> outputs) const;

  const Graph& graph_;
  Data data_;
  Metric metric_;
  const ProgressCallback& progress_;
  std::vector<Example> examples_;        // Spread evenly over the data, which may be sorted by class.
  std::vector<Tensors> source_outputs_;  // Of each sample, without state. Only for a metric.
  double source_score_ = 0;
};

}  // namespace quantiler::driver
