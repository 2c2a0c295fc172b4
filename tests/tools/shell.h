// The real command line, run through a shell in an empty folder.
#pragma once

#include <cstdlib>
#include <set>

#include <fmt/core.h>
#include <sys/wait.h>

#include "saved_data.h"
#include "support/catch.h"
#include "support/temp_dir.h"

namespace quantiler::test {

namespace fs = std::filesystem;

inline std::string text_of(const fs::path& path) { return std::string(read_file(path).text()); }

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

class Shell {
 public:
  Shell() {
    fs::create_symlink(QUANTILER_PROGRAM, folder / "quantiler");
    fs::create_directory_symlink(digits("").parent_path().parent_path(), folder / "examples");
    for (const char* name : {"digits.onnx", "calibration.npz", "test.npz"}) fs::copy(digits(name), folder / name);
  }

  Outcome script(const std::string& text) const {
    const TempDir capture;
    write_file_atomically(capture / "script", "set -e\n" + text);
    const std::string command = fmt::format("cd '{0}' && sh '{1}/script' >'{1}/out' 2>'{1}/err'",
                                            folder.path().string(), capture.path().string());
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), text_of(capture / "out"), text_of(capture / "err")};
  }

  /// Gives stdout.
  std::string succeeds(const std::string& arguments) const {
    const Outcome outcome = script("./quantiler " + arguments);
    CAPTURE(arguments, outcome.err);
    REQUIRE(outcome.status == 0);
    CHECK(outcome.err.empty());
    return outcome.out;
  }

  /// Checks the status and that no file came, went or changed. Gives stderr.
  std::string fails(const std::string& arguments, int status = 2) const {
    const auto before = contents();
    const Outcome outcome = script("./quantiler " + arguments);
    CAPTURE(arguments, outcome.err);
    CHECK(outcome.status == status);
    CHECK((contents() == before));
    return outcome.err;
  }

  TempDir folder;

 private:
  std::set<std::string> contents() const {
    std::set<std::string> files;
    for (const auto& entry : fs::directory_iterator(folder.path())) {
      files.insert(entry.path().string() + (entry.is_symlink() || entry.is_directory() ? "" : text_of(entry)));
    }
    return files;
  }
};

}  // namespace quantiler::test
