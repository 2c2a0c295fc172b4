#include <quantiler/ir/error.h>
#include <quantiler/ir/files.h>
#include <quantiler/rewrite/random/initialize.h>
#include <quantiler/tools/driver/bench.h>
#include <quantiler/tools/driver/export.h>
#include <quantiler/tools/driver/generate.h>
#include <quantiler/tools/driver/html.h>
#include <quantiler/tools/driver/internal/checks.h>
#include <quantiler/tools/driver/internal/quantities.h>
#include <quantiler/tools/driver/optimize.h>
#include <quantiler/tools/driver/run.h>
#include <quantiler/tools/driver/self_test.h>

#include <cmath>

#include "bindings.h"
#include "gil.h"
#include "options.h"

namespace quantiler::python {
namespace {

/// A report on its way to Python.
struct Outcome {
  std::string json;
  /// The infinite figures, which JSON has as null whatever their sign, by paths such as "layers.3.sqnr_db".
  std::map<std::string, double> infinite;
  std::optional<std::string> failure;  ///< The message of a check that was asked for and failed.
  std::function<std::string()> page;

  void note(const std::string& path, double figure) {
    if (!std::isfinite(figure)) infinite[path] = figure;
  }
  void note(const std::string& path, const std::vector<driver::TensorError>& errors) {
    for (size_t i = 0; i < errors.size(); ++i) {
      note(fmt::format("{}.{}.sqnr_db", path, i), errors[i].sqnr_db);
      note(fmt::format("{}.{}.added_sqnr_db", path, i), errors[i].added_sqnr_db);
      note(fmt::format("{}.{}.max_error", path, i), errors[i].max_error);
    }
  }
  void note(const std::optional<driver::PrecisionReport>& precision) {
    if (!precision) return;
    if (const auto& metric = precision->metric) {
      note("precision.metric.source", metric->source);
      note("precision.metric.initial", metric->initial);
      note("precision.metric.program", metric->program);
    }
    note("precision.initial_sqnr_db", precision->initial_sqnr_db);
    note("precision.sqnr_db", precision->sqnr_db);
    for (size_t i = 0; i < precision->widened.size(); ++i) {
      note(fmt::format("precision.widened.{}.alone_db", i), precision->widened[i].alone_db);
    }
  }
};

std::optional<int64_t> size_option(const Options& options, const char* name) {
  const auto text = options.get<std::optional<std::string>>(name);
  if (!text) return std::nullopt;
  return in_context([&] { return name; }, [&, &size = *text] { return driver::parse_bytes(size); });
}

std::pair<driver::Program, Outcome> compile_model(const driver::Model& model, const nb::dict& values) {
  const Options given(values);
  driver::CompileOptions options;
  options.calibration = given.data("data");
  options.statistics = given.get<std::optional<driver::Statistics>>("statistics");
  options.target = given.text("target");
  options.smallest_scratchpad = given.text("scratchpad") == "smallest";
  if (!options.smallest_scratchpad) options.scratchpad_bytes = size_option(given, "scratchpad");
  options.ram_bytes = size_option(given, "ram");
  options.flash_bytes = size_option(given, "flash");
  options.draw_tile = given.get<std::optional<int64_t>>("tile");
  options.shapes = given.shapes();
  options.random = given.random();
  options.accuracy = given.accuracy();
  options.accuracy.arithmetic = driver::parse_arithmetic(given.text("arithmetic"));
  options.histograms = given.get<bool>("histograms");
  options.progress = given.progress();
  options.trace = given.trace();
  const bool require_integer = given.get<bool>("require_integer");
  return without_gil([&] {
    const auto made = std::make_shared<const driver::Compiled>(driver::compile(model, options));
    Outcome outcome{.json = to_json(made->report), .page = [made] { return to_html(made->program, made->report); }};
    outcome.note(made->report.precision);
    const std::optional<std::string> in_float = driver::ops_left_in_float(made->report);
    outcome.failure =
        require_integer && in_float ? "not integer-only: " + *in_float : driver::missed_target(made->report.precision);
    return std::pair(made->program, std::move(outcome));
  });
}

driver::Statistics calibrate_model(const driver::Model& model, const nb::dict& values) {
  const Options given(values);
  const std::optional<driver::Data> data = given.data("data");
  if (!data) fail("there is no data to calibrate on");
  const driver::CalibrateOptions options{.shapes = given.shapes(),
                                         .random = given.random(),
                                         .arithmetic = driver::parse_arithmetic(given.text("arithmetic")),
                                         .first_sample = given.get<int64_t>("first_sample"),
                                         .progress = given.progress()};
  return without_gil([&, &samples = *data] { return driver::calibrate(model, samples, options); });
}

std::pair<driver::Model, Outcome> optimize_model(const driver::Model& model, const nb::dict& values) {
  const Options given(values);
  auto names = given.get<std::vector<std::string>>("passes");
  if (const std::string initializer = given.text("init_weights"); !initializer.empty()) {
    parse_initializer(initializer);
    names.insert(names.begin(), "init-" + initializer);
  }
  driver::OptimizeOptions options;
  options.passes = select_passes(names);
  options.calibration = given.data("data");
  options.shapes = given.shapes();
  options.accuracy = given.accuracy();
  options.progress = given.progress();
  options.trace = given.trace();
  return without_gil([&] {
    const driver::Optimized made = driver::optimize(model, options);
    Outcome outcome{.json = to_json(made.report), .failure = driver::missed_target(made.report.precision)};
    outcome.note(made.report.precision);
    return std::pair(made.model, std::move(outcome));
  });
}

driver::RunOptions run_options(const Options& given) {
  return {.input = given.data("data"),
          .runs = given.get<std::optional<int64_t>>("runs"),
          .progress = given.progress(),
          .trace = given.text("trace")};
}

nb::tuple outputs_and_report(const driver::RunResult& result) {
  return nb::make_tuple(to_arrays(result.outputs), to_json(result.report));
}

nb::tuple run_program(const driver::Program& program, const nb::dict& values) {
  const Options given(values);
  return outputs_and_report(without_gil(
      [&, options = run_options(given), engine = given.engine()] { return driver::run(program, options, engine); }));
}

nb::tuple run_model(const driver::Model& model, const nb::dict& values) {
  const Options given(values);
  return outputs_and_report(
      without_gil([&, options = run_options(given), shapes = given.shapes(), random = given.random()] {
        return driver::run(model, options, shapes, random);
      }));
}

Outcome verify_program(const driver::Model& model, const driver::Program& program, const nb::dict& values) {
  const Options given(values);
  const driver::VerifyOptions options{.input = given.data("data"),
                                      .labels = given.data("labels"),
                                      .progress = given.progress(),
                                      .seed = given.get<std::optional<uint64_t>>("seed"),
                                      .histograms = given.get<bool>("histograms"),
                                      .metric = given.metric()};
  const double tolerance = given.get<std::optional<double>>("tolerance").value_or(INFINITY);
  driver::check_tolerance(tolerance);
  return without_gil([&] {
    const auto report = std::make_shared<const driver::VerifyReport>(driver::verify(model, program, options));
    Outcome outcome{.json = to_json(*report),
                    .failure = driver::past_tolerance(*report, tolerance),
                    .page = [program, report] { return to_html(program, *report); }};
    outcome.note("outputs", report->outputs);
    outcome.note("layers", report->layers);
    if (const auto& metric = report->metric) {
      outcome.note("metric.source", metric->source);
      outcome.note("metric.program", metric->program);
    }
    return outcome;
  });
}

std::string verify_self_test(const driver::Model& model, const driver::Program& program, const std::string& log) {
  return without_gil([&] { return driver::to_json(driver::verify_log(model, program, log)); });
}

std::string bench_program(const driver::Program& program, const nb::dict& values) {
  const Options given(values);
  const driver::BenchOptions options{.threads = given.get<int>("threads"),
                                     .isa = given.text("isa"),
                                     .seconds = given.get<double>("seconds"),
                                     .progress = given.progress()};
  return without_gil([&] { return to_json(driver::bench(program, options)); });
}

/// Gives the names of the files, and the notes.
auto export_files(const driver::Program& program, const std::string& path, const nb::dict& values) {
  const Options given(values);
  driver::ExportOptions options;
  options.form = given.text("form");
  options.main = given.get<bool>("main");
  options.prefix = given.text("prefix");
  options.progress = given.progress();
  options.self_test = given.data("self_test");
  options.self_test_samples = given.get<std::optional<int64_t>>("samples");
  return without_gil([&] {
    const Exported exported = driver::export_program(program, path, options);
    driver::save(exported, std::filesystem::path(path).parent_path());
    std::vector<std::string> names;
    names.reserve(exported.files.size());
    for (const ExportedFile& file : exported.files) names.push_back(file.name);
    return std::pair(names, exported.notes);
  });
}

/// `config` is the text, or else the file `name` holds it.
nb::object generate_data(const std::string& name, const std::optional<std::string>& config, const std::string& tensor,
                         const std::string& dialect, bool as_bytes) {
  const driver::GenerateOptions options{.dialect = dialect, .file = name};
  const std::string text = config ? *config : without_gil([&] { return std::string(read_file(name).text()); });
  if (as_bytes) return to_bytes(without_gil([&] { return driver::generate_bytes(text, tensor, options); }));
  return to_array(without_gil([&] { return driver::generate_tensor(text, tensor, options); }));
}

}  // namespace

void bind_commands(nb::module_& module) {
  nb::class_<Outcome>(module, "Outcome")
      .def_ro("json", &Outcome::json)
      .def_ro("infinite", &Outcome::infinite)
      .def_ro("failure", &Outcome::failure)
      .def("page", [](const Outcome& outcome) { return without_gil(outcome.page); });
  module.def("compile", compile_model);
  module.def("calibrate", calibrate_model);
  module.def("optimize", optimize_model);
  module.def("run_program", run_program);
  module.def("run_model", run_model);
  module.def("verify", verify_program);
  module.def("verify_log", verify_self_test);
  module.def("bench", bench_program);
  module.def("export", export_files);
  module.def("generate", generate_data, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  module.def("target_names", driver::target_names);
  module.def("target_json", driver::target_json);
}

}  // namespace quantiler::python
