#pragma once

#include <quantiler/tools/driver/data.h>

namespace quantiler::driver {

/// A measure of your own, where higher is better. It is called on the caller's thread with the outputs of all samples,
/// in the data's order and concatenated along axis 0. Codes come as the f32 values that they stand for.
using Metric = std::function<double(const NamedTensors& outputs)>;

/// One measure, taken of both.
struct Scores {
  double source = 0;
  double program = 0;
};

}  // namespace quantiler::driver
