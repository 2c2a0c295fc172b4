// A program has TFLite's bits when it is compiled from a quantized .tflite file, which it then keeps for the export.
// `Arithmetic::tflite` makes such a file from any other model.
#pragma once

#include <quantiler/backends/exported.h>
#include <quantiler/ir/files.h>
#include <quantiler/tools/driver/accuracy.h>
#include <quantiler/tools/driver/model.h>

namespace quantiler::driver {

/// Gives the file whose bits the graph has, if there is one. The graph is the model's, quantized and with channels
/// last. For `Arithmetic::tflite` it is written as a file and read back, with its ports and labels as they were.
std::optional<MappedFile> match_with_tflite(Graph& graph, const Model& model, const AccuracyOptions& options);

/// Fails unless the program's graph keeps a file.
Exported export_tflite(const Graph& graph, const std::string& file_name);

}  // namespace quantiler::driver
