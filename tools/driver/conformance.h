// Conformance suites for integer kernels. docs/harness.md describes the cases, their files and the protocol.
#pragma once

#include <quantiler/ir/tensor.h>
#include <quantiler/tools/driver/progress.h>
#include <quantiler/tools/driver/runner.h>

#include <filesystem>
#include <optional>
#include <variant>

namespace quantiler::driver {

struct SuiteOptions {
  std::vector<std::string> ops;                     ///< Empty for all.
  std::vector<std::string> types{"int8"};           ///< int8, uint8, uint8-int8 or int16.
  std::vector<std::string> roundings{"single"};     ///< single, double or float.
  std::vector<std::string> graphs{"onnx", "tosa"};  ///< Written beside each case's JSON.
  uint64_t seed = 0;
  int64_t repeats = 3;                        ///< Cases for each op, type, rounding and aim.
  std::vector<std::filesystem::path> replay;  ///< Folders of saved cases, in place of generated ones.
};

/// A program that is given the folders of cases as its last arguments. No shell is involved.
struct CommandBackend {
  std::vector<std::string> words;
  double timeout_seconds = 30;  ///< For each case.
  int64_t batch = 256;          ///< At most this many folders in one call.
};

/// Computes the case in a folder within this process, or gives nothing for one that it does not support.
using FunctionBackend = std::function<std::optional<Tensor>(const std::filesystem::path&)>;

struct JudgeOptions {
  std::variant<EngineOptions, CommandBackend, FunctionBackend> backend;
  int64_t tolerance = 0;  ///< In codes.
  int64_t shrink = 8;     ///< At most this many failures are shrunk: one for each op and cause.
  ProgressCallback progress;
};

enum class Verdict { passed, unsupported, mismatch, crashed, timed_out, bad_output };
std::string_view verdict_name(Verdict verdict);

struct CaseResult {
  std::string name;
  std::string op;
  Verdict verdict = Verdict::passed;
  std::string detail;       ///< What was seen.
  std::string explanation;  ///< Of a mismatch. May be empty.
  std::filesystem::path folder;
  std::filesystem::path shrunk_folder;  ///< Empty unless this failure was shrunk.
  std::string shrunk_detail;

  bool failed() const { return verdict != Verdict::passed && verdict != Verdict::unsupported; }
};

struct SuiteReport {
  uint64_t seed = 0;
  std::vector<CaseResult> cases;

  int64_t count(Verdict verdict) const;
  int64_t failures() const;
};

/// Gives the number of cases. The folder must be new, empty, or hold an earlier suite.
int64_t write_suite(const std::filesystem::path& folder, const SuiteOptions& suite = {},
                    const ProgressCallback& progress = {});
/// Writes the suite and runs it. What the backend does wrong is in the report; only one that cannot start fails.
SuiteReport judge(const std::filesystem::path& folder, const SuiteOptions& suite, const JudgeOptions& options);

std::string to_json(const SuiteReport& report);
std::string to_junit(const SuiteReport& report);

}  // namespace quantiler::driver
