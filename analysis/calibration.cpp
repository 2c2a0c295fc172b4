#include <quantiler/analysis/calibration.h>
#include <quantiler/analysis/output_channels.h>
#include <quantiler/ir/ops/elementwise.h>

#include <atomic>

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

namespace quantiler {
namespace {

std::string name_of(const Graph& graph, Value value) {
  for (const Port& input : graph.inputs()) {
    if (input.value == value) return fmt::format("input '{}'", input.name);
  }
  const std::string& name = graph[value].label.name;
  return fmt::format("{}: {}", describe(graph, value), name.empty() ? "its result" : "tensor '" + name + "'");
}

bool is_observed(const Graph& graph, Value value) { return is_float_tensor(graph, value) && !is_stored(graph, value); }

}  // namespace

Executor reference_executor() {
  return [](const Graph& graph, std::span<const Tensor> inputs, Draw draw, const Observer& observer) {
    evaluate(graph, inputs, draw, observer);
  };
}

Calibrator::Calibrator(const Graph& graph, Histograms histograms, uint64_t first_run, Checkpoint checkpoint)
    : graph_(graph), fast_(graph), patch_users_(graph.size()), runs_(first_run), checkpoint_(std::move(checkpoint)) {
  std::vector<TensorStatistics::Extras> extras(graph.size(), {.histogram = histograms == Histograms::kept});
  for (const Port& input : graph.inputs()) extras[input.value.index].levels = true;
  for (const Value value : graph.values()) {
    if (graph.op_as<Cast>(value)) extras[value.index].levels = true;
    // Bias correction needs the mean of whatever meets float weights, and equalizing needs its channels.
    if (output_channels(graph, value) && graph.constant(graph.operand(value, 1))) {
      const Value input = graph.operand(value, 0);
      if (const std::optional<int> axis = input_channel_axis(graph, value)) extras[input.index].channel_axis = axis;
      if (!is_observed(graph, value) || graph.type(input).size() == 0 || graph.type(value).size() == 0) continue;
      extras[value.index].patch = true;
      patch_users_[input.index].push_back({value, PatchReader(graph, value)});
    }
  }
  for (const Value value : graph.values()) {
    if (is_observed(graph, value)) blank_.try_emplace(value, extras[value.index]);
  }
}

void Calibrator::add_to(Statistics& statistics, std::span<const Tensor> inputs, uint64_t run) const {
  fast_.run(inputs, {.run = run}, [&](Value value, const floats::Held& held) {
    reach(checkpoint_);
    const auto entry = statistics.find(value);
    if (entry == statistics.end()) return;
    try {
      entry->second.add(held);
    } catch (const Error& error) {
      fail("{}, calibration sample {}: {}; a range needs finite values", name_of(graph_, value), run, error.what());
    }
    for (const PatchUser& user : patch_users_[value.index]) {
      statistics.at(user.layer).add_patch(user.reader.patch_of(held).data<float>());
    }
  });
}

void Calibrator::add(std::span<const Tensor> inputs) {
  if (parts_.empty()) parts_.push_back(blank_);
  add_to(parts_[0], inputs, runs_);
  ++runs_;
}

size_t Calibrator::threads() {
  // Each holds the activations of a sample.
  constexpr int most_threads = 8;
  return std::min(tbb::info::default_concurrency(), most_threads);
}

void Calibrator::add_all(std::span<const Tensors> samples, const std::function<std::string(size_t)>& where) {
  const size_t workers = std::min(threads(), samples.size());
  if (parts_.size() < workers) parts_.resize(workers, blank_);
  std::vector<std::optional<std::string>> errors(samples.size());
  std::atomic<size_t> next = 0;
  const auto work = [&](size_t worker) {
    for (size_t index = next++; index < samples.size(); index = next++) {
      try {
        add_to(parts_[worker], samples[index], runs_ + index);
      } catch (const Error& error) {
        errors[index] = error.what();
        next = samples.size();  // Every earlier sample has been taken, and will be finished.
      }
    }
  };
  tbb::parallel_for(size_t{0}, workers, work, tbb::simple_partitioner());
  for (size_t index = 0; index < errors.size(); ++index) {
    if (const auto& error = errors[index]) fail("{}: {}", where(index), *error);
  }
  runs_ += samples.size();
}

Statistics Calibrator::statistics() const {
  Statistics all = blank_;
  for (const Statistics& part : parts_) merge(all, part);
  return all;
}

}  // namespace quantiler
