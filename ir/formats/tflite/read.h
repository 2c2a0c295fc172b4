#pragma once

#include <quantiler/ir/files.h>
#include <quantiler/ir/graph.h>

namespace quantiler {

struct TfliteOptions {
  /// Variable tensors become state (ir/state.h), as resource variables always do. Otherwise they are constant zeros.
  bool keep_variables = false;
  /// Tensors that replace the file's outputs. Operators that they do not need are not read.
  std::vector<std::string> outputs;
};

/// The first subgraph of a TFLite model. Float ops become source ops with channels last. Quantized ops become integer
/// primitives that give the bits of TFLite's reference kernels. Weights stay in the mapped file.
Graph read_tflite(const std::filesystem::path& path);
/// `name` stands for the file in messages and locations.
Graph read_tflite(const MappedFile& file, const std::string& name, const TfliteOptions& options = {});

}  // namespace quantiler
