// Text for the person at the terminal.
#pragma once

#include <quantiler/rewrite/apply_rules.h>
#include <quantiler/tools/driver/accuracy.h>
#include <quantiler/tools/driver/internal/quantities.h>
#include <quantiler/tools/driver/program.h>
#include <quantiler/tools/driver/progress.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace quantiler::cli {

using driver::count_of;
using driver::format_bytes;

/// With control characters replaced, so that a name from a model cannot steer the terminal. Line breaks stay.
std::string printable(std::string_view text);
void print_error(std::string_view message);
/// To stderr.
void print_rule_event(const RuleEvent& event);
/// One line of a summary, with the values aligned.
void print_field(std::string_view name, std::string_view value);
void print_cost(const driver::Cost& cost);
void print_precision(const driver::PrecisionReport& precision);

/// A line on stderr that shows progress while it lives, if stderr is a terminal.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  driver::ProgressCallback callback();
  void clear();

 private:
  std::chrono::steady_clock::time_point last_shown_ = std::chrono::steady_clock::now();
  bool is_shown_ = false;
};

}  // namespace quantiler::cli
