#include <quantiler/ir/files.h>
#include <quantiler/rewrite/quantization/overrides.h>
#include <quantiler/rewrite/tflite/constraints.h>
#include <quantiler/tools/driver/internal/calibrating.h>
#include <quantiler/tools/driver/internal/contents.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/quantizing.h>

#include <cmath>

namespace quantiler::driver {
namespace {

bool has_target(const AccuracyOptions& accuracy) { return accuracy.target_sqnr_db || accuracy.target_metric; }

void check_ranges(const CompileOptions& options) {
  const RangeOptions& ranges = options.accuracy.ranges;
  if (std::isnan(ranges.percentile) || ranges.percentile <= 50 || ranges.percentile > 100) {
    fail("the percentile must be above 50 and at most 100, such as 99.99, not {}", ranges.percentile);
  }
  if (ranges.method != RangeMethod::percentile && ranges.percentile != RangeOptions().percentile) {
    fail("a percentile needs the range method 'percentile' (--calibration-method percentile)");
  }
  if (ranges.method != RangeMethod::minmax && !options.calibration && !options.statistics) {
    fail("the range method '{}' needs calibration data (--calibrate) or statistics (--statistics)",
         to_string(ranges.method));
  }
}

void check_widths(const AccuracyOptions& accuracy) {
  if (accuracy.activations != DType::i8 && accuracy.activations != DType::i16) {
    fail("activations are i8 or i16, not {}", to_string(accuracy.activations));
  }
  for (const std::optional<DType>& edge : {accuracy.integer_inputs, accuracy.integer_outputs}) {
    if (edge && edge != DType::i8 && edge != DType::u8 && edge != DType::i16) {
      fail("integer inputs and outputs are i8, u8 or i16, not {}", to_string(*edge));
    }
  }
  const bool has_16_bits = accuracy.activations == DType::i16 || accuracy.integer_inputs == DType::i16 ||
                           accuracy.integer_outputs == DType::i16 || has_target(accuracy);
  if (accuracy.arithmetic == Arithmetic::tflite && has_16_bits) {
    fail(
        "TFLite's arithmetic (--arithmetic tflite) has 8 bits everywhere; leave out int16 and any target SQNR or "
        "metric");
  }
}

void check_target(const CompileOptions& options) {
  const AccuracyOptions& accuracy = options.accuracy;
  const std::optional<MetricTarget>& metric = accuracy.target_metric;
  if (accuracy.target_sqnr_db && metric) fail("there is both a target SQNR and a target metric; choose one");
  if (!std::isfinite(accuracy.target_sqnr_db.value_or(0))) fail("the target SQNR must be a finite number of decibels");
  if (metric && !metric->metric) fail("the target metric has no function to measure with");
  if (metric && !std::isfinite(metric->value)) fail("the target of the metric must be finite, not {}", metric->value);

  const bool measures_on_calibration = accuracy.target_sqnr_db || (metric && !metric->data);
  if (measures_on_calibration && !options.calibration) {
    fail("a target {} needs samples to measure on; give calibration data (--calibrate)", metric ? "metric" : "SQNR");
  }
  if (!measures_on_calibration && options.calibration && options.statistics) {
    fail(
        "give either calibration data (--calibrate) or statistics (--statistics); to use both, gather the statistics "
        "of the data and merge them (`quantiler calibrate`)");
  }
}

std::vector<Override> load_overrides(const std::string& path_or_text) {
  if (is_json_text(path_or_text)) return parse_overrides(path_or_text, "the overrides");
  return parse_overrides(read_file(path_or_text).text(), path_or_text);
}

QuantizeOptions quantize_options(const Graph& graph, const Graph& source, const AccuracyOptions& accuracy) {
  QuantizeOptions choices{.activations = accuracy.activations,
                          .correct_bias = accuracy.correct_bias,
                          .equalize = accuracy.equalize,
                          .ranges = accuracy.ranges,
                          .integer_inputs = accuracy.integer_inputs,
                          .integer_outputs = accuracy.integer_outputs};
  if (!accuracy.overrides.empty()) resolve_overrides(load_overrides(accuracy.overrides), source, graph, choices);
  if (accuracy.arithmetic == Arithmetic::tflite) tflite::constrain(graph, choices);
  return choices;
}

GatheredStatistics calibration_of(const Graph& graph, const CompileOptions& options) {
  if (options.statistics) return statistics_of(graph, *options.statistics);
  if (!options.calibration) return {};
  const bool needs_histograms = options.accuracy.ranges.method != RangeMethod::minmax || options.histograms;
  return gather_statistics(graph, *options.calibration, needs_histograms ? Histograms::kept : Histograms::none,
                           {.progress = options.progress});
}

}  // namespace

Arithmetic parse_arithmetic(std::string_view name) {
  if (name == "tflite") return Arithmetic::tflite;
  if (name != "native") fail("unknown arithmetic '{}'; native or tflite would work", name);
  return Arithmetic::native;
}

void check_accuracy(const CompileOptions& options) {
  check_ranges(options);
  check_widths(options.accuracy);
  check_target(options);
}

Quantized calibrate_and_quantize(const Graph& graph, const Graph& source, const std::string& name,
                                 const CompileOptions& options) {
  QuantizeOptions choices = quantize_options(graph, source, options.accuracy);
  Quantized result{.calibration = calibration_of(graph, options)};
  about_file(name, [&] {
    const quantiler::Statistics& statistics = result.calibration.tensors;
    if (has_target(options.accuracy)) result.precision = widen_to_target(graph, statistics, options, choices);
    Pulse pulse(options.progress);
    pulse.report({"quantizing"});
    choices.checkpoint = pulse.checkpoint();
    result.graph = quantize_graph(graph, statistics, choices);
  });
  return result;
}

}  // namespace quantiler::driver
