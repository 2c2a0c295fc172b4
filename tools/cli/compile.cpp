#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/html.h>
#include <quantiler/tools/driver/internal/checks.h>

#include "accuracy_arguments.h"
#include "arguments.h"
#include "command.h"
#include "display.h"
#include "edit_arguments.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct CompileArguments {
  std::string model;
  std::string output;
  std::string calibrate;
  std::vector<std::string> statistics;
  AccuracyArguments accuracy;
  std::string arithmetic = "native";
  EditArguments edits;
  std::string target = "host";
  std::string scratchpad;
  std::string ram;
  std::string flash;
  std::optional<int64_t> tile;
  std::vector<std::string> shapes;
  RandomArguments random;
  bool require_integer = false;
  bool trace = false;
  std::string report;
};

Syntax compile_syntax(CompileArguments& arguments) {
  std::string targets;
  for (const std::string& name : driver::target_names()) targets += (targets.empty() ? "" : ", ") + name;
  const Options own{
      {"model", &arguments.model, "FILE", "An .onnx, .tflite, .qir or .json model", Form::required},
      {"-o,--output", &arguments.output, "P.qtp", "The program to write", Form::required},
      {"--calibrate", &arguments.calibrate, "DATA", "Typical inputs: .npz, .npy or a folder of them"},
      {"--statistics", &arguments.statistics, "S.qstats", "Instead, what `calibrate` saved; several are merged",
       Form::words},
      {"--target", &arguments.target, "NAME|FILE", "A JSON file, or one of " + targets + " (default: host)"},
      {"--scratchpad", &arguments.scratchpad, "BYTES",
       "The on-chip memory to fit, such as 32KiB, or 'smallest' with nothing spilled (default: the target's)"},
      {"--ram", &arguments.ram, "BYTES", "Fit the C export's inputs, outputs, arena and stack in this"},
      {"--flash", &arguments.flash, "BYTES", "Fit its code and constants in this"},
      {"--tile", &arguments.tile, "N", "The length of the tiles of every draw, in elements"},
      shape_option(arguments.shapes),
      {"--require-integer", &arguments.require_integer, "", "Exit 1 and write nothing if an op stays in float"},
      trace_option(arguments.trace),
      report_or_page_option(arguments.report),
  };
  const Options arithmetic{
      {"--arithmetic", &arguments.arithmetic, "KIND", "native (default), or tflite to export a .tflite file",
       Form::plain, accuracy_group},
  };
  return {.name = "compile",
          .summary = "Turn a model into an integer-only, tiled program",
          .options = {own, random_options(arguments.random), accuracy_options(arguments.accuracy), arithmetic,
                      edit_options(arguments.edits)},
          .footer =
              "Examples:\n"
              "  quantiler compile model.onnx --calibrate samples.npz -o model.qtp\n"
              "  quantiler compile qdq.onnx --target npu --scratchpad 32KiB --require-integer -o model.qtp"};
}

std::string summarize_proofs(const std::vector<driver::ProvedNode>& proofs) {
  const auto count = [&](const char* status) {
    return std::ranges::count(proofs, status, &driver::ProvedNode::status);
  };
  int64_t steps = 1;
  for (const driver::ProvedNode& proof : proofs) {
    if (proof.status == "bounded") steps = std::max(steps, proof.max_steps);
  }
  return fmt::format("{} exact, {} within {}, {} unproved", count_of(count("exact"), "node"), count("bounded"),
                     count_of(steps, "step"), count("unproved"));
}

void print_codes(std::string_view role, const std::vector<driver::TensorSpec>& ports) {
  for (const driver::TensorSpec& port : ports) {
    if (!port.affine || !port.affine->is_per_tensor()) continue;
    print_field(role, fmt::format("{}: {}, scale {}, zero point {}", port.name, to_string(port.dtype),
                                  port.affine->scale(), port.affine->zero_point()));
  }
}

void print_smallest(const driver::Cost& cost) {
  std::string text = fmt::format("{} bytes is the smallest found with nothing spilled", cost.scratchpad_bytes);
  if (cost.compulsory_traffic_bytes > 0) {
    text += fmt::format(", at {:.2f} times the least traffic", static_cast<double>(cost.external_traffic_bytes) /
                                                                   static_cast<double>(cost.compulsory_traffic_bytes));
  }
  print_field("scratchpad", text);
}

std::optional<int64_t> parse_budget(const char* option, const std::string& text) {
  if (text.empty()) return std::nullopt;
  return in_context([&] { return option; }, [&] { return driver::parse_bytes(text); });
}

void print_board(const BoardUse& board) {
  print_field("RAM", to_string(board.ram));
  print_field("",
              fmt::format("that holds {} bytes of inputs and {} of outputs", board.input_bytes, board.output_bytes));
  print_field("flash", to_string(board.flash));
  print_field("bounds", "for " + board.compiler);
}

Status execute_compile(const CompileArguments& arguments) {
  std::vector<std::string> inputs = arguments.statistics;
  inputs.insert(inputs.end(), {arguments.model, arguments.calibrate, arguments.target, arguments.accuracy.overrides});
  OutputFiles files(arguments.output, arguments.report, inputs, ReportFormats::json_or_html);
  OutputFiles::expect_extension(arguments.output, ".qtp", "compile writes a program");
  ProgressLine progress;
  driver::CompileOptions options{.calibration = open_data(arguments.calibrate),
                                 .target = arguments.target,
                                 .shapes = parse_shapes(arguments.shapes),
                                 .random = parse_random(arguments.random),
                                 .progress = arguments.trace ? nullptr : progress.callback(),
                                 .trace = arguments.trace ? print_rule_event : RuleTrace()};
  options.statistics = load_statistics(arguments.statistics);
  options.accuracy = parse_accuracy(arguments.accuracy);
  options.accuracy.arithmetic = driver::parse_arithmetic(arguments.arithmetic);
  options.histograms = files.wants_html();
  options.draw_tile = arguments.tile;
  options.smallest_scratchpad = arguments.scratchpad == "smallest";
  if (!options.smallest_scratchpad)
    options.scratchpad_bytes = parse_budget("--scratchpad, unless it is 'smallest'", arguments.scratchpad);
  options.ram_bytes = parse_budget("--ram", arguments.ram);
  options.flash_bytes = parse_budget("--flash", arguments.flash);
  const auto [program, report] =
      driver::compile(driver::load_edited(arguments.model, parse_edits(arguments.edits)), options);
  progress.clear();

  const std::optional<std::string> in_float = driver::ops_left_in_float(report);
  if (arguments.require_integer && in_float) {
    print_error(fmt::format("{}: not integer-only: {}", arguments.model, *in_float));
    return Status::check_failed;
  }
  if (const std::optional<std::string> missed = driver::missed_target(report.precision)) {
    print_error(fmt::format("{}: {}", arguments.model, *missed));
    return Status::check_failed;
  }
  int64_t size = 0;
  files.stage([&size, &compiled = program](const std::filesystem::path& path) {
    compiled.save(path);
    size = static_cast<int64_t>(std::filesystem::file_size(path));
  });
  files.commit(files.wants_html() ? to_html(program, report) : to_json(report));

  fmt::print("Compiled {} ({}) for {}\n", arguments.output, format_bytes(size), report.target);
  print_field("arithmetic", in_float.value_or("integer-only"));
  if (report.calibration_samples > 0) print_field("calibration", count_of(report.calibration_samples, "sample"));
  if (!report.proofs.empty()) print_field("proofs", summarize_proofs(report.proofs));
  if (report.precision) print_precision(*report.precision);
  print_codes("input", report.inputs);
  print_codes("output", report.outputs);
  print_codes("state", driver::state_of(program));
  if (options.smallest_scratchpad) print_smallest(report.cost);
  print_cost(report.cost);
  if (report.board) print_board(*report.board);
  return Status::done;
}

}  // namespace

Command compile_command() { return command_of(compile_syntax, execute_compile); }

}  // namespace quantiler::cli
