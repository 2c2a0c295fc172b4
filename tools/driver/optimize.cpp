#include <quantiler/ir/formats/onnx/bind_shapes.h>
#include <quantiler/tools/driver/internal/edit_records.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/quantizing.h>
#include <quantiler/tools/driver/optimize.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

bool is_default(const AccuracyOptions& accuracy) {
  return accuracy.ranges.method == RangeMethod::minmax && accuracy.activations == DType::i8 && accuracy.equalize &&
         accuracy.correct_bias && accuracy.overrides.empty() && !accuracy.integer_inputs && !accuracy.integer_outputs &&
         !accuracy.target_sqnr_db && !accuracy.target_metric;
}

/// What the pass `quantize` shares with a compile.
CompileOptions quantizing_options(const OptimizeOptions& options) {
  const bool quantizes = std::ranges::count(options.passes, "quantize", &Pass::name) > 0;
  if (options.calibration && !quantizes) {
    fail("only the pass 'quantize' reads calibration data (--calibrate); add that pass (--passes quantize)");
  }
  if (!is_default(options.accuracy) && !quantizes) {
    fail("only the pass 'quantize' reads the accuracy options; add that pass (--passes quantize)");
  }
  if (options.accuracy.arithmetic != Arithmetic::native) fail("only compile can use TFLite's arithmetic");
  CompileOptions shared{.calibration = options.calibration, .progress = options.progress, .accuracy = options.accuracy};
  check_accuracy(shared);
  return shared;
}

}  // namespace

Optimized optimize(Model model, const OptimizeOptions& options) {
  const CompileOptions quantizing = quantizing_options(options);
  const std::string name = model.impl().name;
  OptimizeReport report{.before = inspect(model)};
  const auto quantize = [&](const Graph& prepared) {
    // The data is the sensor's bytes, which this graph would take for its floats.
    if (recorded_edits(prepared).sensor) fail("only compile can quantize a model with a sensor input");
    Quantized quantized = calibrate_and_quantize(prepared, prepared, name, quantizing);
    report.precision = std::move(quantized.precision);
    return std::move(quantized.graph);
  };
  Pulse pulse(options.progress);
  const PassContext context{.trace = pulse.around(options.trace), .quantize = quantize};

  Graph graph = std::move(model).take_graph();
  passing_errors_on([&] {
    if (!options.shapes.empty()) graph = about_file(name, [&] { return bind_shapes(graph, options.shapes); });
    for (const Pass& pass : options.passes) {
      pulse.report({pass.name});
      graph = about_file(name, [&] { return run_passes(std::move(graph), {pass}, context); });
    }
  });
  const Model result = Model::from_graph(std::move(graph), name);
  report.after = inspect(result);
  return {result, std::move(report)};
}

}  // namespace quantiler::driver
