#pragma once

#include <quantiler/backends/exported.h>
#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/program.h>
#include <quantiler/tools/driver/progress.h>

#include <optional>

namespace quantiler::driver {

/// An option of one format is refused for the others. Empty means the default.
struct ExportOptions {
  std::string form;                          ///< ONNX: "qdq" or "integer".
  bool main = false;                         ///< C: add a host program.
  std::string prefix;                        ///< C: what every symbol starts with.
  std::optional<Data> self_test;             ///< C: add a self-test on the first samples of this.
  std::optional<int64_t> self_test_samples;  ///< C: how many at most. The default is 2.
  ProgressCallback progress;
};

/// The program in the format that the extension of `path` names. Writes nothing.
Exported export_program(const Program& program, const std::filesystem::path& path, const ExportOptions& options = {});

/// Writes the files into a folder. None is put in place until all are written.
void save(const Exported& exported, const std::filesystem::path& folder);

}  // namespace quantiler::driver
