#include <quantiler/backends/c/export.h>
#include <quantiler/backends/tosa/export.h>
#include <quantiler/ir/files.h>
#include <quantiler/ir/state.h>
#include <quantiler/tools/driver/export.h>
#include <quantiler/tools/driver/internal/callbacks.h>
#include <quantiler/tools/driver/internal/file_names.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/onnx_export.h>
#include <quantiler/tools/driver/internal/pulse.h>
#include <quantiler/tools/driver/internal/samples.h>
#include <quantiler/tools/driver/internal/tflite_arithmetic.h>

#include <list>

namespace quantiler::driver {
namespace {

struct Request {
  const quantiler::Program& program;
  std::filesystem::path name;  ///< Of the main file.
  const ExportOptions& options;
  Checkpoint checkpoint;
};

Exported as_onnx(const Request& request) {
  return export_onnx(request.program.graph, request.name.string(), request.options.form);
}

Exported as_tflite(const Request& request) { return export_tflite(request.program.graph, request.name.string()); }

Exported as_tosa(const Request& request) {
  return export_tosa(request.program.graph, request.program.target.name, request.name.string());
}

std::vector<Tensors> self_test_samples(const Graph& graph, const ExportOptions& options) {
  constexpr int64_t most_samples = 1024;
  const int64_t count = options.self_test_samples.value_or(2);
  if (count < 1 || count > most_samples) {
    fail("a self-test takes 1 to {} samples, not {} (--samples)", most_samples, count);
  }
  if (!options.self_test) {
    // A model with no inputs has no data to give.
    if (options.self_test_samples && !given_inputs(graph).empty()) {
      fail("a self-test needs data to take its samples from (--self-test)");
    }
    return std::vector<Tensors>(options.self_test_samples.value_or(0), Tensors(graph.inputs().size()));
  }
  Samples samples(graph, options.self_test, Remainder::refuse, options.progress);
  std::vector<Tensors> first;
  while (std::ssize(first) < count && samples.has_next()) first.push_back(samples.next());
  return first;
}

Exported as_c(const Request& request) {
  const COptions options{.prefix = request.options.prefix,
                         .main = request.options.main,
                         .self_test = self_test_samples(request.program.graph, request.options),
                         .checkpoint = request.checkpoint};
  return export_c(request.program, request.name.stem().string(), options);
}

struct Format {
  std::string_view extension;
  Exported (*write)(const Request&);
};

constexpr Format formats[] = {
    {".c", as_c},
    {".onnx", as_onnx},
    {".tflite", as_tflite},
    {".tosa", as_tosa},
};

const Format& format_of(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  std::string known;
  for (const Format& format : formats) {
    if (format.extension == extension) return format;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.extension);
  }
  fail("{}: cannot export to the extension '{}'; {} would work", path.string(), extension, known);
}

void check_options(const std::filesystem::path& path, const ExportOptions& options) {
  const auto only_for = [&](std::string_view extension, std::string_view option, bool is_given) {
    if (is_given && extension_of(path) != extension) {
      fail("{0}: '{1}' (--{1}) is an option of {2} files only; leave it out", path.string(), option, extension);
    }
  };
  only_for(".onnx", "form", !options.form.empty());
  only_for(".c", "main", options.main);
  only_for(".c", "prefix", !options.prefix.empty());
  only_for(".c", "self-test", options.self_test.has_value());
  only_for(".c", "samples", options.self_test_samples.has_value());
}

}  // namespace

Exported export_program(const Program& program, const std::filesystem::path& path, const ExportOptions& options) {
  const Format& format = format_of(path);
  check_options(path, options);
  Pulse pulse(options.progress);
  const Request request{program.impl().program, path.filename(), options, pulse.checkpoint()};
  return passing_errors_on([&] {
    pulse.report({"exporting"});
    Exported exported = in_context([&] { return path.string(); }, [&] { return format.write(request); });
    // The last chance to cancel before the caller writes the files.
    pulse.report({"exporting", 1, 1});
    return exported;
  });
}

void save(const Exported& exported, const std::filesystem::path& folder) {
  std::list<AtomicFile> written;
  for (const ExportedFile& file : exported.files) written.emplace_back(folder / file.name).write(file.bytes);
  for (AtomicFile& file : written) file.commit();
}

}  // namespace quantiler::driver
