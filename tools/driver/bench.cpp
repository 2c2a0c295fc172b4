#include <quantiler/ir/interval.h>
#include <quantiler/tools/driver/bench.h>
#include <quantiler/tools/driver/internal/engines.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

namespace quantiler::driver {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t fewest_runs = 5;
constexpr size_t most_runs = 1'000'000;

/// Floats lie in [-1, 1] and codes cover their range. Wider integers may be indices or divisors, so they are all 1.
Tensor made_up(const TensorSpec& input) {
  Tensor tensor(input.dtype, input.shape);
  Interval range{1, 1};
  if (is_float(input.dtype)) {
    range = {-1, 1};
  } else if (is_integer(input.dtype) && bit_width(input.dtype) <= 16) {
    range = {static_cast<double>(lowest(input.dtype)), static_cast<double>(highest(input.dtype))};
  }
  std::minstd_rand generator;
  std::uniform_real_distribution<double> fraction;
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, std::lerp(range.min, range.max, fraction(generator)));
  return tensor;
}

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

}  // namespace

BenchReport bench(const Program& program, const BenchOptions& options) {
  if (!std::isfinite(options.seconds) || options.seconds < 0) {
    fail("cannot run for {} seconds; a finite time of 0 or more would work", options.seconds);
  }
  const EngineOptions engine_options{.threads = options.threads, .isa = options.isa};
  const std::unique_ptr<Engine> engine = make_engine(program, engine_options);
  Tensors inputs;
  for (const TensorSpec& input : specs_of(program.graph(), program.graph().inputs())) inputs.push_back(made_up(input));

  engine->run(inputs, 0);  // Warms the caches and starts the threads.
  std::vector<double> times;
  const Clock::time_point begin = Clock::now();
  while (times.size() < fewest_runs || (times.size() < most_runs && seconds_since(begin) < options.seconds)) {
    passing_errors_on([&] { report_progress(options.progress, {"timing"}); });
    const Clock::time_point start = Clock::now();
    engine->run(inputs, times.size());
    times.push_back(seconds_since(start));
  }
  std::ranges::sort(times);

  const CpuOptions cpu = cpu_options(engine_options);
  return {.isa = isa_name(*cpu.isa),
          .threads = cpu.threads,
          .runs = std::ssize(times),
          .min_seconds = times.front(),
          .median_seconds = times[times.size() / 2]};
}

}  // namespace quantiler::driver
