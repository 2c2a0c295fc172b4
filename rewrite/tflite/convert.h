#pragma once

#include <quantiler/ir/formats/tflite/file_writer.h>

namespace quantiler::tflite {

/// The int8 TFLite file for a graph with channels last, whose float ops stand between quantize and dequantize.
/// It has the graph's inputs and outputs, and its state as resource variables.
/// Fails on a node that TFLite Micro has no int8 kernels for.
WrittenFile convert(const Graph& graph);

}  // namespace quantiler::tflite
