// The outputs of many runs, gathered in memory.
#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/tools/driver/metric.h>

namespace quantiler::driver {

/// Copies that outlast the next run of the engine that gave them.
Tensors copies_of(const Tensors& outputs);

/// Each run has a tensor for each of the graph's outputs that is no state. A lone run keeps its shapes, and
/// the scalars of several make a vector.
NamedTensors concatenated(const Graph& graph, std::span<const Tensors> runs);

/// Calls the metric on those, with codes turned into what they stand for.
double score_of(const Metric& metric, const Graph& graph, std::span<const Tensors> runs);

}  // namespace quantiler::driver
