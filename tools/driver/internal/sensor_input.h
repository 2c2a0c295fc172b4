// Makes a graph take the bytes of the sensor that its edits record. Without one, the graph stays as it is.
#pragma once

#include <quantiler/tools/driver/edits.h>

namespace quantiler::driver {

enum class Preprocessing {
  written_out,  ///< As nodes of its own.
  folded,       ///< Into the weights and the bias, if one convolution or dense layer alone reads the input.
};

/// Shapes must be static.
Graph with_sensor_input(Graph graph, Preprocessing preprocessing);

/// Whether a float model, which needs calibration, takes a sensor's bytes. Their type bounds every tensor, but so
/// loosely that a program without calibration would be useless.
bool is_float_model_with_sensor(const Graph& graph);

/// The shape that the model's own input has, given that of the program's.
Shape shape_before_edits(const Edits& edits, const TensorSpec& input);

}  // namespace quantiler::driver
