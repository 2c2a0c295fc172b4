#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/internal/calibrating.h>

#include "arguments.h"
#include "command.h"
#include "display.h"
#include "edit_arguments.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct CalibrateArguments {
  std::string model;
  std::string input;
  std::vector<std::string> statistics;
  std::optional<int64_t> first_sample;
  std::string arithmetic = "native";
  std::string output;
  std::vector<std::string> shapes;
  RandomArguments random;
  EditArguments edits;
};

Syntax calibrate_syntax(CalibrateArguments& arguments) {
  const Options own{
      {"model", &arguments.model, "FILE", "The model", Form::required},
      {"--input", &arguments.input, "DATA", "Typical inputs: .npz, .npy or a folder of them"},
      {"--statistics", &arguments.statistics, "S.qstats", "Earlier results to merge in", Form::words},
      {"-o,--output", &arguments.output, "S.qstats", "The statistics to write", Form::required},
      {"--first-sample", &arguments.first_sample, "N",
       "For random nodes: how many samples come before these (default: those merged in)"},
      {"--arithmetic", &arguments.arithmetic, "KIND", "native (default) or tflite, as compile will have it"},
      shape_option(arguments.shapes),
  };
  return {.name = "calibrate",
          .summary = "Save or merge the statistics that compile needs",
          .options = {own, random_options(arguments.random), edit_options(arguments.edits)},
          .footer =
              "Examples:\n"
              "  quantiler calibrate model.onnx --input part1.npz -o part1.qstats\n"
              "  quantiler calibrate model.onnx --statistics part1.qstats part2.qstats -o all.qstats"};
}

driver::Statistics statistics_for(const CalibrateArguments& arguments) {
  const std::optional<driver::Statistics> earlier = load_statistics(arguments.statistics);
  const std::optional<driver::Data> data = open_data(arguments.input);
  if (!data && !earlier) fail("give samples with --input, or files to merge with --statistics");
  if (!data && arguments.first_sample) fail("--first-sample needs --input");
  ProgressLine progress;
  const driver::CalibrateOptions options{
      .shapes = parse_shapes(arguments.shapes),
      .random = parse_random(arguments.random),
      .arithmetic = driver::parse_arithmetic(arguments.arithmetic),
      .first_sample = arguments.first_sample.value_or(earlier ? earlier->samples() : 0),
      .progress = progress.callback()};
  const driver::Model model = driver::load_edited(arguments.model, parse_edits(arguments.edits));
  if (!earlier) return driver::calibrate(model, data.value(), options);
  driver::statistics_of(driver::prepared_graph(model, options), *earlier);  // Fails before any long work.
  return data ? driver::Statistics::merge({*earlier, driver::calibrate(model, *data, options)}) : *earlier;
}

Status execute_calibrate(const CalibrateArguments& arguments) {
  std::vector<std::string> inputs = arguments.statistics;
  inputs.insert(inputs.end(), {arguments.model, arguments.input});
  OutputFiles files(arguments.output, "", inputs);
  OutputFiles::expect_extension(arguments.output, ".qstats", "calibrate writes statistics");
  const driver::Statistics statistics = statistics_for(arguments);
  const std::vector<std::byte> bytes = statistics.to_bytes();
  files.stage([&](const std::filesystem::path& path) { write_file_atomically(path, bytes); });
  files.commit("");
  fmt::print("Wrote {} ({}) from {}\n", arguments.output, format_bytes(std::ssize(bytes)),
             count_of(statistics.samples(), "sample"));
  return Status::done;
}

}  // namespace

Command calibrate_command() { return command_of(calibrate_syntax, execute_calibrate); }

}  // namespace quantiler::cli
