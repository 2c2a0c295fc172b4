#pragma once

#include <quantiler/ir/graph.h>

namespace quantiler::onnx {

/// The graph without what it recalls of its source's ops, opsets, functions and producer, all of which the writer would
/// restore. It is then written in the default opset and the standard domain. Doc strings and metadata_props stay.
/// A state becomes an ordinary input and output.
Graph without_source_dialect(const Graph& graph);

}  // namespace quantiler::onnx
