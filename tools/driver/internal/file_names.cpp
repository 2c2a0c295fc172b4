#include <quantiler/tools/driver/internal/file_names.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

constexpr std::string_view digits = "0123456789";

bool starts_with_digit(std::string_view text) { return digits.find(text.front()) != std::string_view::npos; }

/// Removes the leading digits from `text`, and gives them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view number = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(number.size());
  return number.substr(std::min(number.find_first_not_of('0'), number.size()));
}

std::strong_ordering compare_naturally(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    if (starts_with_digit(a) && starts_with_digit(b)) {
      const std::string_view left = take_number(a);
      const std::string_view right = take_number(b);
      if (left.size() != right.size()) return left.size() <=> right.size();
      if (left != right) return left <=> right;
    } else {
      if (a.front() != b.front()) return a <=> b;
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() <=> b.size();
}

}  // namespace

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string extension_of(const std::filesystem::path& path) { return in_lower_case(path.extension().string()); }

bool naturally_before(std::string_view a, std::string_view b) {
  const std::strong_ordering order = compare_naturally(a, b);
  return std::is_eq(order) ? a < b : std::is_lt(order);
}

}  // namespace quantiler::driver
