#include <quantiler/ir/formats/stored.h>
#include <quantiler/ir/formats/text/base64.h>
#include <quantiler/ir/formats/text/read_literals.h>
#include <quantiler/ir/formats/text/spelling.h>
#include <quantiler/ir/half.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace quantiler::text {
namespace {

/// Whether a minus sign was read.
bool read_sign(Lexer& in) { return !in.accept("+") && in.accept("-"); }

/// Converts the next token, less its first `skip` characters, with std::from_chars.
template <typename T, typename... Base>
T read_number(Lexer& in, std::string_view what, size_t skip = 0, Base... base) {
  const Token& token = in.peek();
  if (token.kind != TokenKind::number) in.fail_expected(what);
  T value{};
  const char* last = token.text.data() + token.text.size();
  const auto [end, error] = std::from_chars(token.text.data() + skip, last, value, base...);
  if (end != last || error == std::errc::invalid_argument) in.fail_expected(what);
  if (error != std::errc()) in.fail_at(token, fmt::format("the number does not fit in {} bits", 8 * sizeof(T)));
  in.next();
  return value;
}

uint64_t read_magnitude(Lexer& in) {
  if (in.peek().text.starts_with("0x")) return read_number<uint64_t>(in, "an integer", 2, 16);
  return read_number<uint64_t>(in, "an integer");
}

/// In two's complement.
uint64_t read_integer_bits(Lexer& in, DType dtype) {
  const Token start = in.peek();
  const bool negative = read_sign(in);
  const uint64_t magnitude = read_magnitude(in);
  const uint64_t most = dtype == DType::u64 ? std::numeric_limits<uint64_t>::max() : highest(dtype);
  if (magnitude > (negative ? -static_cast<uint64_t>(lowest(dtype)) : most)) {
    in.fail_at(start, fmt::format("{}{} does not fit {}, which holds {} to {}", negative ? "-" : "", magnitude,
                                  to_string(dtype), lowest(dtype), most));
  }
  return negative ? -magnitude : magnitude;
}

uint64_t read_nan_bits(Lexer& in, DType dtype) {
  if (!in.accept("(")) return plain_nan_bits(dtype);
  const Token start = in.peek();
  const uint64_t bits = read_magnitude(in);
  if (std::cmp_greater(std::bit_width(bits), bit_width(dtype)) || !std::isnan(float_from_bits(dtype, bits))) {
    in.fail_at(start, fmt::format("these are not the bits of a NaN in {}", to_string(dtype)));
  }
  in.expect(")");
  return bits;
}

uint64_t read_unsigned_float_bits(Lexer& in, DType dtype) {
  if (in.accept("nan")) return read_nan_bits(in, dtype);
  const Token start = in.peek();
  const bool is_infinite = in.accept("inf");
  // An f32 is read as such, since going through a double would round twice.
  if (dtype == DType::f32) return std::bit_cast<uint32_t>(is_infinite ? INFINITY : read_number<float>(in, "a number"));
  const double value = is_infinite ? INFINITY : read_number<double>(in, "a number");
  if (dtype == DType::f64) return std::bit_cast<uint64_t>(value);
  const uint64_t bits = dtype == DType::f16 ? to_f16(value) : to_bf16(value);
  if (std::isinf(float_from_bits(dtype, bits)) && !is_infinite) {
    in.fail_at(start, fmt::format("the number does not fit {}", to_string(dtype)));
  }
  return bits;
}

uint64_t read_float_bits(Lexer& in, DType dtype) {
  const uint64_t sign = read_sign(in) ? uint64_t{1} << (bit_width(dtype) - 1) : 0;
  return sign | read_unsigned_float_bits(in, dtype);
}

Tensor read_base64(Lexer& in, DType dtype, const Shape& shape) {
  const Token token = in.expect(TokenKind::string, "a string");
  return in.blame(token, [&] {
    const auto bytes =
        std::make_shared<std::vector<std::byte>>(from_base64(token.text.substr(1, token.text.size() - 2)));
    return stored_tensor(dtype, shape, *bytes, bytes);
  });
}

}  // namespace

bool read_bool(Lexer& in) {
  if (in.accept("true")) return true;
  if (!in.accept("false")) in.fail_expected("true or false");
  return false;
}

int64_t read_integer(Lexer& in) { return static_cast<int64_t>(read_integer_bits(in, DType::i64)); }

int read_count(Lexer& in) {
  if (in.sees("-")) in.fail_expected("an integer that is not negative");
  return static_cast<int>(read_integer_bits(in, DType::i32));
}

Ints read_integers(Lexer& in) {
  Ints values;
  in.read_list("[", "]", [&] { values.push_back(read_integer(in)); });
  return values;
}

float read_float(Lexer& in) { return std::bit_cast<float>(static_cast<uint32_t>(read_float_bits(in, DType::f32))); }

double read_double(Lexer& in) { return std::bit_cast<double>(read_float_bits(in, DType::f64)); }

std::string read_string(Lexer& in) {
  const Token token = in.expect(TokenKind::string, "a string");
  return in.blame(token, [&] { return unquote(token.text); });
}

std::string read_name(Lexer& in, std::string_view what) {
  if (in.peek().kind == TokenKind::string) return read_string(in);
  return std::string(in.expect(TokenKind::word, what).text);
}

DType read_dtype(Lexer& in) {
  const std::optional<DType> dtype = in.sees("unknown") ? DType::unknown : parse_dtype(in.peek().text);
  if (!dtype) in.fail_expected("an element type, such as f32 or i8");
  in.next();
  return *dtype;
}

uint64_t read_element_bits(Lexer& in, DType dtype) {
  if (is_float(dtype)) return read_float_bits(in, dtype);
  if (dtype == DType::boolean && in.peek().kind == TokenKind::word) return read_bool(in) ? 1 : 0;
  if (dtype == DType::unknown) in.fail_expected("base64, since the element type is unknown");
  return read_integer_bits(in, dtype);
}

Tensor tensor_of_bits(DType dtype, const Shape& shape, const std::vector<uint64_t>& given) {
  const auto count = static_cast<size_t>(element_count(shape));
  if (given.size() != count && given.size() != 1) {
    fail("the shape {} needs {} values, or one for all, but {} are given", to_string(shape), count, given.size());
  }
  Tensor tensor(dtype, shape);
  const size_t width = byte_size(dtype);
  std::byte* data = tensor.mutable_bytes().data();
  for (size_t i = 0; i < count; ++i) std::memcpy(data + i * width, &given[given.size() == 1 ? 0 : i], width);
  return tensor;
}

Tensor read_elements(Lexer& in, DType dtype, const Shape& shape) {
  if (in.accept("base64")) return read_base64(in, dtype, shape);

  const Token start = in.peek();
  std::vector<uint64_t> given;
  const auto read_one = [&] { given.push_back(read_element_bits(in, dtype)); };
  if (in.sees("[")) {
    in.read_list("[", "]", read_one);
  } else {
    read_one();
  }
  return in.blame(start, [&] { return tensor_of_bits(dtype, shape, given); });
}

std::string KeyReader::read(std::initializer_list<std::string_view> allowed) {
  const Token token = in_.peek();
  if (allowed.size() > 0 && std::ranges::find(allowed, token.text) == allowed.end()) {
    std::string choices;
    for (const std::string_view key : allowed) choices += fmt::format("{}{}", choices.empty() ? "" : ", ", key);
    in_.fail_expected("one of " + choices);
  }
  std::string key = read_name(in_, "an operand or an attribute");
  if (std::ranges::find(seen_, key) != seen_.end()) in_.fail_at(token, fmt::format("{} is given twice", key));
  seen_.push_back(key);
  in_.expect("=");
  return key;
}

}  // namespace quantiler::text
