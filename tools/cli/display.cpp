#include "display.h"

#include <fmt/core.h>
#include <unistd.h>

namespace quantiler::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
constexpr std::chrono::milliseconds refresh_interval{100};

}  // namespace

std::string printable(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if ((static_cast<unsigned char>(letter) < ' ' && letter != '\n') || letter == '\x7f') letter = '?';
  }
  return result;
}

void print_error(std::string_view message) { std::fprintf(stderr, "quantiler: %s\n", printable(message).c_str()); }

void print_rule_event(const RuleEvent& event) { fmt::print(stderr, "{}\n", printable(to_string(event))); }

void print_field(std::string_view name, std::string_view value) { fmt::print("  {:<12}{}\n", name, printable(value)); }

void print_cost(const driver::Cost& cost) {
  print_field("work",
              fmt::format("{} in {}", count_of(cost.macs, "multiply-accumulate"), count_of(cost.tiles, "tile")));
  print_field("memory", fmt::format("{} of {} scratchpad, {} outside it, {} of constants",
                                    format_bytes(cost.scratchpad_peak_bytes), format_bytes(cost.scratchpad_bytes),
                                    format_bytes(cost.external_arena_bytes), format_bytes(cost.constant_bytes)));
  print_field("traffic", fmt::format("{} a run; the least possible is {}", format_bytes(cost.external_traffic_bytes),
                                     format_bytes(cost.compulsory_traffic_bytes)));
}

void print_precision(const driver::PrecisionReport& precision) {
  std::string text = fmt::format("{:.1f} dB on {}", precision.sqnr_db, count_of(precision.samples, "sample"));
  if (!precision.widened.empty()) {
    text += fmt::format(", up from {:.1f} dB with {} widened to 16 bits:", precision.initial_sqnr_db,
                        count_of(std::ssize(precision.widened), "tensor"));
  }
  for (const driver::WidenedTensor& tensor : precision.widened) {
    text += fmt::format("\n    {}'{}'", tensor.is_weights ? "the weights of " : "", tensor.name);
  }
  print_field("SQNR", text);
}

driver::ProgressCallback ProgressLine::callback() {
  if (::isatty(STDERR_FILENO) == 0) return {};
  return [this](const driver::Progress& progress) {
    const auto now = std::chrono::steady_clock::now();
    if (now - last_shown_ < refresh_interval) return true;
    last_shown_ = now;
    is_shown_ = true;
    const std::string count = progress.total > 0 ? fmt::format(" {}/{}", progress.done, progress.total) : "";
    fmt::print(stderr, "{}{}{}", erase_line, progress.stage, count);
    return true;
  };
}

void ProgressLine::clear() {
  if (is_shown_) std::fputs(erase_line, stderr);
  is_shown_ = false;
}

}  // namespace quantiler::cli
