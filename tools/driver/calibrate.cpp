#include <quantiler/backends/reference_engine.h>
#include <quantiler/rewrite/passes.h>
#include <quantiler/rewrite/prepare/prepare.h>
#include <quantiler/rewrite/random/expand_draws.h>
#include <quantiler/tools/driver/internal/calibrating.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/samples.h>
#include <quantiler/tools/driver/internal/seeding.h>
#include <quantiler/tools/driver/internal/sensor_input.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

/// Enough for every thread, and of small samples so many that threads seldom wait for each other.
int64_t samples_per_round(const Graph& graph) {
  constexpr int64_t round_bytes = 2 << 20;
  int64_t bytes = 1;
  for (const Port& input : graph.inputs()) bytes += graph.type(input.value).bytes();
  const auto threads = static_cast<int64_t>(Calibrator::threads());
  return threads * std::clamp<int64_t>(round_bytes / bytes, 1, 16);
}

Statistics statistics_named(std::string name, StoredStatistics stored) {
  return Statistics(std::make_shared<const Statistics::Impl>(Statistics::Impl{std::move(name), std::move(stored)}));
}

Statistics statistics_in(const MappedFile& file, std::string name) {
  StoredStatistics stored = in_context([&] { return name; }, [&] { return read_statistics(file); });
  return statistics_named(std::move(name), std::move(stored));
}

}  // namespace

Graph prepared_graph(const Model& model, const CalibrateOptions& options, const RuleTrace& trace) {
  Pulse pulse(options.progress);
  pulse.report({"simplifying"});
  const RuleTrace watched = pulse.around(trace);
  return about_file(model.impl().name, [&] {
    Graph drawing = seeded(runnable_graph(model, options.shapes), options.random);
    Graph clean = clean_up_pass().run(std::move(drawing), {.trace = watched});
    clean = with_sensor_input(std::move(clean), Preprocessing::folded);
    if (options.arithmetic == Arithmetic::tflite) clean = unroll_without_formats(std::move(clean));
    return prepare_for_quantization(expand_draws(std::move(clean)), watched);
  });
}

GatheredStatistics gather_statistics(const Graph& graph, const Data& data, Histograms histograms,
                                     const CalibrateOptions& options) {
  Samples samples(graph, data, Remainder::regroup, options.progress);
  Pulse pulse(options.progress);
  Calibrator calibrator(graph, histograms, options.first_sample, pulse.checkpoint());
  ReferenceEngine reference(graph, pulse.checkpoint());
  const int64_t per_round = samples_per_round(graph);
  while (samples.has_next()) {
    std::vector<Tensors> round;
    std::vector<std::string> places;
    while (std::ssize(round) < per_round && samples.has_next()) {
      pulse.report({"calibrating", samples.taken(), samples.expected_size()});
      const int64_t run = options.first_sample + samples.taken();
      round.push_back(samples.next());
      places.push_back(samples.where());
      if (!samples.has_state()) continue;
      samples.keep_state(in_context([&] { return places.back(); }, [&] { return reference.run(round.back(), run); }));
    }
    calibrator.add_all(round, [&](size_t index) { return places[index]; });
  }
  return {.samples = samples.taken(),
          .tensors = calibrator.statistics(),
          .batch = samples.batch(),
          .dropped_rows = samples.dropped_rows()};
}

const GatheredStatistics& statistics_of(const Graph& graph, const Statistics& statistics) {
  const Statistics::Impl& impl = statistics.impl();
  in_context([&] { return impl.name; }, [&] { expect_gathered_on(graph, impl.stored); });
  return impl.stored.gathered;
}

Statistics calibrate(const Model& model, const Data& data, const CalibrateOptions& options) {
  constexpr int64_t most_samples = int64_t{1} << 48;
  if (options.first_sample < 0 || options.first_sample > most_samples) {
    fail("the number of the first sample must be from 0 to {}, not {} (--first-sample)", most_samples,
         options.first_sample);
  }
  return passing_errors_on([&] {
    const Graph graph = prepared_graph(model, options);
    GatheredStatistics gathered = gather_statistics(graph, data, Histograms::kept, options);
    return statistics_named("the statistics of " + data.impl().name,
                            stored_statistics(graph, std::move(gathered), options.first_sample));
  });
}

Statistics Statistics::load(const std::filesystem::path& path) { return statistics_in(read_file(path), path.string()); }

Statistics Statistics::from_bytes(std::span<const std::byte> bytes, std::string name) {
  return statistics_in(MappedFile{bytes}, std::move(name));
}

Statistics Statistics::merge(const std::vector<Statistics>& parts) {
  if (parts.empty()) fail("there are no statistics to merge");
  if (parts.size() == 1) return parts[0];
  for (const Statistics& part : parts) {
    in_context([&] { return part.impl().name; }, [&] { expect_mergeable(part.impl().stored); });
  }
  StoredStatistics all = parts[0].impl().stored;
  for (const Statistics& part : std::span(parts).subspan(1)) {
    in_context([&] { return part.impl().name; }, [&] { quantiler::merge(all, part.impl().stored); });
  }
  return statistics_named(parts[0].impl().name, std::move(all));
}

void Statistics::save(const std::filesystem::path& path) const { write_file_atomically(path, to_bytes()); }

std::vector<std::byte> Statistics::to_bytes() const { return statistics_bytes(impl_->stored); }

int64_t Statistics::samples() const { return impl_->stored.gathered.samples; }

bool Statistics::is_positional() const { return !impl_->stored.runs.empty(); }

}  // namespace quantiler::driver
