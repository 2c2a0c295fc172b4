// The choices that decide how close a program comes to its float model. docs/accuracy.md explains them.
#pragma once

#include <quantiler/analysis/range_method.h>
#include <quantiler/ir/dtype.h>
#include <quantiler/tools/driver/metric.h>

#include <optional>
#include <string>
#include <vector>

namespace quantiler::driver {

/// With `tflite` the program computes what TFLite Micro does, and can be exported as a .tflite file.
enum class Arithmetic { native, tflite };

/// Fails on any other name, and lists these.
Arithmetic parse_arithmetic(std::string_view name);

struct MetricTarget {
  Metric metric;
  double value = 0;          ///< The least that will do.
  std::optional<Data> data;  ///< What the metric is measured on, whole. The default is the calibration data.
};

struct AccuracyOptions {
  RangeOptions ranges;
  DType activations = DType::i8;  ///< i8 or i16.
  bool equalize = true;
  bool correct_bias = true;
  std::string overrides;                      ///< The path of a JSON file, JSON text, or empty.
  std::optional<DType> integer_inputs;        ///< i8, u8 or i16: the program takes such codes for each float input.
  std::optional<DType> integer_outputs;       ///< Likewise.
  std::optional<double> target_sqnr_db;       ///< Widen tensors until each output reaches this on the calibration data.
  std::optional<MetricTarget> target_metric;  ///< Or until a metric of your own reaches a value.
  Arithmetic arithmetic = Arithmetic::native;
};

struct WidenedTensor {
  std::string name;
  bool is_weights = false;  ///< Whether it is the weights of the layer that computes `name`.
  double alone_db = 0;      ///< The SQNR of the outputs when only this tensor has 8 bits.
};

struct MetricSearch {
  double target = 0;
  double source = 0;   ///< Of the model.
  double initial = 0;  ///< Of the program before anything was widened.
  double program = 0;
};

/// Each SQNR is that of the worst output, from running the integer program. If the program misses its target, it is the
/// best that was tried.
struct PrecisionReport {
  std::optional<double> target_sqnr_db;  ///< Either this or `metric` is set.
  std::optional<MetricSearch> metric;
  double initial_sqnr_db = 0;
  double sqnr_db = 0;
  int64_t samples = 0;
  std::vector<WidenedTensor> widened;

  bool is_met() const { return metric ? metric->program >= metric->target : sqnr_db >= target_sqnr_db; }
};

}  // namespace quantiler::driver
