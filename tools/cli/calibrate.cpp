#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/internal/calibrating.h>

#include "arguments.h"
#include "commands.h"
#include "display.h"
#include "edit_arguments.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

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

}  // namespace

Status execute(const CalibrateArguments& arguments) {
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

}  // namespace quantiler::cli
