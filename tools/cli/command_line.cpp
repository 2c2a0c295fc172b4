// The only file that includes CLI11, which is slow to compile.
#include <quantiler/ir/error.h>
#include <quantiler/rewrite/passes.h>
#include <quantiler/tools/driver/compile.h>

#include <CLI/CLI.hpp>

#include "commands.h"

namespace quantiler::cli {
namespace {

/// An unset shell variable gives an empty argument, which must not pass for an option that was left out.
std::string refuse_empty(const std::string& value) { return value.empty() ? "the value is empty" : ""; }

CLI::Option* add_text(CLI::App& command, const std::string& name, std::string& value, const std::string& kind,
                      const std::string& help) {
  return command.add_option(name, value, help)->type_name(kind)->check(refuse_empty);
}

void add_report(CLI::App& command, std::string& report) {
  add_text(command, "--report", report, "R.json", "Also write the figures as JSON");
}

void add_report_or_page(CLI::App& command, std::string& report) {
  add_text(command, "--report", report, "R.json|R.html", "Also write the figures as JSON, or as a page with charts");
}

void add_shapes(CLI::App& command, std::vector<std::string>& shapes) {
  command.add_option("--shape", shapes, "The shape of an input; repeat it for several. A symbolic batch defaults to 1")
      ->type_name("NAME=1x3x32x32")
      ->allow_extra_args(false);
}

void add_trace(CLI::App& command, bool& trace) {
  command.add_flag("--trace", trace, "Say on stderr which rule fired at each node, or why it declined");
}

void add_initializer(CLI::App& command, std::string& initializer) {
  add_text(command, "--init-weights", initializer, "NAME", "Replace the weights with draws: uniform, xavier or he");
}

void add_random_options(CLI::App& command, RandomArguments& random) {
  add_text(command, "--seed", random.seed, "N", "The seed of the model's random nodes (default: 0)");
  add_text(command, "--random", random.mode, "MODE",
           "fresh (default): new draws each run; fixed: the same; folded: stored");
  add_initializer(command, random.initializer);
}

void add_cpu_options(CLI::App& command, int& threads, std::string& isa) {
  command.add_option("--threads", threads, "Use at most this many threads (default: one for each core)")
      ->type_name("N");
  add_text(command, "--isa", isa, "NAME",
           "portable, avx2, avx512-vnni or neon-dot (default: the best that this CPU has)");
}

void add_statistics(CLI::App& command, std::vector<std::string>& files, const std::string& help) {
  command.add_option("--statistics", files, help)->type_name("S.qstats")->check(refuse_empty);
}

void add_edit_options(CLI::App& command, EditArguments& edits) {
  const auto add_list = [&](const std::string& name, auto& values, const std::string& kind, const std::string& help) {
    return command.add_option(name, values, help)->type_name(kind)->allow_extra_args(false)->check(refuse_empty);
  };
  for (CLI::Option* option : {
           add_list("--cut-at", edits.cut_at, "TENSOR",
                    "Give this tensor in place of the outputs; repeat it for several"),
           add_text(command, "--sensor", edits.sensor, "INPUT", "Take this input as uint8 (default: the only one)"),
           add_list("--mean", edits.mean, "M[,M...]", "Take uint8, of which the model reads (byte - mean) * scale")
               ->delimiter(','),
           add_list("--scale", edits.scale, "S[,S...]", "That scale, for all channels or for each")->delimiter(','),
           add_list("--channel-order", edits.channel_order, "2,1,0", "The sensor's channel for each of the model's")
               ->delimiter(','),
           command.add_flag("--interleaved", edits.interleaved, "Take uint8 as NHWC where the model has NCHW"),
           add_list("--state", edits.state, "OUT=IN",
                    "Feed a tensor to an input of the next run; repeat it for several"),
           command.add_flag("--keep-variables", edits.keep_variables, "Keep TFLite's LSTM and SVDF state between runs"),
       }) {
    option->group("Inputs, outputs and state");
  }
}

void add_accuracy_options(CLI::App& command, AccuracyArguments& accuracy) {
  const auto add_number = [&](const std::string& name, std::optional<double>& value, const std::string& kind,
                              const std::string& help) {
    return command.add_option(name, value, help)->type_name(kind)->check(refuse_empty);
  };
  for (CLI::Option* option : {
           add_text(command, "--calibration", accuracy.calibration, "METHOD",
                    "minmax (default), percentile, mse or entropy"),
           add_number("--percentile", accuracy.percentile, "P", "For the method percentile (default: 99.99)"),
           add_text(command, "--activations", accuracy.activations, "TYPE", "int8 (default) or int16"),
           add_number("--target-sqnr", accuracy.target_sqnr, "DB",
                      "Widen few tensors to 16 bits to reach this, or exit 1"),
           add_text(command, "--overrides", accuracy.overrides, "F.json",
                    "Types, scales, zero points and ranges by tensor"),
           command.add_flag("--no-equalize", accuracy.no_equalize, "Keep one scale for all channels of an activation"),
           command.add_flag("--no-bias-correction", accuracy.no_bias_correction, "Keep the biases as they are"),
           command.add_flag("--integer-inputs", accuracy.integer_inputs, "Take int8 codes instead of floats"),
           command.add_flag("--integer-outputs", accuracy.integer_outputs, "Give int8 codes instead of floats"),
           add_text(command, "--input-type", accuracy.input_type, "TYPE", "Take codes of int8, uint8 or int16"),
           add_text(command, "--output-type", accuracy.output_type, "TYPE", "Give codes of int8, uint8 or int16"),
       }) {
    option->group("Quantization");
  }
}

CLI::App* add_command(CLI::App& app, CompileArguments& arguments) {
  CLI::App& command = *app.add_subcommand("compile", "Turn a model into an integer-only, tiled program");
  std::string targets;
  for (const std::string& name : driver::target_names()) targets += (targets.empty() ? "" : ", ") + name;
  add_text(command, "model", arguments.model, "FILE", "An .onnx, .tflite, .qir or .json model")->required();
  add_text(command, "-o,--output", arguments.output, "P.qtp", "The program to write")->required();
  add_text(command, "--calibrate", arguments.calibrate, "DATA", "Typical inputs: .npz, .npy or a folder of them");
  add_statistics(command, arguments.statistics, "Instead, what `calibrate` saved; several are merged");
  add_text(command, "--target", arguments.target, "NAME|FILE",
           "A JSON file, or one of " + targets + " (default: host)");
  add_text(command, "--scratchpad", arguments.scratchpad, "BYTES",
           "The on-chip memory to fit, such as 32KiB, or 'smallest' with nothing spilled (default: the target's)");
  add_text(command, "--ram", arguments.ram, "BYTES", "Fit the C export's inputs, outputs, arena and stack in this");
  add_text(command, "--flash", arguments.flash, "BYTES", "Fit its code and constants in this");
  command.add_option("--tile", arguments.tile, "The length of the tiles of every draw, in elements")
      ->type_name("N")
      ->check(refuse_empty);
  add_shapes(command, arguments.shapes);
  add_random_options(command, arguments.random);
  command.add_flag("--require-integer", arguments.require_integer, "Exit 1 and write nothing if an op stays in float");
  add_trace(command, arguments.trace);
  add_report_or_page(command, arguments.report);
  add_accuracy_options(command, arguments.accuracy);
  add_text(command, "--arithmetic", arguments.accuracy.arithmetic, "KIND",
           "native (default), or tflite to export a .tflite file")
      ->group("Quantization");
  add_edit_options(command, arguments.edits);
  command.footer(
      "Examples:\n"
      "  quantiler compile model.onnx --calibrate samples.npz -o model.qtp\n"
      "  quantiler compile qdq.onnx --target npu --scratchpad 32KiB --require-integer -o model.qtp");
  return &command;
}

CLI::App* add_command(CLI::App& app, CalibrateArguments& arguments) {
  CLI::App& command = *app.add_subcommand("calibrate", "Save or merge the statistics that compile needs");
  add_text(command, "model", arguments.model, "FILE", "The model")->required();
  add_text(command, "--input", arguments.input, "DATA", "Typical inputs: .npz, .npy or a folder of them");
  add_statistics(command, arguments.statistics, "Earlier results to merge in");
  add_text(command, "--arithmetic", arguments.arithmetic, "KIND",
           "native (default) or tflite, as compile will have it");
  command
      .add_option("--first-sample", arguments.first_sample,
                  "For random nodes: how many samples come before these (default: those merged in)")
      ->type_name("N")
      ->check(refuse_empty);
  add_text(command, "-o,--output", arguments.output, "S.qstats", "The statistics to write")->required();
  add_shapes(command, arguments.shapes);
  add_random_options(command, arguments.random);
  add_edit_options(command, arguments.edits);
  command.footer(
      "Examples:\n"
      "  quantiler calibrate model.onnx --input part1.npz -o part1.qstats\n"
      "  quantiler calibrate model.onnx --statistics part1.qstats part2.qstats -o all.qstats");
  return &command;
}

CLI::App* add_command(CLI::App& app, RunArguments& arguments) {
  CLI::App& command = *app.add_subcommand("run", "Run a program, or evaluate a model as written");
  add_text(command, "file", arguments.file, "FILE", "A .qtp program, or an .onnx, .tflite, .qir or .json model")
      ->required();
  add_text(command, "--input", arguments.input, "DATA", "The samples: .npz, .npy or a folder of them");
  add_text(command, "-o,--output", arguments.output, "OUT.npz", "The outputs, concatenated along axis 0")->required();
  add_text(command, "--engine", arguments.engine, "NAME", "cpu, sim or reference (default for a program: cpu)");
  add_text(command, "--trace", arguments.trace, "T.json", "For sim: a Chrome trace of one run, in estimated cycles");
  add_cpu_options(command, arguments.threads, arguments.isa);
  command.add_option("--runs", arguments.runs, "How often to run a graph that has no inputs")->type_name("N");
  add_random_options(command, arguments.random);
  add_shapes(command, arguments.shapes);
  add_report(command, arguments.report);
  add_edit_options(command, arguments.edits);
  command.footer(
      "Examples:\n"
      "  quantiler run model.qtp --input images.npz -o scores.npz\n"
      "  quantiler run model.qtp --input image.npy -o scores.npz --engine sim --report counters.json");
  return &command;
}

CLI::App* add_command(CLI::App& app, VerifyArguments& arguments) {
  CLI::App& command = *app.add_subcommand("verify", "Measure a program's error against its source, layer by layer");
  add_text(command, "model", arguments.model, "FILE", "The source model")->required();
  add_text(command, "program", arguments.program, "P.qtp", "The program compiled from it")->required();
  add_text(command, "--input", arguments.input, "DATA", "The samples: .npz, .npy or a folder of them");
  add_text(command, "--labels", arguments.labels, "DATA", "A class number for each sample, to measure top-1");
  add_text(command, "--seed", arguments.seed, "N", "The seed of the model's random nodes (default: the program's)");
  command.add_option("--tolerance", arguments.tolerance, "Exit 1 if an element of an output is further off than this")
      ->type_name("X")
      ->check(refuse_empty);
  add_text(command, "--log", arguments.log, "FILE", "Instead, find the first layer that differs in a self-test's log");
  add_report_or_page(command, arguments.report);
  command.footer(
      "Examples:\n"
      "  quantiler verify model.onnx model.qtp --input test.npz --labels labels.npy\n"
      "  quantiler verify model.onnx model.qtp --input test.npz --tolerance 0.05");
  return &command;
}

CLI::App* add_command(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = *app.add_subcommand("bench", "Time a program on this CPU, with made-up inputs");
  add_text(command, "program", arguments.program, "P.qtp", "The program")->required();
  add_cpu_options(command, arguments.threads, arguments.isa);
  command.add_option("--seconds", arguments.seconds, "How long to keep running (default: 0.5)")->type_name("X");
  add_report(command, arguments.report);
  command.footer("Example:\n  quantiler bench model.qtp --threads 1 --isa avx2");
  return &command;
}

CLI::App* add_command(CLI::App& app, InspectArguments& arguments) {
  CLI::App& command = *app.add_subcommand("inspect", "Show the ops and the type of each value of a model or a program");
  add_text(command, "file", arguments.file, "FILE", "A .qtp program, or an .onnx, .tflite, .qir or .json model");
  add_text(command, "--target", arguments.target, "NAME|FILE",
           "Instead, print a target as JSON, to start your own from");
  CLI::Option* graph =
      command.add_flag("--graph", arguments.graph, "List every node, with its operands and attributes");
  CLI::Option* schedule =
      command.add_flag("--schedule", arguments.schedule, "List a program's loops, transfers and kernel calls");
  CLI::Option* value = add_text(command, "--value", arguments.value, "NAME", "Tell where this value's scale came from");
  command.add_flag("--dot", arguments.dot, "Print only a picture, for Graphviz")->excludes(graph, schedule, value);
  add_text(command, "-o,--output", arguments.output, "X.dot", "Write that picture to a file");
  add_report(command, arguments.report);
  command.footer(
      "Examples:\n"
      "  quantiler inspect model.onnx --value logits\n"
      "  quantiler inspect model.qtp --dot | dot -Tsvg > model.svg");
  return &command;
}

CLI::App* add_command(CLI::App& app, OptArguments& arguments) {
  CLI::App& command = *app.add_subcommand("opt", "Simplify, quantize or convert a model");
  add_text(command, "model", arguments.model, "FILE", "An .onnx, .tflite, .qir or .json model")->required();
  add_text(command, "-o,--output", arguments.output, "OUT", "The model to write: .onnx, .qir or .json")->required();
  add_text(command, "--passes", arguments.passes, "a,b|none", "The passes to run, in order (default: clean-up)");
  add_initializer(command, arguments.initializer);
  add_text(command, "--calibrate", arguments.calibrate, "DATA", "Typical inputs, for the pass quantize");
  add_shapes(command, arguments.shapes);
  add_trace(command, arguments.trace);
  add_report(command, arguments.report);
  add_accuracy_options(command, arguments.accuracy);
  std::string passes = "Passes:\n";
  for (const Pass& pass : builtin_passes()) passes += fmt::format("  {:<18}{}\n", pass.name, pass.summary);
  command.footer(passes +
                 "\nExamples:\n"
                 "  quantiler opt model.onnx -o smaller.onnx\n"
                 "  quantiler opt model.onnx --passes quantize --calibrate samples.npz -o qdq.onnx");
  return &command;
}

CLI::App* add_command(CLI::App& app, ExportArguments& arguments) {
  CLI::App& command = *app.add_subcommand("export", "Write a program for another toolchain");
  add_text(command, "program", arguments.program, "P.qtp", "The program")->required();
  add_text(command, "-o,--output", arguments.output, "OUT", "The file to write: .c, .onnx, .tflite or .tosa")
      ->required();
  add_text(command, "--form", arguments.form, "FORM", "ONNX: qdq (default), which runtimes accelerate, or integer");
  command.add_flag("--main", arguments.main, "C: also write OUT_main.c, a host program over raw tensor files");
  add_text(command, "--prefix", arguments.prefix, "NAME", "C: what every symbol starts with (default: OUT's name)");
  add_text(command, "--self-test", arguments.self_test, "DATA", "C: embed samples and each layer's checksum");
  command.add_option("--samples", arguments.samples, "C: how many samples the self-test has at most (default: 2)")
      ->type_name("N")
      ->check(refuse_empty);
  command.footer(
      "Examples:\n"
      "  quantiler export model.qtp -o net.c --main\n"
      "  quantiler export model.qtp -o exact.onnx --form integer");
  return &command;
}

CLI::App* add_command(CLI::App& app, GenArguments& arguments) {
  CLI::App& command = *app.add_subcommand("gen", "Make test data from a TOSA generator config");
  add_text(command, "config", arguments.config, "CONFIG.json", "The config, or a TOSA test's desc.json")->required();
  add_text(command, "--tensor", arguments.tensor, "NAME", "Which of its tensors to make")->required();
  add_text(command, "-o,--output", arguments.output, "OUT", "The file to write: raw .bin, or .npy")->required();
  add_text(command, "--dialect", arguments.dialect, "YEAR",
           "2024, 2025 or 2026 (default: 2025 for a config of version 0.1, else 2026)");
  command.footer("Example:\n  quantiler gen config.json --tensor input -o input.npy --dialect 2026");
  return &command;
}

CLI::App* add_command(CLI::App& app, TestArguments& arguments) {
  CLI::App& command = *app.add_subcommand("test", "Write a conformance suite for integer kernels, and judge a backend");
  const auto add_list = [&](const std::string& name, std::vector<std::string>& words, const std::string& help) {
    command.add_option(name, words, help)
        ->type_name("a,b")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(refuse_empty);
  };
  const auto add_number = [&](const std::string& name, auto& value, const std::string& help) {
    command.add_option(name, value, help)->type_name("N")->check(refuse_empty);
  };
  command.add_option("command", arguments.command, "After --: your backend, which is given the folders of cases");
  add_text(command, "--backend", arguments.backend, "NAME", "Instead, one of ours: cpu, sim or reference");
  add_text(command, "-o,--output", arguments.output, "DIR", "The suite's folder (default: quantiler-suite)");
  add_list("--ops", arguments.ops,
           "conv, depthwise, fully_connected, matmul, add, mul, average_pool, max_pool, rescale, table (default: all)");
  add_list("--types", arguments.types, "int8 (default), uint8, uint8-int8, int16");
  add_list("--rounding", arguments.roundings, "single (default), double, float");
  add_list("--graphs", arguments.graphs, "onnx, tosa or none, beside each case's JSON (default: both)");
  add_text(command, "--seed", arguments.seed, "N", "The seed of the cases (default: 0)");
  add_number("--repeats", arguments.repeats, "Cases for each op, type, rounding and aim (default: 3)");
  command.add_option("--replay", arguments.replay, "Run a saved case instead; repeat it for several")
      ->type_name("CASE")
      ->allow_extra_args(false)
      ->check(refuse_empty);
  add_number("--tolerance", arguments.tolerance, "Accept outputs this many codes off (default: 0)");
  add_number("--timeout", arguments.timeout, "Seconds that the command has for each case (default: 30)");
  add_number("--batch", arguments.batch, "Give the command at most this many cases at once (default: 256)");
  add_number("--shrink", arguments.shrink, "Shrink at most this many failures (default: 8)");
  add_text(command, "--junit", arguments.junit, "J.xml", "Also write the verdicts as JUnit XML");
  add_report(command, arguments.report);
  command.footer(
      "Examples:\n"
      "  quantiler test --ops conv,add --rounding double -- ./my_kernels\n"
      "  quantiler test --rounding float -- python examples/adapters/onnx_runtime.py");
  return &command;
}

CLI::App* add_command(CLI::App& app, HashArguments& arguments) {
  CLI::App& command = *app.add_subcommand("hash", "Fingerprint a graph, whatever its names, node order and format");
  add_text(command, "file", arguments.file, "FILE", "A model or a .qtp program")->required();
  command.footer("Example:\n  quantiler hash model.onnx");
  return &command;
}

CLI::App* add_command(CLI::App& app, DiffArguments& arguments) {
  CLI::App& command = *app.add_subcommand("diff", "Show the first difference between two graphs, and exit 1 on one");
  add_text(command, "first", arguments.left, "FILE", "A model or a .qtp program")->required();
  add_text(command, "second", arguments.right, "FILE", "Another")->required();
  command.footer("Example:\n  quantiler diff before.onnx after.onnx");
  return &command;
}

template <typename Arguments>
void offer(CLI::App& app, Status& status) {
  const auto arguments = std::make_shared<Arguments>();
  add_command(app, *arguments)->callback([arguments, &status] { status = execute(*arguments); });
}

/// CLI11 would call a misspelt command an unexpected argument.
void expect_command(const CLI::App& app, std::string_view word) {
  std::string names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == word) return;
    names += (names.empty() ? "" : ", ") + command->get_name();
  }
  const std::string cause = word.empty() ? "" : fmt::format("there is no command '{}'; ", word);
  fail("{}name a command: {}; see --help", cause, names);
}

}  // namespace

Status run_command_line(int argc, const char* const* argv) {
  CLI::App app("Compiles a trained model into an integer-only, tiled program.", "quantiler");
  app.set_version_flag("--version", "quantiler " QUANTILER_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  Status status = Status::done;
  offer<CompileArguments>(app, status);
  offer<CalibrateArguments>(app, status);
  offer<RunArguments>(app, status);
  offer<VerifyArguments>(app, status);
  offer<BenchArguments>(app, status);
  offer<ExportArguments>(app, status);
  offer<TestArguments>(app, status);
  offer<OptArguments>(app, status);
  offer<InspectArguments>(app, status);
  offer<GenArguments>(app, status);
  offer<HashArguments>(app, status);
  offer<DiffArguments>(app, status);
  app.footer(
      "Example:\n"
      "  quantiler compile model.onnx --calibrate samples.npz -o model.qtp\n"
      "  quantiler verify model.onnx model.qtp --input test.npz\n\n"
      "`quantiler COMMAND --help` says more. Exit status: 0 done, 1 a requested check failed, 2 bad input or usage.");

  const std::string_view first = argc > 1 ? argv[1] : "";
  if (!first.starts_with('-')) expect_command(app, first);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::done;
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    fail("{}; see `quantiler {}--help`", error.what(), command);
  }
  if (app.get_subcommands().empty()) expect_command(app, "");
  return status;
}

}  // namespace quantiler::cli
