// A TFLite file in the metadata of the graph that was compiled from it. Its weights are not stored again: they are
// references to the graph's constants, so the graph must not change afterwards.
#pragma once

#include <quantiler/ir/files.h>
#include <quantiler/ir/graph.h>

namespace quantiler::tflite {

/// Without a file, it removes any that the graph has inherited.
void keep_file(Graph& graph, const std::optional<MappedFile>& file);
/// The bytes that were kept, if any were.
std::optional<std::string> kept_file(const Graph& graph);

}  // namespace quantiler::tflite
