#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string_view>

namespace quantiler::driver {

struct Progress {
  std::string_view stage;  ///< Such as "calibrating".
  int64_t done = 0;
  int64_t total = 0;  ///< 0 for a stage that is not counted.
};

/// Called on the caller's thread between steps of long work, and again with the same figures within a long step.
/// Returns false to cancel the work. What this or any other callback throws reaches the caller as it was thrown.
using ProgressCallback = std::function<bool(const Progress&)>;

/// Thrown by work that was cancelled. It is not an Error, since nothing was wrong.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

}  // namespace quantiler::driver
