#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/export.h>

#include "arguments.h"
#include "command.h"
#include "display.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct ExportArguments {
  std::string program;
  std::string output;
  std::string form;
  bool main = false;
  std::string prefix;
  std::string self_test;
  std::optional<int64_t> samples;
};

Syntax export_syntax(ExportArguments& arguments) {
  const Options own{
      {"program", &arguments.program, "P.qtp", "The program", Form::required},
      {"-o,--output", &arguments.output, "OUT", "The file to write: .c, .onnx, .tflite or .tosa", Form::required},
      {"--form", &arguments.form, "FORM", "ONNX: qdq (default), which runtimes accelerate, or integer"},
      {"--main", &arguments.main, "", "C: also write OUT_main.c, a host program over raw tensor files"},
      {"--prefix", &arguments.prefix, "NAME", "C: what every symbol starts with (default: OUT's name)"},
      {"--self-test", &arguments.self_test, "DATA", "C: embed samples and each layer's checksum"},
      {"--samples", &arguments.samples, "N", "C: how many samples the self-test has at most (default: 2)"},
  };
  return {.name = "export",
          .summary = "Write a program for another toolchain",
          .options = {own},
          .footer =
              "Examples:\n"
              "  quantiler export model.qtp -o net.c --main\n"
              "  quantiler export model.qtp -o exact.onnx --form integer"};
}

Status execute_export(const ExportArguments& arguments) {
  OutputFiles::check(arguments.output, {}, {arguments.program});
  const driver::ExportOptions options{.form = arguments.form,
                                      .main = arguments.main,
                                      .prefix = arguments.prefix,
                                      .self_test = open_data(arguments.self_test),
                                      .self_test_samples = arguments.samples};
  const Exported exported = driver::export_program(driver::Program::load(arguments.program), arguments.output, options);

  const std::filesystem::path folder = std::filesystem::path(arguments.output).parent_path();
  for (const ExportedFile& file : exported.files) {
    OutputFiles::check((folder / file.name).string(), {}, {arguments.program});
  }
  driver::save(exported, folder);
  for (const ExportedFile& file : exported.files) {
    fmt::print("Wrote {} ({})\n", (folder / file.name).string(), format_bytes(std::ssize(file.bytes)));
  }
  for (const std::string& note : exported.notes) fmt::print("  {}\n", printable(note));
  return Status::done;
}

}  // namespace

Command export_command() { return command_of(export_syntax, execute_export); }

}  // namespace quantiler::cli
