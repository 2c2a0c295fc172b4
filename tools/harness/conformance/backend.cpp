#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/npy.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/harness/conformance/arithmetic.h>
#include <quantiler/tools/harness/conformance/backend.h>
#include <quantiler/tools/harness/conformance/case_files.h>
#include <quantiler/tools/harness/conformance/graphs.h>
#include <quantiler/tools/harness/conformance/process.h>

namespace quantiler::harness {
namespace {
namespace fs = std::filesystem;

void conclude(Trial& trial, Verdict verdict, std::string detail) {
  trial.verdict = verdict;
  trial.detail = std::move(detail);
}

void expect_type(const Case& c, DType dtype, const Shape& shape) {
  if (dtype == c.y_dtype && shape == c.y_shape()) return;
  fail("the output is {}{}, but must be {}{}", to_string(dtype), to_string(shape), to_string(c.y_dtype),
       to_string(c.y_shape()));
}

void grade(Trial& trial, const Tensor& output, int64_t tolerance) {
  expect_type(trial.c, output.dtype(), output.shape());
  trial.output = output;
  const Ints expected = compute(trial.c, trial.c.rounding, Fault::none);
  int64_t wrong = 0;
  int64_t worst = 0;
  std::string first;
  Ints at(output.rank());
  for (int64_t index = 0; index < output.size(); ++index, advance_index(at, output.shape())) {
    const int64_t error = std::abs(output.integer(index) - expected[index]);
    if (error <= tolerance) continue;
    if (wrong++ == 0) first = fmt::format("y{} is {}, not {}", to_string(at), output.integer(index), expected[index]);
    worst = std::max(worst, error);
  }
  if (wrong == 0) return conclude(trial, Verdict::passed, {});
  conclude(trial, Verdict::mismatch,
           fmt::format("{} of {} wrong, by up to {}; {}", wrong, output.size(), worst, first));
}

bool has(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// The end of a file on one line, since that is where a backend says what went wrong.
std::string last_words(const fs::path& path) {
  constexpr size_t most = 300;
  try {
    const MappedFile file = read_file(path);
    std::string text(file.text().substr(file.text().size() - std::min(file.text().size(), most)));
    std::ranges::replace(text, '\n', ' ');
    return text.erase(text.find_last_not_of(" \r\t") + 1);
  } catch (const Error& error) {
    return error.what();
  }
}

bool is_answered(const Trial& trial) {
  return has(trial.folder / output_file) || has(trial.folder / unsupported_file) || has(trial.folder / error_file);
}

class CommandRunner {
 public:
  CommandRunner(const driver::JudgeOptions& options, const fs::path& log)
      : command_(std::get<driver::CommandBackend>(options.backend)),
        options_(options),
        log_(log),
        pulse_(options.progress) {}

  void run(std::span<Trial> trials) {
    for (size_t done = 0; done < trials.size();) {
      pulse_.report({"testing", static_cast<int64_t>(done), std::ssize(trials)});
      done += run_batch(trials.subspan(done, std::min<size_t>(command_.batch, trials.size() - done)));
    }
  }

 private:
  ProcessEnd call(std::span<Trial> trials) {
    std::vector<std::string> words = command_.words;
    for (const Trial& trial : trials) {
      remove_answers(trial.folder);
      words.push_back(fs::absolute(trial.folder).string());
    }
    size_t answered = 0;
    ProcessEnd end = run_process(std::move(words), log_, command_.timeout_seconds, [&] {
      reach(pulse_.checkpoint());
      const size_t before = answered;
      while (answered < trials.size() && is_answered(trials[answered])) ++answered;
      return answered > before;
    });
    const std::string said = end.failure.empty() ? "" : last_words(log_);
    if (!said.empty()) end.failure += ": " + said;
    return end;
  }

  void read_answer(Trial& trial) const {
    const fs::path& folder = trial.folder;
    if (has(folder / error_file)) return conclude(trial, Verdict::crashed, last_words(folder / error_file));
    if (has(folder / unsupported_file)) {
      return conclude(trial, Verdict::unsupported, last_words(folder / unsupported_file));
    }
    try {
      std::error_code ignored;
      if (!fs::is_regular_file(folder / output_file, ignored)) fail("the command wrote no file {}", output_file);
      NpyReader reader = NpyReader::open(folder / output_file);
      expect_type(trial.c, reader.dtype(), reader.shape());
      grade(trial, reader.read(reader.shape()), options_.tolerance);
    } catch (const Error& error) {
      conclude(trial, Verdict::bad_output, error.what());
    }
  }

  static Verdict verdict_of(const ProcessEnd& end) { return end.timed_out ? Verdict::timed_out : Verdict::crashed; }

  /// Whether the command ended well.
  bool run_alone(Trial& trial) {
    const ProcessEnd end = call({&trial, 1});
    if (end.failure.empty()) {
      read_answer(trial);
    } else {
      conclude(trial, verdict_of(end), end.failure);
    }
    return end.failure.empty();
  }

  /// Gives the number of leading trials that it has decided, which is at least one.
  size_t run_batch(std::span<Trial> trials) {
    if (trials.size() == 1) {
      run_alone(trials[0]);
      return 1;
    }
    const ProcessEnd end = call(trials);
    if (end.failure.empty()) {
      for (Trial& trial : trials) {
        if (is_answered(trial)) {
          read_answer(trial);
        } else {
          run_alone(trial);
        }
      }
      return trials.size();
    }
    // The command died in the first case without an answer, or just after it answered the one before.
    size_t suspect = 0;
    while (suspect + 1 < trials.size() && is_answered(trials[suspect])) read_answer(trials[suspect++]);
    if (run_alone(trials[suspect]) && (suspect == 0 || run_alone(trials[suspect - 1]))) {
      conclude(trials[suspect], verdict_of(end),
               "only in a call with several cases, which a batch of 1 avoids: " + end.failure);
    }
    return suspect + 1;
  }

  const driver::CommandBackend& command_;
  const driver::JudgeOptions& options_;
  const fs::path& log_;
  driver::Pulse pulse_;
};

std::optional<Tensor> run_engine(const Case& c, const driver::EngineOptions& engine) {
  if (c.rounding == Scaling::f32) return std::nullopt;
  const driver::Program program = driver::compile(driver::Model::from_graph(integer_graph(c), c.name)).program;
  return driver::Runner(program, engine).run(c.w_is_input() ? Tensors{c.x, c.w} : Tensors{c.x})[0];
}

void run_in_process(Trial& trial, const driver::JudgeOptions& options) {
  const auto* engine = std::get_if<driver::EngineOptions>(&options.backend);
  std::optional<Tensor> output;
  try {
    output = engine ? run_engine(trial.c, *engine) : std::get<driver::FunctionBackend>(options.backend)(trial.folder);
  } catch (const std::exception& error) {
    return conclude(trial, Verdict::crashed, error.what());
  }
  if (!output) return conclude(trial, Verdict::unsupported, engine ? "the engines have no float rounding" : "");
  try {
    grade(trial, *output, options.tolerance);
  } catch (const Error& error) {
    conclude(trial, Verdict::bad_output, error.what());
  }
}

}  // namespace

void run_trials(std::span<Trial> trials, const driver::JudgeOptions& options, const fs::path& log) {
  if (std::holds_alternative<driver::CommandBackend>(options.backend)) return CommandRunner(options, log).run(trials);
  int64_t done = 0;
  for (Trial& trial : trials) {
    driver::report_progress(options.progress, {"testing", done++, std::ssize(trials)});
    run_in_process(trial, options);
  }
}

}  // namespace quantiler::harness
