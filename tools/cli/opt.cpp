#include <quantiler/ir/error.h>
#include <quantiler/rewrite/random/initialize.h>
#include <quantiler/tools/driver/internal/checks.h>
#include <quantiler/tools/driver/optimize.h>

#include "accuracy_arguments.h"
#include "arguments.h"
#include "command.h"
#include "display.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct OptArguments {
  std::string model;
  std::string output;
  std::string passes = "clean-up";
  std::string initializer;
  std::string calibrate;
  AccuracyArguments accuracy;
  std::vector<std::string> shapes;
  bool trace = false;
  std::string report;
};

Syntax opt_syntax(OptArguments& arguments) {
  std::string passes = "Passes:\n";
  for (const Pass& pass : builtin_passes()) passes += fmt::format("  {:<18}{}\n", pass.name, pass.summary);
  const Options own{
      {"model", &arguments.model, "FILE", "An .onnx, .tflite, .qir or .json model", Form::required},
      {"-o,--output", &arguments.output, "OUT", "The model to write: .onnx, .qir or .json", Form::required},
      {"--passes", &arguments.passes, "a,b|none", "The passes to run, in order (default: clean-up)"},
      initializer_option(arguments.initializer),
      {"--calibrate", &arguments.calibrate, "DATA", "Typical inputs, for the pass quantize"},
      shape_option(arguments.shapes),
      trace_option(arguments.trace),
      report_option(arguments.report),
  };
  return {.name = "opt",
          .summary = "Simplify, quantize or convert a model",
          .options = {own, accuracy_options(arguments.accuracy)},
          .footer = passes +
                    "\nExamples:\n"
                    "  quantiler opt model.onnx -o smaller.onnx\n"
                    "  quantiler opt model.onnx --passes quantize --calibrate samples.npz -o qdq.onnx"};
}

Passes parse_passes(std::string_view text) {
  if (text == "none") return {};
  std::vector<std::string> names(1);
  for (const char letter : text) {
    if (letter == ',') {
      names.emplace_back();
    } else if (letter != ' ') {
      names.back() += letter;
    }
  }
  return select_passes(names);
}

Passes chosen_passes(const OptArguments& arguments) {
  Passes passes = parse_passes(arguments.passes);
  if (arguments.initializer.empty()) return passes;
  parse_initializer(arguments.initializer);
  passes.insert(passes.begin(), select_passes({"init-" + arguments.initializer}).front());
  return passes;
}

void print_counts(const driver::OptimizeReport& report) {
  struct Counts {
    int64_t before = 0;
    int64_t after = 0;
  };
  std::map<std::string, Counts> ops;
  for (const auto& [op, count] : report.before.ops) ops[op].before = count;
  for (const auto& [op, count] : report.after.ops) ops[op].after = count;

  const auto print_row = [](std::string_view name, const auto& before, const auto& after) {
    fmt::print("  {:<18}{:>11}{:>11}\n", printable(name), before, after);
  };
  print_row("OP", "BEFORE", "AFTER");
  Counts total;
  for (const auto& [op, counts] : ops) {
    print_row(op, counts.before, counts.after);
    total.before += counts.before;
    total.after += counts.after;
  }
  print_row("all ops", total.before, total.after);
  print_row("constants", format_bytes(report.before.constant_bytes), format_bytes(report.after.constant_bytes));
}

Status execute_opt(const OptArguments& arguments) {
  OutputFiles::check(arguments.output, arguments.report,
                     {arguments.model, arguments.calibrate, arguments.accuracy.overrides});
  driver::Model::check_extension(arguments.output);
  ProgressLine progress;
  const driver::OptimizeOptions options{.passes = chosen_passes(arguments),
                                        .calibration = open_data(arguments.calibrate),
                                        .shapes = parse_shapes(arguments.shapes),
                                        .trace = arguments.trace ? print_rule_event : RuleTrace(),
                                        .progress = arguments.trace ? nullptr : progress.callback(),
                                        .accuracy = parse_accuracy(arguments.accuracy)};
  const auto [model, report] = driver::optimize(driver::Model::load(arguments.model), options);
  progress.clear();
  if (const std::optional<std::string> missed = driver::missed_target(report.precision)) {
    print_error(fmt::format("{}: {}", arguments.model, *missed));
    return Status::check_failed;
  }

  // A model may come with a file of weights beside it, so it is saved under its own name rather than staged.
  OutputFiles report_file({}, arguments.report, {});
  report_file.commit(to_json(report), [&, &saved = model] { saved.save(arguments.output); });
  fmt::print("Wrote {}\n", arguments.output);
  print_counts(report);
  if (report.precision) print_precision(*report.precision);
  return Status::done;
}

}  // namespace

Command opt_command() { return command_of(opt_syntax, execute_opt); }

}  // namespace quantiler::cli
