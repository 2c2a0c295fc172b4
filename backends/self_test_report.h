#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quantiler {

/// A layer or an output whose checksum on the board is not the reference evaluator's.
struct SelfTestDifference {
  int64_t sample = 0;
  bool is_output = false;
  std::string name;
  std::string op;
  int64_t unread_before = 0;  ///< Earlier checks of that sample whose lines are lost, so that they may differ too.
};

/// What the log of a self-test says.
struct SelfTestReport {
  int64_t samples = 0;
  int64_t layers = 0;
  std::vector<int64_t> ticks;  ///< Of each run whose line was read, by the board's timer.
  std::optional<SelfTestDifference> first_difference;
  bool has_unfinished_repeat = false;  ///< The log ends inside a later test, which agrees as far as it goes.
};

}  // namespace quantiler
