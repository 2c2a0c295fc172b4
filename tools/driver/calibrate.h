// Calibration apart from compiling, so that it can be kept, or shared out over processes.
#pragma once

#include <quantiler/tools/driver/accuracy.h>
#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/model.h>
#include <quantiler/tools/driver/progress.h>
#include <quantiler/tools/driver/random.h>

namespace quantiler::driver {

/// What calibration saw of each tensor, with all that any range method needs. It serves any compile with the same
/// model, shapes, random options and arithmetic. Immutable, and cheap to copy.
class Statistics {
 public:
  /// Reads a .qstats file, and fails if it is damaged.
  static Statistics load(const std::filesystem::path& path);
  /// `name` stands for the file in messages.
  static Statistics from_bytes(std::span<const std::byte> bytes, std::string name = "<statistics>");
  /// Bit for bit what one calibration on all their data gives, in any order and grouping. Fails where it could not be:
  /// if a part left rows that did not fill a batch, or if two took the same runs of the model's random nodes.
  static Statistics merge(const std::vector<Statistics>& parts);

  /// Writes a .qstats file atomically.
  void save(const std::filesystem::path& path) const;
  std::vector<std::byte> to_bytes() const;

  int64_t samples() const;
  /// Whether the model draws anew in each run, so that each part of the data needs its own `first_sample`.
  bool is_positional() const;

  struct Impl;
  explicit Statistics(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

struct CalibrateOptions {
  InputShapes shapes;  ///< These three as in CompileOptions.
  RandomOptions random;
  Arithmetic arithmetic = Arithmetic::native;
  int64_t first_sample = 0;  ///< How many samples come before this part of the data. Only random nodes depend on it.
  ProgressCallback progress;
};

Statistics calibrate(const Model& model, const Data& data, const CalibrateOptions& options = {});

}  // namespace quantiler::driver
