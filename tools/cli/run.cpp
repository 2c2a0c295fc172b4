#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/run.h>

#include "arguments.h"
#include "command.h"
#include "display.h"
#include "edit_arguments.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct RunArguments {
  std::string file;
  std::string input;
  std::string output;
  std::string engine;
  int threads = 0;
  std::string isa;
  std::optional<int64_t> runs;
  RandomArguments random;
  std::vector<std::string> shapes;
  EditArguments edits;
  std::string trace;
  std::string report;
};

Syntax run_syntax(RunArguments& arguments) {
  const Options own{
      {"file", &arguments.file, "FILE", "A .qtp program, or an .onnx, .tflite, .qir or .json model", Form::required},
      {"--input", &arguments.input, "DATA", "The samples: .npz, .npy or a folder of them"},
      {"-o,--output", &arguments.output, "OUT.npz", "The outputs, concatenated along axis 0", Form::required},
      {"--engine", &arguments.engine, "NAME", "cpu, sim or reference (default for a program: cpu)"},
      {"--trace", &arguments.trace, "T.json", "For sim: a Chrome trace of one run, in estimated cycles"},
      {"--runs", &arguments.runs, "N", "How often to run a graph that has no inputs"},
      shape_option(arguments.shapes),
      report_option(arguments.report),
  };
  return {.name = "run",
          .summary = "Run a program, or evaluate a model as written",
          .options = {own, cpu_options(arguments.threads, arguments.isa), random_options(arguments.random),
                      edit_options(arguments.edits)},
          .footer =
              "Examples:\n"
              "  quantiler run model.qtp --input images.npz -o scores.npz\n"
              "  quantiler run model.qtp --input image.npy -o scores.npz --engine sim --report counters.json"};
}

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

Status execute_run(const RunArguments& arguments) {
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

}  // namespace

Command run_command() { return command_of(run_syntax, execute_run); }

}  // namespace quantiler::cli
