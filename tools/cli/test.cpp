#include <quantiler/ir/error.h>
#include <quantiler/ir/files.h>
#include <quantiler/tools/driver/conformance.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "arguments.h"
#include "command.h"
#include "display.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct TestArguments {
  std::string output = "quantiler-suite";
  std::vector<std::string> ops;
  std::vector<std::string> types;
  std::vector<std::string> roundings;
  std::vector<std::string> graphs;
  std::string seed;
  int64_t repeats = 3;
  std::vector<std::string> replay;
  std::string backend;
  std::vector<std::string> command;
  double timeout = 30;
  int64_t batch = 256;
  int64_t tolerance = 0;
  int64_t shrink = 8;
  std::string junit;
  std::string report;
};

Syntax test_syntax(TestArguments& arguments) {
  const Options own{
      {"command", &arguments.command, "WORD", "After --: your backend, which is given the folders of cases",
       Form::verbatim},
      {"--backend", &arguments.backend, "NAME", "Instead, one of ours: cpu, sim or reference"},
      {"-o,--output", &arguments.output, "DIR", "The suite's folder (default: quantiler-suite)"},
      {"--ops", &arguments.ops, "a,b",
       "conv, depthwise, fully_connected, matmul, add, mul, average_pool, max_pool, rescale, table (default: all)",
       Form::commas},
      {"--types", &arguments.types, "a,b", "int8 (default), uint8, uint8-int8, int16", Form::commas},
      {"--rounding", &arguments.roundings, "a,b", "single (default), double, float", Form::commas},
      {"--graphs", &arguments.graphs, "a,b", "onnx, tosa or none, beside each case's JSON (default: both)",
       Form::commas},
      {"--seed", &arguments.seed, "N", "The seed of the cases (default: 0)"},
      {"--repeats", &arguments.repeats, "N", "Cases for each op, type, rounding and aim (default: 3)"},
      {"--replay", &arguments.replay, "CASE", "Run a saved case instead; repeat it for several"},
      {"--tolerance", &arguments.tolerance, "N", "Accept outputs this many codes off (default: 0)"},
      {"--timeout", &arguments.timeout, "N", "Seconds that the command has for each case (default: 30)"},
      {"--batch", &arguments.batch, "N", "Give the command at most this many cases at once (default: 256)"},
      {"--shrink", &arguments.shrink, "N", "Shrink at most this many failures (default: 8)"},
      {"--junit", &arguments.junit, "J.xml", "Also write the verdicts as JUnit XML"},
      report_option(arguments.report),
  };
  return {.name = "test",
          .summary = "Write a conformance suite for integer kernels, and judge a backend",
          .options = {own},
          .footer =
              "Examples:\n"
              "  quantiler test --ops conv,add --rounding double -- ./my_kernels\n"
              "  quantiler test --rounding float -- python examples/adapters/onnx_runtime.py"};
}

using driver::CaseResult;
using driver::Verdict;

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./,:+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char character : word) quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
  return quoted + "'";
}

std::string repeat_command(const TestArguments& arguments, const std::filesystem::path& folder) {
  const TestArguments defaults;
  std::string command =
      "quantiler test -o " + shell_word(arguments.output) + " --replay " + shell_word(folder.string());
  if (arguments.tolerance != 0) command += fmt::format(" --tolerance {}", arguments.tolerance);
  if (arguments.timeout != defaults.timeout) command += fmt::format(" --timeout {}", arguments.timeout);
  for (const std::string& format : arguments.graphs) command += " --graphs " + format;
  if (arguments.command.empty()) return command + " --backend " + arguments.backend;
  command += " --";
  for (const std::string& word : arguments.command) command += " " + shell_word(word);
  return command;
}

driver::SuiteOptions suite_of(const TestArguments& arguments) {
  driver::SuiteOptions suite{.ops = arguments.ops,
                             .seed = parse_seed(arguments.seed).value_or(0),
                             .repeats = arguments.repeats,
                             .replay = {arguments.replay.begin(), arguments.replay.end()}};
  if (!arguments.types.empty()) suite.types = arguments.types;
  if (!arguments.roundings.empty()) suite.roundings = arguments.roundings;
  if (!arguments.graphs.empty()) suite.graphs = arguments.graphs;
  return suite;
}

driver::JudgeOptions judge_options(const TestArguments& arguments) {
  driver::JudgeOptions options{.tolerance = arguments.tolerance, .shrink = arguments.shrink};
  if (arguments.backend.empty()) {
    options.backend = driver::CommandBackend{arguments.command, arguments.timeout, arguments.batch};
    return options;
  }
  if (!arguments.command.empty())
    fail("there is both --backend and the command '{}'; choose one", arguments.command[0]);
  const auto engine = [&] { return driver::parse_engine(arguments.backend); };
  options.backend =
      driver::EngineOptions{.kind = in_context([] { return "--backend (your own command goes after --)"; }, engine)};
  return options;
}

/// One paragraph for each op and cause.
void print_failures(const driver::SuiteReport& report, const TestArguments& arguments) {
  std::map<std::string, std::vector<const CaseResult*>> groups;
  for (const CaseResult& result : report.cases) {
    if (!result.failed()) continue;
    const std::string_view cause = result.explanation.empty() ? verdict_name(result.verdict) : result.explanation;
    groups[fmt::format("{}: {}", result.op, cause)].push_back(&result);
  }
  for (const auto& [title, results] : groups) {
    const CaseResult& first = *results.front();
    const bool is_shrunk = !first.shrunk_folder.empty();
    fmt::print("{} ({})\n  {}: {}\n", title, count_of(std::ssize(results), "case"), first.name,
               printable(first.detail));
    if (is_shrunk) fmt::print("  shrunk to {}\n", printable(first.shrunk_detail));
    fmt::print("  repeat: {}\n", printable(repeat_command(arguments, is_shrunk ? first.shrunk_folder : first.folder)));
  }
}

Status execute_test(const TestArguments& arguments) {
  const driver::SuiteOptions suite = suite_of(arguments);
  if (arguments.backend.empty() && arguments.command.empty()) {
    if (!arguments.report.empty() || !arguments.junit.empty() || !arguments.replay.empty()) {
      fail("--report, --junit and --replay need a backend; add --backend cpu, or your own command after --");
    }
    const int64_t cases = driver::write_suite(arguments.output, suite);
    fmt::print("Wrote {} to {}\n", count_of(cases, "case"), printable(arguments.output));
    return Status::done;
  }

  OutputFiles::expect_extension(arguments.junit, ".xml", "JUnit report");
  OutputFiles files(arguments.junit, arguments.report, {});
  driver::JudgeOptions options = judge_options(arguments);
  ProgressLine progress;
  options.progress = progress.callback();
  const driver::SuiteReport report = driver::judge(arguments.output, suite, options);
  progress.clear();
  if (!arguments.junit.empty()) {
    files.stage([&](const std::filesystem::path& path) { write_file_atomically(path, to_junit(report)); });
  }
  files.commit(to_json(report));

  print_failures(report, arguments);
  const int64_t passed = report.count(Verdict::passed);
  fmt::print("{}: {} passed, {} failed, {} unsupported\n", count_of(std::ssize(report.cases), "case"), passed,
             report.failures(), report.count(Verdict::unsupported));
  // A backend that declines everything has shown nothing.
  return report.failures() == 0 && passed > 0 ? Status::done : Status::check_failed;
}

}  // namespace

Command test_command() { return command_of(test_syntax, execute_test); }

}  // namespace quantiler::cli
