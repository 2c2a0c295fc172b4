#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/internal/checks.h>
#include <quantiler/tools/driver/internal/quantities.h>

#include <cmath>

namespace quantiler::driver {

std::optional<std::string> ops_left_in_float(const CompileReport& report) {
  constexpr size_t most_shown = 20;
  const std::vector<FloatNode>& nodes = report.float_ops;
  if (nodes.empty()) return std::nullopt;
  std::string list = fmt::format("{} left in float:", count_of(std::ssize(nodes), "op"));
  for (size_t i = 0; i < nodes.size() && i < most_shown; ++i) {
    list += fmt::format("\n    {} '{}': {}", nodes[i].op, nodes[i].node, nodes[i].reason);
  }
  if (nodes.size() > most_shown) list += fmt::format("\n    and {} more", nodes.size() - most_shown);
  return list;
}

std::optional<std::string> missed_target(const std::optional<PrecisionReport>& precision) {
  if (!precision || precision->is_met()) return std::nullopt;
  const std::string widened = count_of(std::ssize(precision->widened), "tensor") + " widened to 16 bits";
  if (const auto& metric = precision->metric) {
    return fmt::format("a metric of {} is out of reach; the best is {}, with {}, and the model itself has {}",
                       metric->target, metric->program, widened, metric->source);
  }
  return fmt::format("{} dB is out of reach; the best is {:.2f} dB, with {}", precision->target_sqnr_db.value_or(0),
                     std::floor(precision->sqnr_db * 100) / 100, widened);
}

void check_tolerance(double tolerance) {
  if (std::isnan(tolerance) || tolerance < 0) fail("the tolerance must be 0 or more, not {} (--tolerance)", tolerance);
}

std::optional<std::string> past_tolerance(const VerifyReport& report, double tolerance) {
  for (const TensorError& output : report.outputs) {
    if (output.max_error <= tolerance) continue;
    return fmt::format("'{}' is off by {:.6g}, past the tolerance of {}", output.name, output.max_error, tolerance);
  }
  return std::nullopt;
}

}  // namespace quantiler::driver
