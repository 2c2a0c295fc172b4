#include <quantiler/tools/driver/bench.h>

#include <fmt/core.h>

#include "arguments.h"
#include "command.h"
#include "display.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct BenchArguments {
  std::string program;
  int threads = 0;
  std::string isa;
  double seconds = 0.5;
  std::string report;
};

Syntax bench_syntax(BenchArguments& arguments) {
  const Options own{
      {"program", &arguments.program, "P.qtp", "The program", Form::required},
      {"--seconds", &arguments.seconds, "X", "How long to keep running (default: 0.5)"},
      report_option(arguments.report),
  };
  return {.name = "bench",
          .summary = "Time a program on this CPU, with made-up inputs",
          .options = {own, cpu_options(arguments.threads, arguments.isa)},
          .footer = "Example:\n  quantiler bench model.qtp --threads 1 --isa avx2"};
}

std::string format_seconds(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.2f} us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.2f} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

Status execute_bench(const BenchArguments& arguments) {
  OutputFiles files({}, arguments.report, {arguments.program});
  const driver::BenchReport report =
      driver::bench(driver::Program::load(arguments.program),
                    {.threads = arguments.threads, .isa = arguments.isa, .seconds = arguments.seconds});
  files.commit(to_json(report));

  fmt::print("{}: {} on {} ({})\n", arguments.program, count_of(report.runs, "run"), count_of(report.threads, "thread"),
             report.isa);
  print_field("fastest", format_seconds(report.min_seconds));
  print_field("median", format_seconds(report.median_seconds));
  return Status::done;
}

}  // namespace

Command bench_command() { return command_of(bench_syntax, execute_bench); }

}  // namespace quantiler::cli
