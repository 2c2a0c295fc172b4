#include <quantiler/analysis/compare.h>
#include <quantiler/ir/formats/onnx/widen_halves.h>
#include <quantiler/rewrite/quantization/edges.h>
#include <quantiler/tools/driver/internal/edit_records.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/outputs.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/samples.h>
#include <quantiler/tools/driver/internal/scoreboard.h>
#include <quantiler/tools/driver/internal/seeding.h>
#include <quantiler/tools/driver/internal/sensor_input.h>
#include <quantiler/tools/driver/verify.h>
#include <quantiler/tools/report/histograms.h>

#include <algorithm>
#include <cmath>

namespace quantiler::driver {
namespace {

std::string signature(const std::vector<TensorSpec>& specs) {
  return quoted_list(specs, [](const TensorSpec& spec) {
    return fmt::format("{}: {}{}", spec.name, to_string(spec.dtype), to_string(spec.shape));
  });
}

void check_same(std::string_view ports, const std::string& model, const std::string& program) {
  if (model != program) fail("the model's {} are {}, and the program's are {}", ports, model, program);
}

/// The source with the program's shapes and edits.
Graph matching_source(const Model& given, const Graph& program) {
  const Edits edits = recorded_edits(program);
  const Model model = has_any(recorded_edits(given.graph())) ? given : edited(given, edits);
  const Graph& source = model.impl().graph;
  const std::vector<TensorSpec> inputs = specs_of(program, program.inputs());
  check_same("inputs", quoted_list(source.inputs(), &Port::name), quoted_list(inputs, &TensorSpec::name));
  InputShapes shapes;
  for (const TensorSpec& input : inputs) shapes[input.name] = shape_before_edits(edits, input);
  return with_sensor_input(widen_onnx_halves(runnable_graph(model, shapes)), Preprocessing::written_out);
}

void check_ports(const Graph& graph, const Graph& program) {
  check_same("inputs", signature(specs_of(graph, graph.inputs())), signature(specs_of(program, program.inputs())));
  check_same("outputs", signature(specs_of(graph, graph.outputs())), signature(specs_of(program, program.outputs())));
}

/// The samples carry the candidate's state. The source goes on from its own, so that drift shows as error.
Executor with_own_state(const Graph& source, const KeptState& state, Executor executor) {
  return [&source, &state, inner = std::move(executor)](const Graph& graph, std::span<const Tensor> inputs, Draw draw,
                                                        const Observer& observer) {
    Tensors own(inputs.begin(), inputs.end());
    if (&graph == &source) state.put_into(own);
    inner(graph, own, draw, observer);
  };
}

/// No code stands for NaN, so one in the data would make every figure infinite.
void refuse_nan(const Graph& source, const Tensors& sample) {
  for (size_t input = 0; input < sample.size(); ++input) {
    if (!is_float(sample[input].dtype())) continue;
    for (int64_t i = 0; i < sample[input].size(); ++i) {
      if (!std::isnan(sample[input].real(i))) continue;
      fail("input '{}': element {} is NaN; an error can be measured only on numbers", source.inputs()[input].name, i);
    }
  }
}

std::vector<TensorError> errors_of(const Graph& source, const std::vector<Compared>& tensors) {
  std::vector<TensorError> errors;
  for (const Compared& tensor : tensors) {
    const std::string& written = source[tensor.source].location.place().op;
    const std::string op = written.empty() ? std::string(source.op(tensor.source).name()) : written;
    errors.push_back({tensor.name, op, tensor.error.sqnr_db(), tensor.error.largest(), tensor.added.sqnr_db()});
  }
  return errors;
}

std::vector<std::string> ranking_of(std::vector<TensorError> layers) {
  std::ranges::stable_sort(layers, {}, &TensorError::added_sqnr_db);
  std::vector<std::string> ranking;
  for (const TensorError& layer : layers) {
    if (layer.added_sqnr_db < std::numeric_limits<double>::infinity()) ranking.push_back(layer.name);
  }
  return ranking;
}

VerifyReport verify_program(const Model& model, const Program& program, const VerifyOptions& options) {
  const auto mismatch = [&] { return fmt::format("{} does not match {}", program.impl().name, model.impl().name); };
  RandomOptions random =
      about_file(program.impl().name, [&] { return recorded_options(program.impl().program.graph); });
  random.seed = options.seed.value_or(random.seed);
  const Graph source = in_context(mismatch, [&] { return seeded(matching_source(model, program.graph()), random); });
  const Graph candidate = with_float_edges(program.graph(), source);
  in_context(mismatch, [&] { check_ports(source, candidate); });
  KeptState source_state(source);
  Samples samples(source, options.input, Remainder::refuse, options.progress);
  std::optional<Scoreboard> scoreboard;
  if (options.labels) scoreboard.emplace(*options.labels, program.outputs().at(0));
  if (scoreboard && samples.is_size_known()) scoreboard->expect_samples(samples.size());

  std::optional<report::HistogramRecorder> recorder;
  if (options.histograms) recorder.emplace(source, candidate);

  Pulse pulse(options.progress);
  Comparison comparison(source, candidate,
                        with_own_state(source, source_state, recorder ? recorder->executor() : reference_executor()),
                        pulse.checkpoint());
  // The recorder serves one thread.
  const int64_t batch_size = recorder || samples.has_state() ? 1 : comparison.batch_size();
  std::vector<Tensors> source_runs;  // These two only for a metric.
  std::vector<Tensors> program_runs;
  while (samples.has_next()) {
    pulse.report({"verifying", samples.taken(), samples.expected_size()});
    std::vector<Tensors> batch;
    while (std::ssize(batch) < batch_size && samples.has_next()) {
      batch.push_back(samples.next());
      if (samples.starts_stream()) source_state.reset();
      in_context([&] { return samples.where(); }, [&] { refuse_nan(source, batch.back()); });
    }
    for (const auto& outputs : about_file(model.impl().name, [&] { return comparison.add_all(batch); })) {
      Tensors of_source = source_state.keep(outputs.source);
      Tensors of_program = samples.keep_state(outputs.candidate);
      if (scoreboard) scoreboard->add(of_source[0], of_program[0]);
      if (!options.metric) continue;
      source_runs.push_back(std::move(of_source));
      program_runs.push_back(std::move(of_program));
    }
  }

  VerifyReport report{samples.taken(), errors_of(source, comparison.outputs()), errors_of(source, comparison.layers())};
  report.ranking = ranking_of(report.layers);
  if (scoreboard) report.top1 = scoreboard->top1();
  if (options.metric) {
    report.metric = {score_of(options.metric, source, source_runs), score_of(options.metric, source, program_runs)};
  }
  if (recorder) report.histograms = recorder->histograms();
  return report;
}

}  // namespace

VerifyReport verify(const Model& model, const Program& program, const VerifyOptions& options) {
  return passing_errors_on([&] { return verify_program(model, program, options); });
}

}  // namespace quantiler::driver
