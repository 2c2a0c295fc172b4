#include <quantiler/ir/error.h>
#include <quantiler/ir/files.h>
#include <quantiler/tools/driver/compile.h>
#include <quantiler/tools/driver/inspect.h>
#include <quantiler/tools/driver/internal/file_names.h>
#include <quantiler/tools/driver/internal/messages.h>

#include "arguments.h"
#include "command.h"
#include "display.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct InspectArguments {
  std::string file;
  bool graph = false;
  bool schedule = false;
  std::string target;
  std::string value;
  bool dot = false;
  std::string output;
  std::string report;
};

Syntax inspect_syntax(InspectArguments& arguments) {
  const Options own{
      {"file", &arguments.file, "FILE", "A .qtp program, or an .onnx, .tflite, .qir or .json model"},
      {"--target", &arguments.target, "NAME|FILE", "Instead, print a target as JSON, to start your own from"},
      {"--graph", &arguments.graph, "", "List every node, with its operands and attributes"},
      {"--schedule", &arguments.schedule, "", "List a program's loops, transfers and kernel calls"},
      {"--value", &arguments.value, "NAME", "Tell where this value's scale came from"},
      {"--dot", &arguments.dot, "", "Print only a picture, for Graphviz"},
      {"-o,--output", &arguments.output, "X.dot", "Write that picture to a file"},
      report_option(arguments.report),
  };
  return {.name = "inspect",
          .summary = "Show the ops and the type of each value of a model or a program",
          .options = {own},
          .footer =
              "Examples:\n"
              "  quantiler inspect model.onnx --value logits\n"
              "  quantiler inspect model.qtp --dot | dot -Tsvg > model.svg"};
}

void print_report(const std::string& file, const driver::InspectReport& report) {
  fmt::print("{}: {}\n", file, report.cost ? "a program for " + printable(report.target) : "a model");
  for (const auto& port : report.inputs) print_field("input", fmt::format("{}: {}", port.name, port.type));
  for (const auto& port : report.outputs) print_field("output", fmt::format("{}: {}", port.name, port.type));
  std::string ops;
  for (const auto& [op, count] : report.ops) ops += fmt::format("{}{} {}", ops.empty() ? "" : ", ", count, op);
  print_field("ops", ops.empty() ? "none" : ops);
  if (report.cost) {
    print_cost(*report.cost);
  } else {
    print_field("constants", format_bytes(report.constant_bytes));
  }
}

Status show(const InspectArguments& arguments, const Graph& graph, const driver::InspectReport& report,
            const std::string& schedule = {}, const std::vector<std::string>& draws = {}) {
  OutputFiles files(arguments.output, arguments.report, {arguments.file});
  std::string listings;
  if (arguments.graph) listings += "\n" + driver::graph_listing(graph);
  if (arguments.schedule) listings += "\n" + schedule;
  if (!arguments.value.empty()) {
    listings +=
        "\n" + driver::about_file(arguments.file, [&] { return driver::scale_history(graph, arguments.value); });
  }
  if (!arguments.output.empty()) {
    files.stage([&](const std::filesystem::path& path) { write_file_atomically(path, driver::to_dot(graph)); });
  }
  files.commit(to_json(report));

  if (arguments.dot && arguments.output.empty()) {
    fmt::print("{}", driver::to_dot(graph));
    return Status::done;
  }
  print_report(arguments.file, report);
  for (const std::string& draw : draws) print_field("draw", draw);
  if (listings.empty() && arguments.output.empty()) listings = "\n" + driver::type_listing(graph);
  fmt::print("{}", printable(listings));
  return Status::done;
}

Status execute_inspect(const InspectArguments& arguments) {
  if (arguments.file.empty() == arguments.target.empty()) fail("inspect takes either a file or --target NAME|FILE");
  if (!arguments.target.empty()) {
    const bool has_other_options = arguments.graph || arguments.schedule || arguments.dot ||
                                   !(arguments.value + arguments.report + arguments.output).empty();
    if (has_other_options) fail("--target prints JSON to standard output, and takes no other option");
    fmt::print("{}", driver::target_json(arguments.target));
    return Status::done;
  }
  if (arguments.dot && (arguments.graph || arguments.schedule || !arguments.value.empty())) {
    fail("--dot prints only the picture, and so excludes --graph, --schedule and --value");
  }
  if (driver::extension_of(arguments.output) != ".gv") {
    OutputFiles::expect_extension(arguments.output, ".dot", "inspect writes Graphviz source");
  }
  if (is_program(arguments.file)) {
    const driver::Program program = driver::Program::load(arguments.file);
    return show(arguments, program.graph(), inspect(program), arguments.schedule ? schedule_listing(program) : "",
                draw_listing(program));
  }
  const driver::Model model = driver::Model::load(arguments.file);
  if (arguments.schedule) fail("{}: a model has no schedule; compile it first", arguments.file);
  return show(arguments, model.graph(), inspect(model));
}

}  // namespace

Command inspect_command() { return command_of(inspect_syntax, execute_inspect); }

}  // namespace quantiler::cli
