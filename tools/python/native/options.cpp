#include "options.h"

#include <quantiler/ir/error.h>
#include <quantiler/rewrite/quantization/overrides.h>

#include <chrono>

#include "gil.h"

namespace quantiler::python {
namespace {

/// Taking the lock from a busy thread costs 5 ms, so it is not done at every step.
constexpr std::chrono::milliseconds signal_interval{50};

std::optional<DType> storage_option(const Options& options, const char* name, std::initializer_list<DType> allowed) {
  const auto type = options.get<std::optional<std::string>>(name);
  if (!type) return std::nullopt;
  return in_context([&] { return name; }, [&] { return parse_storage(*type, allowed); });
}

}  // namespace

nb::dict to_arrays(const driver::NamedTensors& tensors) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors) arrays[nb::cast(name)] = to_array(tensor);
  return arrays;
}

std::optional<driver::Data> Options::data(const char* name) const {
  const nb::handle source = borrowed(name);
  if (source.is_none()) return std::nullopt;
  if (!nb::isinstance<nb::tuple>(source)) {
    const auto path = nb::cast<std::string>(source);
    return without_gil([&] { return driver::Data::open(path); });
  }
  const nb::handle batch = nb::object(source[1]).ptr();
  return driver::Data::from_batches(nb::cast<int64_t>(source[0]), [batch](int64_t index) {
    driver::NamedTensors tensors;
    run_with_gil([&] {
      const auto arrays = nb::cast<nb::dict>(batch(index));
      for (const auto [key, array] : arrays) tensors.emplace(nb::cast<std::string>(key), to_tensor(array));
    });
    return tensors;
  });
}

driver::InputShapes Options::shapes() const {
  return get<std::optional<driver::InputShapes>>("shapes").value_or(driver::InputShapes());
}

driver::RandomOptions Options::random() const {
  return {.seed = get<uint64_t>("seed"),
          .mode = driver::parse_random_mode(text("random")),
          .initializer = text("init_weights")};
}

driver::EngineOptions Options::engine() const {
  return {.kind = driver::parse_engine(text("engine")), .threads = get<int>("threads"), .isa = text("isa")};
}

driver::AccuracyOptions Options::accuracy() const {
  driver::AccuracyOptions accuracy;
  accuracy.ranges.method = parse_range_method(text("calibration_method"));
  accuracy.ranges.percentile = get<std::optional<double>>("percentile").value_or(accuracy.ranges.percentile);
  accuracy.activations = storage_option(*this, "activations", {DType::i8, DType::i16}).value_or(DType::i8);
  accuracy.equalize = get<bool>("equalize");
  accuracy.correct_bias = get<bool>("bias_correction");
  accuracy.overrides = text("overrides");
  accuracy.integer_inputs = storage_option(*this, "input_type", {DType::i8, DType::u8, DType::i16});
  accuracy.integer_outputs = storage_option(*this, "output_type", {DType::i8, DType::u8, DType::i16});
  accuracy.target_sqnr_db = get<std::optional<double>>("target_sqnr");
  if (const auto value = get<std::optional<double>>("target_metric")) {
    accuracy.target_metric = driver::MetricTarget{metric(), *value, data("metric_data")};
  }
  return accuracy;
}

driver::Edits Options::edits() const {
  driver::Edits edits;
  edits.outputs = get<std::vector<std::string>>("cut_at");
  edits.keep_variables = get<bool>("keep_variables");
  for (const auto& [output, input] : get<std::vector<std::pair<std::string, std::string>>>("state")) {
    edits.state.push_back({output, input});
  }
  if (const Options sensor(borrowed("sensor")); !sensor.values_.is_none()) {
    edits.sensor = driver::SensorInput{sensor.text("name"), sensor.get<std::vector<double>>("mean"),
                                       sensor.get<std::vector<double>>("scale"), sensor.get<Ints>("channel_order"),
                                       sensor.get<bool>("interleaved")};
  }
  return edits;
}

driver::Metric Options::metric() const {
  const nb::handle callback = borrowed("metric");
  if (callback.is_none()) return {};
  return [callback](const driver::NamedTensors& outputs) {
    double score = 0;
    run_with_gil([&] { score = nb::cast<double>(callback(to_arrays(outputs))); });
    return score;
  };
}

RuleTrace Options::trace() const {
  const nb::handle callback = borrowed("trace");
  if (callback.is_none()) return {};
  return [callback](const RuleEvent& event) {
    const std::string line = to_string(event);
    run_with_gil([&] { callback(line); });
  };
}

driver::ProgressCallback Options::progress() const {
  using Clock = std::chrono::steady_clock;
  const nb::handle callback = borrowed("progress");
  // Shared, because the library copies its callbacks.
  const auto next_check = std::make_shared<Clock::time_point>(Clock::now() + signal_interval);
  return [callback, next_check, is_given = !callback.is_none()](const driver::Progress& step) {
    if (!is_given && Clock::now() < *next_check) return true;
    run_with_gil([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (is_given) callback(std::string(step.stage), step.done, step.total);
    });
    *next_check = Clock::now() + signal_interval;
    return true;
  };
}

}  // namespace quantiler::python
