#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/text/spelling.h>
#include <quantiler/ir/half.h>

#include <algorithm>
#include <bit>
#include <charconv>

namespace quantiler::text {
namespace {

constexpr std::string_view escaped_bytes = "\"\\\n\r\t";
constexpr std::string_view escape_letters = "\"\\nrt";

char byte_from_hex(std::string_view digits) {
  uint8_t byte = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
  if (end - digits.data() != 2) fail("expected two hexadecimal digits after \\x");
  return static_cast<char>(byte);
}

}  // namespace

std::string quote(std::string_view bytes) {
  std::string text = "\"";
  for (const char c : bytes) {
    if (const size_t escape = escaped_bytes.find(c); escape != std::string_view::npos) {
      text += {'\\', escape_letters[escape]};
    } else if (c >= ' ' && c <= '~') {
      text += c;
    } else {
      text += fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    }
  }
  text += '"';
  return text;
}

std::string unquote(std::string_view quoted) {
  std::string_view rest = quoted.substr(1, quoted.size() - 2);
  std::string bytes;
  for (size_t slash = rest.find('\\'); slash != std::string_view::npos; slash = rest.find('\\')) {
    bytes += rest.substr(0, slash);
    const char letter = rest[slash + 1];
    rest.remove_prefix(slash + 2);
    if (letter == 'x') {
      bytes += byte_from_hex(rest.substr(0, 2));
      rest.remove_prefix(2);
    } else if (const size_t escape = escape_letters.find(letter); escape != std::string_view::npos) {
      bytes += escaped_bytes[escape];
    } else {
      fail(R"(the string has an unknown escape; expected \", \\, \n, \r, \t or \xNN)");
    }
  }
  bytes += rest;
  return bytes;
}

std::string spell_name(std::string_view name) {
  const bool is_word = !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word);
  return is_word ? std::string(name) : quote(name);
}

uint64_t plain_nan_bits(DType dtype) {
  switch (dtype) {
    case DType::f16: return 0x7e00;
    case DType::bf16: return 0x7fc0;
    case DType::f32: return 0x7fc0'0000;
    default: return 0x7ff8'0000'0000'0000;
  }
}

double float_from_bits(DType dtype, uint64_t bits) {
  switch (dtype) {
    case DType::f16: return f16_to_float(static_cast<uint16_t>(bits));
    case DType::bf16: return bf16_to_float(static_cast<uint16_t>(bits));
    case DType::f32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

}  // namespace quantiler::text
