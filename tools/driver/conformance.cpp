#include <quantiler/ir/files.h>
#include <quantiler/tools/driver/conformance.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/harness/conformance/case_files.h>
#include <quantiler/tools/harness/conformance/shrink.h>
#include <quantiler/tools/harness/conformance/suite.h>

#include <set>

namespace quantiler::driver {
namespace {
namespace fs = std::filesystem;
using namespace harness;

constexpr std::string_view index_file = "suite.json";
constexpr std::string_view log_file = "backend.log";
constexpr int64_t largest_batch = 1024;

GraphFormats formats_of(const SuiteOptions& suite) {
  constexpr std::array<std::string_view, 3> names{"onnx", "tosa", "none"};
  std::array<bool, 3> wanted{};
  for (const std::string& word : suite.graphs) wanted[position_of(word, names, "graph format")] = true;
  return {.onnx = wanted[0], .tosa = wanted[1]};
}

void check(const JudgeOptions& options) {
  if (options.tolerance < 0) fail("the tolerance is {}; 0 or more would work", options.tolerance);
  if (options.shrink < 0) fail("{} failures cannot be shrunk; 0 or more would work", options.shrink);
  const auto* command = std::get_if<CommandBackend>(&options.backend);
  if (command == nullptr) return;
  if (command->words.empty()) fail("the backend's command is empty; name a program");
  if (!(command->timeout_seconds > 0)) fail("the timeout is {} s; more than 0 would work", command->timeout_seconds);
  if (command->batch < 1 || command->batch > largest_batch) {
    fail("the batch is {}; 1 to {} would work", command->batch, largest_batch);
  }
}

std::vector<Case> cases_of(const SuiteOptions& suite) {
  if (suite.replay.empty()) return generate_cases(suite);
  std::vector<Case> cases;
  for (const fs::path& folder : suite.replay) {
    cases.push_back(read_case(folder));
    cases.back().name = fmt::format("replay-{}", cases.size());
  }
  return cases;
}

/// Comes first, since it marks the folder as one whose files may be replaced.
void write_index(const fs::path& folder, const SuiteOptions& suite, const std::vector<Case>& cases) {
  make_folder(folder);
  const bool is_suite = fs::exists(folder / index_file);
  if (!is_suite && !fs::is_empty(folder)) {
    fail("{}: it holds files but no {}; a new or empty folder would work", folder.string(), index_file);
  }
  if (is_suite && !suite.replay.empty()) return;
  std::string names;
  for (const Case& c : cases) names += fmt::format("{}\n    \"{}\"", names.empty() ? "" : ",", c.name);
  write_file_atomically(folder / index_file,
                        fmt::format("{{\n  \"version\": {},\n  \"seed\": {},\n  \"cases\": [{}\n  ]\n}}\n",
                                    case_version, suite.seed, names));
}

std::vector<Trial> written_trials(const fs::path& folder, const SuiteOptions& suite, const ProgressCallback& progress) {
  const GraphFormats formats = formats_of(suite);
  const std::vector<Case> cases = cases_of(suite);
  write_index(folder, suite, cases);
  std::vector<Trial> trials;
  for (const Case& c : cases) {
    report_progress(progress, {"writing", std::ssize(trials), std::ssize(cases)});
    trials.push_back({c, folder / c.name});
    write_case(c, trials.back().folder, formats);
  }
  return trials;
}

/// The first failure of each op and cause, with new causes first. A hang costs too much to repeat.
std::vector<size_t> worth_shrinking(const std::vector<CaseResult>& results, size_t most) {
  std::vector<size_t> chosen;
  std::set<std::string> seen;
  for (const bool by_op : {false, true}) {
    for (size_t index = 0; index < results.size() && chosen.size() < most; ++index) {
      const CaseResult& result = results[index];
      if (!result.failed() || result.verdict == Verdict::timed_out) continue;
      const std::string cause = fmt::format("{} {}", verdict_name(result.verdict), result.explanation);
      if (!seen.insert(by_op ? result.op + cause : cause).second) continue;
      seen.insert(result.op + cause);
      chosen.push_back(index);
    }
  }
  return chosen;
}

void shrink_in(const fs::path& folder, std::span<Failure> failures, GraphFormats formats, const JudgeOptions& options) {
  const fs::path scratch = folder / "shrinking";
  shrink(failures, [&](std::span<Trial> trials) {
    for (size_t index = 0; index < trials.size(); ++index) {
      trials[index].folder = scratch / std::to_string(index);
      write_case(trials[index].c, trials[index].folder, formats);
    }
    run_trials(trials, options, scratch / log_file);
  });
  std::error_code ignored;
  fs::remove_all(scratch, ignored);
}

SuiteReport judge_suite(const fs::path& folder, const SuiteOptions& suite, const JudgeOptions& options) {
  check(options);
  std::vector<Trial> trials = written_trials(folder, suite, options.progress);
  run_trials(trials, options, folder / log_file);
  const std::vector<Explanation> explanations = explain(trials);
  SuiteReport report{.seed = suite.seed};
  for (size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    report.cases.push_back({trial.c.name, std::string(trial.c.op_name()), trial.verdict, trial.detail,
                            explanations[index].text, suite.replay.empty() ? trial.folder : suite.replay[index]});
  }

  // Where nothing passes and nothing is computed, the backend is not set up, and no case is to blame.
  const bool works = report.count(Verdict::passed) + report.count(Verdict::mismatch) > 0 || !suite.replay.empty();
  const std::vector<size_t> chosen = worth_shrinking(report.cases, works ? options.shrink : 0);
  std::vector<Failure> failures;
  for (const size_t index : chosen) failures.push_back({trials[index], explanations[index].hypothesis});
  shrink_in(folder, failures, formats_of(suite), options);
  for (size_t index = 0; index < chosen.size(); ++index) {
    const Trial& small = failures[index].trial;
    CaseResult& result = report.cases[chosen[index]];
    result.shrunk_folder = folder / "shrunk" / result.name;
    result.shrunk_detail = operands_of(small.c) + ": " + small.detail;
    write_case(small.c, result.shrunk_folder, formats_of(suite));
    if (small.verdict == Verdict::mismatch) write_npy(small.output, result.shrunk_folder / output_file);
  }
  return report;
}

}  // namespace

int64_t write_suite(const fs::path& folder, const SuiteOptions& suite, const ProgressCallback& progress) {
  return passing_errors_on([&] { return std::ssize(written_trials(folder, suite, progress)); });
}

SuiteReport judge(const fs::path& folder, const SuiteOptions& suite, const JudgeOptions& options) {
  return passing_errors_on([&] { return judge_suite(folder, suite, options); });
}

}  // namespace quantiler::driver
