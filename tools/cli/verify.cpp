#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/edits.h>
#include <quantiler/tools/driver/html.h>
#include <quantiler/tools/driver/internal/checks.h>
#include <quantiler/tools/driver/self_test.h>

#include <algorithm>
#include <cmath>

#include "arguments.h"
#include "command.h"
#include "display.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct VerifyArguments {
  std::string model;
  std::string program;
  std::string input;
  std::string labels;
  std::string log;
  std::optional<double> tolerance;
  std::string seed;
  std::string report;
};

Syntax verify_syntax(VerifyArguments& arguments) {
  const Options own{
      {"model", &arguments.model, "FILE", "The source model", Form::required},
      {"program", &arguments.program, "P.qtp", "The program compiled from it", Form::required},
      {"--input", &arguments.input, "DATA", "The samples: .npz, .npy or a folder of them"},
      {"--labels", &arguments.labels, "DATA", "A class number for each sample, to measure top-1"},
      {"--seed", &arguments.seed, "N", "The seed of the model's random nodes (default: the program's)"},
      {"--tolerance", &arguments.tolerance, "X", "Exit 1 if an element of an output is further off than this"},
      {"--log", &arguments.log, "FILE", "Instead, find the first layer that differs in a self-test's log"},
      report_or_page_option(arguments.report),
  };
  return {.name = "verify",
          .summary = "Measure a program's error against its source, layer by layer",
          .options = {own},
          .footer =
              "Examples:\n"
              "  quantiler verify model.onnx model.qtp --input test.npz --labels labels.npy\n"
              "  quantiler verify model.onnx model.qtp --input test.npz --tolerance 0.05"};
}

void print_errors(std::string_view heading, const std::vector<driver::TensorError>& errors, size_t name_width,
                  size_t op_width) {
  const auto print_row = [&](std::string_view name, std::string_view op, std::string_view sqnr, std::string_view most) {
    fmt::print("  {:<{}}  {:<{}}  {:>9}  {:>13}\n", printable(name), name_width, printable(op), op_width, sqnr, most);
  };
  if (!errors.empty()) print_row(heading, "OP", "SQNR", "LARGEST ERROR");
  for (const driver::TensorError& error : errors) {
    const std::string sqnr = error.max_error == 0 ? "exact" : fmt::format("{:.1f} dB", error.sqnr_db);
    print_row(error.name, error.op, sqnr, fmt::format("{:.3g}", error.max_error));
  }
}

void print_errors(const driver::VerifyReport& report) {
  size_t name_width = std::string_view("OUTPUT").size();
  size_t op_width = std::string_view("OP").size();
  for (const auto* errors : {&report.layers, &report.outputs}) {
    for (const driver::TensorError& error : *errors) {
      name_width = std::max(name_width, error.name.size());
      op_width = std::max(op_width, error.op.size());
    }
  }
  print_errors("LAYER", report.layers, name_width, op_width);
  print_errors("OUTPUT", report.outputs, name_width, op_width);
  constexpr size_t most_ranked = 5;
  if (!report.ranking.empty()) fmt::print("  {:<{}}  {:>9}\n", "ADDS MOST ERROR", name_width + op_width + 2, "ALONE");
  for (size_t i = 0; i < std::min(most_ranked, report.ranking.size()); ++i) {
    const auto layer = std::ranges::find(report.layers, report.ranking[i], &driver::TensorError::name);
    fmt::print("  {:<{}}  {:<{}}  {:>6.1f} dB\n", printable(layer->name), name_width, printable(layer->op), op_width,
               layer->added_sqnr_db);
  }
  if (report.top1) {
    fmt::print("  top-1: {:.2f}% for the source, {:.2f}% for the program\n", 100 * report.top1->source,
               100 * report.top1->program);
  }
}

std::string describe_difference(const SelfTestDifference& first) {
  std::string text = first.is_output ? fmt::format("the output '{}' differs on sample {}", first.name, first.sample)
                                     : fmt::format("the first layer that differs is {} '{}', on sample {}", first.op,
                                                   first.name, first.sample);
  if (first.unread_before > 0)
    text += fmt::format("; the log lacks {} before it", count_of(first.unread_before, "line"));
  return text;
}

Status verify_log(const VerifyArguments& arguments) {
  if (!arguments.input.empty() || !arguments.labels.empty() || !arguments.seed.empty() || arguments.tolerance) {
    fail("--log takes its samples from the self-test; leave out --input, --labels, --seed and --tolerance");
  }
  OutputFiles files({}, arguments.report, {arguments.model, arguments.program, arguments.log});
  const driver::Program program = driver::Program::load(arguments.program);
  const SelfTestReport report =
      driver::verify_log(driver::load_edited(arguments.model, driver::edits_of(program)), program, arguments.log);
  files.commit(driver::to_json(report));
  if (report.has_unfinished_repeat) fmt::print("The log ends inside a self-test, so the one before it counts\n");
  if (report.first_difference) {
    print_error(fmt::format("{}: {}", arguments.log, describe_difference(*report.first_difference)));
    return Status::check_failed;
  }
  fmt::print("The self-test passed: {} and all outputs agree on {}\n", count_of(report.layers, "layer"),
             count_of(report.samples, "sample"));
  if (const auto least = std::ranges::min_element(report.ticks); least != report.ticks.end() && *least > 0) {
    print_field("time", fmt::format("{} for the fastest run", count_of(*least, "tick")));
  }
  return Status::done;
}

Status execute_verify(const VerifyArguments& arguments) {
  if (!arguments.log.empty()) return verify_log(arguments);
  const double tolerance = arguments.tolerance.value_or(INFINITY);
  driver::check_tolerance(tolerance);
  OutputFiles files({}, arguments.report, {arguments.model, arguments.program, arguments.input, arguments.labels},
                    ReportFormats::json_or_html);
  ProgressLine progress;
  const driver::Program program = driver::Program::load(arguments.program);
  const driver::Model model = driver::load_edited(arguments.model, driver::edits_of(program));
  const driver::VerifyReport report =
      driver::verify(model, program,
                     {open_data(arguments.input), open_data(arguments.labels), progress.callback(),
                      parse_seed(arguments.seed), files.wants_html()});
  progress.clear();

  fmt::print("{} against {} on {}\n", arguments.program, arguments.model, count_of(report.samples, "sample"));
  print_errors(report);
  std::fflush(stdout);
  if (const std::optional<std::string> excess = driver::past_tolerance(report, tolerance)) {
    print_error(fmt::format("{}: {}", arguments.program, *excess));
    return Status::check_failed;
  }
  files.commit(files.wants_html() ? to_html(program, report) : to_json(report));
  return Status::done;
}

}  // namespace

Command verify_command() { return command_of(verify_syntax, execute_verify); }

}  // namespace quantiler::cli
