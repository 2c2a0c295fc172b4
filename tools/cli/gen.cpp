#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/npy.h>
#include <quantiler/tools/driver/generate.h>
#include <quantiler/tools/driver/internal/file_names.h>

#include "command.h"
#include "output_files.h"

namespace quantiler::cli {
namespace {

struct GenArguments {
  std::string config;
  std::string tensor;
  std::string output;
  std::string dialect;
};

Syntax gen_syntax(GenArguments& arguments) {
  const Options own{
      {"config", &arguments.config, "CONFIG.json", "The config, or a TOSA test's desc.json", Form::required},
      {"--tensor", &arguments.tensor, "NAME", "Which of its tensors to make", Form::required},
      {"-o,--output", &arguments.output, "OUT", "The file to write: raw .bin, or .npy", Form::required},
      {"--dialect", &arguments.dialect, "YEAR",
       "2024, 2025 or 2026 (default: 2025 for a config of version 0.1, else 2026)"},
  };
  return {.name = "gen",
          .summary = "Make test data from a TOSA generator config",
          .options = {own},
          .footer = "Example:\n  quantiler gen config.json --tensor input -o input.npy --dialect 2026"};
}

Status execute_gen(const GenArguments& arguments) {
  const bool is_npy = driver::extension_of(arguments.output) == ".npy";
  if (!is_npy) OutputFiles::expect_extension(arguments.output, ".bin", "data is written as .npy or as raw bytes");
  OutputFiles::check(arguments.output, {}, {arguments.config});
  const MappedFile config = read_file(arguments.config);
  const driver::GenerateOptions options{.dialect = arguments.dialect, .file = arguments.config};

  if (is_npy) {
    const Tensor tensor = driver::generate_tensor(config.text(), arguments.tensor, options);
    AtomicFile file(arguments.output);
    file.write(npy_header(tensor.dtype(), tensor.shape()));
    file.write(tensor.bytes());
    file.commit();
  } else {
    write_file_atomically(arguments.output, driver::generate_bytes(config.text(), arguments.tensor, options));
  }
  return Status::done;
}

}  // namespace

Command gen_command() { return command_of(gen_syntax, execute_gen); }

}  // namespace quantiler::cli
