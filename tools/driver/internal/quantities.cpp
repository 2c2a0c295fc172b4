#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/internal/file_names.h>
#include <quantiler/tools/driver/internal/quantities.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

namespace quantiler::driver {
namespace {

std::optional<double> unit_bytes(std::string_view text) {
  std::string unit = in_lower_case(text);
  std::erase(unit, ' ');
  if (unit.empty() || unit == "b") return 1;
  const size_t power = std::string_view("kmg").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
  return std::pow(1024, power + 1);
}

}  // namespace

int64_t parse_bytes(std::string_view text) {
  double count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const double bytes = count * unit_bytes(text.substr(end - text.data())).value_or(NAN);
  const bool is_size = error == std::errc() && bytes >= 0 && bytes < 0x1p62;
  if (!is_size) fail("'{}' is not a size; 32768, 32KiB and 2MiB would work", text);
  return static_cast<int64_t>(bytes);
}

std::string format_bytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB"};
  double size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, units[unit]);
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace quantiler::driver
