#include <quantiler/analysis/compare.h>
#include <quantiler/backends/reference_engine.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/outputs.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/samples.h>
#include <quantiler/tools/driver/internal/trials.h>

#include <algorithm>
#include <cmath>

namespace quantiler::driver {
namespace {

int64_t affordable_examples(const Graph& graph) {
  constexpr int64_t most_examples = 256;
  constexpr int64_t most_bytes = 256 << 20;
  int64_t bytes = 1;
  for (const auto* ports : {&graph.inputs(), &graph.outputs()}) {
    for (const Port& port : *ports) bytes += graph.type(port.value).bytes();
  }
  return std::clamp<int64_t>(most_bytes / bytes, 1, most_examples);
}

}  // namespace

Trials::Trials(const Graph& graph, Data data, Metric metric, const ProgressCallback& progress)
    : graph_(graph), data_(std::move(data)), metric_(std::move(metric)), progress_(progress) {
  // A metric pairs the rows with labels of its own, so none may be dropped.
  Samples samples(graph, data_, metric_ ? Remainder::refuse : Remainder::regroup, progress);
  Pulse pulse(progress);
  ReferenceEngine reference(graph, pulse.checkpoint());
  const int64_t size = samples.size();
  const int64_t count = std::min(size, affordable_examples(graph));
  for (int64_t index = 0; index < size && (metric_ || std::ssize(examples_) < count); ++index) {
    pulse.report({"evaluating", index, size});
    Example example{static_cast<uint64_t>(index), samples.next()};
    const bool is_chosen = std::ssize(examples_) < count && index >= std::ssize(examples_) * size / count;
    if (!is_chosen && !metric_ && !samples.has_state()) continue;
    example.outputs =
        in_context([&] { return samples.where(); }, [&] { return reference.run(example.inputs, example.run); });
    Tensors shown = samples.keep_state(example.outputs);
    if (metric_) source_outputs_.push_back(std::move(shown));
    if (is_chosen) examples_.push_back(std::move(example));
  }
  if (metric_) source_score_ = checked_score(source_outputs_);
}

double Trials::checked_score(std::span<const Tensors> outputs) const {
  const double score = score_of(metric_, graph_, outputs);
  if (std::isnan(score)) fail("the metric gave NaN, and a search needs numbers that it can compare");
  return score;
}

double Trials::sqnr_db(const Tried& tried, size_t examples, const Sink& sink) const {
  const size_t count = std::min(examples, examples_.size());
  std::vector<ErrorMeter> meters(graph_.outputs().size());
  for (size_t index = 0; index < count; ++index) {
    const Example& example = examples_[index * examples_.size() / count];
    const Tensors got = tried(example.inputs, example.run);
    for (size_t output = 0; output < meters.size(); ++output) {
      const Tensor& wanted = example.outputs[output];
      for (int64_t i = 0; i < wanted.size(); ++i) meters[output].add(wanted.real(i), got[output].real(i));
    }
    if (sink) sink(example, got);
  }
  double worst = HUGE_VAL;
  for (const ErrorMeter& meter : meters) worst = std::min(worst, meter.sqnr_db());
  return worst;
}

double Trials::sqnr_db(const Tried& tried) const { return sqnr_db(tried, examples_.size(), {}); }

double Trials::score(const Tried& tried) const {
  Samples samples(graph_, data_, Remainder::refuse, progress_);
  std::vector<Tensors> outputs;
  while (samples.has_next()) outputs.push_back(copies_of(samples.keep_state(tried(samples.next(), outputs.size()))));
  if (outputs.size() != source_outputs_.size()) {
    fail("{}: had {} samples, and now has {}; a search needs the same data in each pass", data_.impl().name,
         source_outputs_.size(), outputs.size());
  }
  return checked_score(outputs);
}

Trials::Harm Trials::harm(const Tried& tried, size_t examples) const {
  if (!metric_) return {sqnr_db(tried, examples, {})};
  std::vector<Tensors> outputs = source_outputs_;
  KeptState state(graph_);
  const double sqnr = sqnr_db(tried, examples, [&](const Example& example, const Tensors& got) {
    outputs[example.run] = copies_of(state.keep(got));
  });
  const double score = checked_score(outputs);
  // A gain counts too, as it is luck. The first test keeps two infinite scores from giving NaN.
  return {sqnr, score == source_score_ ? 0 : std::abs(score - source_score_)};
}

}  // namespace quantiler::driver
