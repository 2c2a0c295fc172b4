// Mixed precision: ranks the tensors, and checks what the search finds by running the real integer program.
#include <quantiler/analysis/output_channels.h>
#include <quantiler/backends/reference_engine.h>
#include <quantiler/rewrite/channels_last.h>
#include <quantiler/rewrite/integer/to_integer.h>
#include <quantiler/rewrite/quantization/edges.h>
#include <quantiler/rewrite/quantization/mixed_precision.h>
#include <quantiler/tools/driver/internal/engines.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/quantizing.h>
#include <quantiler/tools/driver/internal/trials.h>

#include <algorithm>
#include <cmath>

namespace quantiler::driver {
namespace {

// Roughly what one float run costs, in elements written.
double work_of(const Graph& graph) {
  constexpr double products_per_element = 32;
  double work = 1;
  for (const Value value : graph.values()) {
    if (graph[value].type.is_tuple()) continue;
    const auto size = static_cast<double>(graph.type(value).size());
    work += size;
    if (const auto channels = output_channels(graph, value); channels && channels->count > 0) {
      const auto weights = static_cast<double>(element_count(channels->weight_shape));
      work += size * weights / static_cast<double>(channels->count) / products_per_element;
    }
  }
  return work;
}

// Ranking runs the float graph once for each tensor and example, so a large model gets fewer examples for it.
size_t ranking_examples(const Graph& graph, size_t tensors) {
  constexpr double ranking_work = 2e9;
  return std::max<size_t>(static_cast<size_t>(ranking_work / work_of(graph) / static_cast<double>(tensors + 1)), 2);
}

std::string tensor_name(const Graph& graph, Value value) {
  const auto input = std::ranges::find(graph.inputs(), value, &Port::value);
  if (input != graph.inputs().end()) return input->name;
  return graph[value].label.name.empty() ? describe(graph, value) : graph[value].label.name;
}

class PrecisionSearch {
 public:
  PrecisionSearch(const Graph& graph, const quantiler::Statistics& statistics, const QuantizeOptions& choices,
                  const Trials& trials, const ProgressCallback& progress)
      : graph_(graph), statistics_(statistics), choices_(choices), trials_(trials), pulse_(progress) {}

  QuantizeOptions choices_with(const std::vector<Widening>& widened) const {
    return widened.empty() ? choices_ : with_widenings(choices_, graph_, plan_, widened);
  }

  Tried program_with(const std::vector<Widening>& widened) {
    const RuleTrace trace = pulse_.around({});
    const Graph integer = to_integer(to_channels_last(quantized_with(widened), trace), trace).graph;
    const std::shared_ptr<Engine> engine = make_cpu_engine(with_float_edges(integer, graph_), cpu_options({}));
    return [this, engine](const Tensors& inputs, uint64_t run) {
      reach(pulse_.checkpoint());
      return engine->run(inputs, run);
    };
  }

  Precision for_metric(double target) {
    return search_precision(ranked(), target,
                            [&](const std::vector<Widening>& some) { return trials_.score(program_with(some)); });
  }

  Precision for_sqnr(double target_db) {
    constexpr int most_searches = 4;
    const std::vector<Widening> candidates = ranked();
    // Floats that are rounded as the codes would be run far faster than 16-bit kernels, and differ little.
    const auto estimate = [&](const std::vector<Widening>& some) {
      return trials_.sqnr_db(evaluated(with_float_edges(quantized_with(some), graph_)));
    };
    Precision found{.score = -HUGE_VAL};
    double goal_db = target_db;
    for (int search = 1; search <= most_searches && found.score < target_db; ++search) {
      const Precision estimated = search_precision(candidates, goal_db, estimate);
      const double sqnr_db = trials_.sqnr_db(program_with(estimated.widened));
      if (sqnr_db > found.score) found = {estimated.widened, sqnr_db};
      if (estimated.score < goal_db) break;
      // The next search makes up for the shortfall, and the last one takes all that helps.
      goal_db = search + 1 < most_searches ? estimated.score + (target_db - sqnr_db) : HUGE_VAL;
    }
    return found;
  }

 private:
  QuantizeOptions watched(QuantizeOptions choices) {
    choices.checkpoint = pulse_.checkpoint();
    return choices;
  }

  Graph quantized_with(const std::vector<Widening>& widened) {
    pulse_.report({"searching", tries_++});
    return quantize_graph(graph_, statistics_, watched(choices_with(widened)));
  }

  Tried evaluated(Graph rounded) {
    return [this, graph = std::move(rounded)](const Tensors& inputs, uint64_t run) {
      return ReferenceEngine(graph, pulse_.checkpoint()).run(inputs, run);
    };
  }

  /// The most harmful first: by how far each alone moves the metric, and then by the SQNR that it leaves.
  std::vector<Widening> ranked() {
    plan_ = plan_quantization(graph_, statistics_, watched(choices_));
    std::vector<Widening> candidates = possible_widenings(graph_, plan_, choices_);
    const size_t examples = ranking_examples(graph_, candidates.size());
    for (int64_t done = 0; Widening & candidate : candidates) {
      pulse_.report({"ranking", done++, std::ssize(candidates)});
      const Trials::Harm harm = trials_.harm(evaluated(rounded_alone(graph_, plan_, candidate)), examples);
      candidate.alone_db = harm.sqnr_db;
      candidate.score_change = harm.score_change;
    }
    std::ranges::stable_sort(candidates, {},
                             [](const Widening& each) { return std::pair(-each.score_change, each.alone_db); });
    return candidates;
  }

  const Graph& graph_;
  const quantiler::Statistics& statistics_;
  const QuantizeOptions& choices_;
  const Trials& trials_;
  Pulse pulse_;
  QuantizationPlan plan_;
  int64_t tries_ = 0;
};

}  // namespace

PrecisionReport widen_to_target(const Graph& graph, const quantiler::Statistics& statistics,
                                const CompileOptions& options, QuantizeOptions& choices) {
  const std::optional<MetricTarget>& metric = options.accuracy.target_metric;
  const std::optional<Data>& data = metric && metric->data ? metric->data : options.calibration;
  const Trials trials(graph, data.value(), metric ? metric->metric : Metric(), options.progress);
  PrecisionSearch search(graph, statistics, choices, trials, options.progress);

  PrecisionReport report{.target_sqnr_db = options.accuracy.target_sqnr_db, .samples = trials.samples()};
  {
    const Tried initial = search.program_with({});
    report.initial_sqnr_db = report.sqnr_db = trials.sqnr_db(initial);
    if (metric) {
      const double score = trials.score(initial);
      report.metric = {.target = metric->value, .source = trials.source_score(), .initial = score, .program = score};
    }
  }
  if (report.is_met()) return report;

  const Precision found = metric ? search.for_metric(metric->value) : search.for_sqnr(report.target_sqnr_db.value());
  double& score = report.metric ? report.metric->program : report.sqnr_db;
  if (found.score <= score) return report;
  score = found.score;
  if (metric) report.sqnr_db = trials.sqnr_db(search.program_with(found.widened));
  for (const Widening& widening : found.widened) {
    report.widened.push_back({tensor_name(graph, widening.value), widening.is_weights, widening.alone_db});
  }
  choices = search.choices_with(found.widened);
  return report;
}

}  // namespace quantiler::driver
