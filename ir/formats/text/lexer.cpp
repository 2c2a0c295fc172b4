#include <quantiler/ir/formats/byte_order_mark.h>
#include <quantiler/ir/formats/text/lexer.h>
#include <quantiler/ir/formats/text/spelling.h>

#include <algorithm>
#include <utility>

namespace quantiler::text {
namespace {

constexpr std::string_view symbols = "()[]{},:;=+-*?";

bool is_line_break(char c) { return c == '\n' || c == '\r'; }
bool continues_utf8(char c) { return (static_cast<uint8_t>(c) & 0xc0) == 0x80; }

bool looks_like_utf16(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return true;
  return text.size() >= 4 && (text[0] == 0) != (text[1] == 0) && (text[0] == 0) == (text[2] == 0) &&
         (text[1] == 0) == (text[3] == 0);
}

std::string describe(const Token& token) {
  constexpr size_t longest = 40;
  if (token.kind == TokenKind::end) return "the end of the text";
  return fmt::format("'{}{}'", token.text.substr(0, longest), token.text.size() > longest ? "..." : "");
}

std::string describe_character(char c) {
  if (c > ' ' && c <= '~') return fmt::format("character '{}'", c);
  return fmt::format("byte 0x{:02x}; outside strings and comments the text is plain ASCII", static_cast<uint8_t>(c));
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string_view file) : text_(text) {
  if (!file.empty()) file_ = std::make_shared<const std::string>(file);
  if (looks_like_utf16(text)) fail_at({.line = 1, .column = 1}, "the text is UTF-16; save it as UTF-8");
  text_ = without_byte_order_mark(text_);
  current_ = scan();
  second_ = scan();
}

Token Lexer::next() { return std::exchange(current_, std::exchange(second_, scan())); }

bool Lexer::accept(std::string_view text) {
  if (!sees(text)) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expected(fmt::format("'{}'", text));
}

Token Lexer::expect(TokenKind kind, std::string_view what) {
  if (current_.kind != kind) fail_expected(what);
  return next();
}

Location Lexer::location(const Token& token) const {
  return Location({.file = file_, .line = token.line, .column = token.column});
}

void Lexer::fail_at(const Token& token, std::string_view message) const { fail("{}: {}", position(token), message); }

void Lexer::fail_expected(std::string_view what) const {
  fail_at(current_, fmt::format("expected {}, but found {}", what, describe(current_)));
}

std::string Lexer::position(const Token& token) const {
  return fmt::format("{}{}:{}", file_ ? *file_ + ":" : "", token.line, token.column);
}

Token Lexer::scan() {
  skip_blanks();
  const size_t start = offset_;
  Token token{.line = line_, .column = static_cast<int>(start - column_origin_ + 1)};
  if (start == text_.size()) return token;

  const char first = text_[start];
  if (starts_word(first)) {
    token.kind = TokenKind::word;
    scan_word();
  } else if (is_digit(first) || first == '.') {
    token.kind = TokenKind::number;
    scan_number();
  } else if (first == '"') {
    token.kind = TokenKind::string;
    scan_string(token);
  } else if (first == '%') {
    token.kind = TokenKind::value;
    scan_value_name(token);
  } else if (symbols.find(first) != std::string_view::npos) {
    token.kind = TokenKind::symbol;
    ++offset_;
  } else {
    fail_at(token, "unexpected " + describe_character(first));
  }
  token.text = text_.substr(start, offset_ - start);
  return token;
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = current_char();
    if (c == ' ' || c == '\t') {
      ++offset_;
    } else if (c == '#') {
      offset_ = std::min(text_.find_first_of("\r\n", offset_), text_.size());
    } else if (is_line_break(c)) {
      offset_ += text_.substr(offset_, 2) == "\r\n" ? 2 : 1;
      column_origin_ = offset_;
      ++line_;
    } else {
      return;
    }
  }
}

void Lexer::scan_word() {
  while (continues_word(current_char())) ++offset_;
}

void Lexer::scan_number() {
  const bool is_hexadecimal = text_.substr(offset_, 2) == "0x";
  scan_word();
  const bool in_exponent = !is_hexadecimal && (text_[offset_ - 1] == 'e' || text_[offset_ - 1] == 'E');
  if (in_exponent && (current_char() == '+' || current_char() == '-')) {
    ++offset_;
    scan_word();
  }
}

void Lexer::scan_string(const Token& token) {
  bool escaped = false;
  for (++offset_; offset_ < text_.size() && !is_line_break(text_[offset_]);) {
    const char c = text_[offset_++];
    if (c == '"' && !escaped) return;
    escaped = c == '\\' && !escaped;
    if (continues_utf8(c)) ++column_origin_;  // Columns count characters.
  }
  fail_at(token, "the string is not closed on its line");
}

void Lexer::scan_value_name(const Token& token) {
  ++offset_;
  if (current_char() == '"') {
    scan_string(token);
  } else if (continues_word(current_char())) {
    scan_word();
  } else {
    fail_at(token, "expected a name after '%'");
  }
  if (current_char() != '~') return;
  ++offset_;
  if (!is_digit(current_char())) fail_at(token, "expected a number after '~'");
  while (is_digit(current_char())) ++offset_;
}

}  // namespace quantiler::text
