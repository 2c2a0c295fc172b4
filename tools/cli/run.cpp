#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/run.h>

#include "arguments.h"
#include "commands.h"
#include "display.h"
#include "edit_arguments.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

driver::RunReport run_file(const RunArguments& arguments, const std::filesystem::path& output,
                           const std::filesystem::path& trace) {
  ProgressLine progress;
  const driver::RunOptions options{open_data(arguments.input), arguments.runs, progress.callback(), trace};
  const driver::EngineOptions engine{driver::parse_engine(arguments.engine.empty() ? "cpu" : arguments.engine),
                                     arguments.threads, arguments.isa};
  const driver::Edits edits = parse_edits(arguments.edits);
  if (is_program(arguments.file)) {
    if (has_any(edits))
      fail("{}: a program's inputs, outputs and state are settled; give them to compile", arguments.file);
    if (!arguments.shapes.empty()) fail("{}: a program's shapes are fixed; give --shape to compile", arguments.file);
    if (const auto& [seed, mode, initializer] = arguments.random; !(seed + mode + initializer).empty()) {
      fail("{}: a program's draws are settled; give --seed, --random and --init-weights to compile", arguments.file);
    }
    return driver::run(driver::Program::load(arguments.file), output, options, engine);
  }
  const driver::Model model = driver::load_edited(arguments.file, edits);
  if (!engine.isa.empty() || (!arguments.engine.empty() && engine.kind != driver::EngineKind::reference)) {
    fail("{}: a model runs only on the engine 'reference'; compile it for the others", arguments.file);
  }
  return driver::run(model, output, options, parse_shapes(arguments.shapes), parse_random(arguments.random));
}

}  // namespace

Status execute(const RunArguments& arguments) {
  OutputFiles files(arguments.output, arguments.report, {arguments.file, arguments.input});
  OutputFiles::expect_extension(arguments.output, ".npz", "run writes an archive of arrays");
  OutputFiles trace(arguments.trace, "", {arguments.file, arguments.input});
  OutputFiles::expect_extension(arguments.trace, ".json", "a trace is JSON");
  if (trace.replaces_one_of(files)) fail("{}: is given as both the trace and another output", arguments.trace);

  driver::RunReport report;
  files.stage([&](const std::filesystem::path& output) {
    const auto run = [&](const std::filesystem::path& staged_trace) {
      report = run_file(arguments, output, staged_trace);
    };
    if (arguments.trace.empty()) return run({});
    trace.stage(run);
  });
  files.commit(to_json(report), [&] { trace.commit(""); });

  const std::string isa = report.isa.empty() ? "" : fmt::format(" ({})", report.isa);
  fmt::print("Wrote {}: {} on {}{}\n", arguments.output, count_of(report.runs, "run"), report.engine, isa);
  if (const auto& counted = report.simulated) {
    print_field("scratchpad", format_bytes(counted->scratchpad_peak_bytes) + " at the peak");
    print_field("traffic", format_bytes(counted->external_traffic_bytes) + " a run");
    print_field("cycles", fmt::format("{} a run, estimated; DMA is busy in {} and kernels in {}", counted->cycles,
                                      counted->dma_cycles, counted->compute_cycles));
    if (!arguments.trace.empty()) print_field("trace", arguments.trace);
  }
  return Status::done;
}

}  // namespace quantiler::cli
