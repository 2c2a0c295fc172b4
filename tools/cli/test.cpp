#include <quantiler/ir/error.h>
#include <quantiler/ir/files.h>
#include <quantiler/tools/driver/conformance.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "arguments.h"
#include "commands.h"
#include "display.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {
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
  const std::map<std::string, driver::EngineKind> engines{
      {"cpu", driver::EngineKind::cpu}, {"sim", driver::EngineKind::sim}, {"reference", driver::EngineKind::reference}};
  if (!engines.contains(arguments.backend)) {
    fail("there is no backend '{}'; cpu, sim or reference would work, or your own command after --", arguments.backend);
  }
  options.backend = driver::EngineOptions{.kind = engines.at(arguments.backend)};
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

}  // namespace

Status execute(const TestArguments& arguments) {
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

}  // namespace quantiler::cli
