#include <quantiler/backends/c/checksums.h>
#include <quantiler/backends/c/log_records.h>

#include <algorithm>
#include <charconv>
#include <optional>

namespace quantiler::c {
namespace {

constexpr std::string_view record_marker = "qt1 ";
constexpr size_t longest_record = 72;
constexpr size_t longest_timestamp = 64;
constexpr size_t check_digits = 8;

/// Drops colour and cursor codes, and zeros, which also makes ASCII of UTF-16. Every line then ends in one '\n'.
std::string plain_text(std::string_view log) {
  enum class Within { text, escape, code } within = Within::text;
  std::string text;
  for (const char c : log) {
    if (c == '\0') continue;
    if (c == '\x1b') {
      within = Within::escape;
    } else if (c == '\r' || c == '\n') {
      if (!text.ends_with('\n')) text += '\n';
      within = Within::text;
    } else if (within == Within::escape && (c == '[' || c == '(')) {
      within = Within::code;
    } else if (within == Within::code) {
      if (c >= '@') within = Within::text;
    } else {
      text += c;
      within = Within::text;
    }
  }
  return text + '\n';
}

/// Takes a number and the character before it off the front.
bool take_number(std::string_view& text, int base, uint32_t& number) {
  if (text.empty()) return false;
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), number, base);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

std::optional<LogRecord> parse_record(std::string_view text) {
  const size_t star = text.find(" *");
  if (!text.starts_with(record_marker) || star == std::string_view::npos || star < record_marker.size()) {
    return std::nullopt;
  }
  std::string_view body = text.substr(0, star);
  std::string_view check = text.substr(star + 1, 1 + check_digits);
  uint32_t checksum = 0;
  if (!take_number(check, 16, checksum) || checksum != checksum_of(std::as_bytes(std::span(body)))) return std::nullopt;

  body.remove_prefix(record_marker.size());
  LogRecord record{.word = std::string(body.substr(0, body.find(' ')))};
  body.remove_prefix(record.word.size());
  for (size_t i = 0; i < record.numbers.size(); ++i) {
    if (!take_number(body, i < 2 ? 10 : 16, record.numbers[i])) return std::nullopt;
  }
  return record;
}

/// A terminal that wraps lines, or stamps each burst of bytes, breaks a record in two, and may drop a space there.
/// The checksum tells where in the next line it goes on.
std::optional<LogRecord> parse_broken_record(std::string_view text) {
  const size_t end = text.substr(0, longest_record).find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  const std::string head(text.substr(0, end));
  if (!head.starts_with(record_marker) && !record_marker.starts_with(head)) return std::nullopt;
  std::string_view next = text.substr(end + 1, longest_timestamp + longest_record);
  next = next.substr(0, next.find('\n'));
  for (size_t skipped = 0; skipped < std::min(next.size(), longest_timestamp); ++skipped) {
    for (const char* gap : {"", " "}) {
      if (auto record = parse_record(std::string(head).append(gap).append(next.substr(skipped)))) return record;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<LogRecord> log_records(std::string_view log) {
  const std::string text = plain_text(log);
  std::vector<LogRecord> records;
  for (size_t at = text.find(record_marker[0]); at != std::string::npos; at = text.find(record_marker[0], at + 1)) {
    const std::string_view rest = std::string_view(text).substr(at);
    std::optional<LogRecord> record = parse_record(rest.substr(0, longest_record));
    if (!record) record = parse_broken_record(rest);
    if (record) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace quantiler::c
