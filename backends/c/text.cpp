#include <quantiler/backends/c/text.h>
#include <quantiler/ir/error.h>

#include <cstring>

namespace quantiler::c {
namespace {

constexpr size_t line_width = 120;
constexpr size_t longest_name = 60;

bool is_letter_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

bool has_sign(DType dtype) { return is_integer(dtype) && is_signed(dtype); }

class Lines {
 public:
  void add(std::string_view item) {
    if (text_.empty() || text_.size() - line_start_ + item.size() + 2 > line_width) {
      if (!text_.empty()) text_ += '\n';
      line_start_ = text_.size();
      text_ += ' ';
    }
    text_.append(" ").append(item).append(",");
  }
  std::string take() { return std::move(text_ += '\n'); }

 private:
  std::string text_;
  size_t line_start_ = 0;
};

}  // namespace

std::string joined(const Words& words, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) text.append(i == 0 ? "" : separator).append(words[i]);
  return text;
}

std::string wrapped(const Words& items) {
  Lines lines;
  for (const std::string& item : items) lines.add(item);
  return lines.take();
}

std::string quoted_for_comment(std::string_view name) {
  std::string text = "'";
  for (const char c : name.substr(0, longest_name)) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '*' && c != '?' && c != '\\';
    text += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return text + (name.size() > longest_name ? "...'" : "'");
}

std::string node_comment(const Graph& graph, Value value) {
  const std::string& name = graph[value].label.name;
  return identifier_part(graph.op(value).name()) + " " +
         (name.empty() ? fmt::format("%{}", value.index) : quoted_for_comment(name));
}

std::string identifier_part(std::string_view name) {
  std::string text;
  for (const char c : name.substr(0, longest_name)) {
    if (is_letter_or_digit(c)) {
      text += c;
    } else if (!text.empty() && text.back() != '_') {
      text += '_';
    }
  }
  if (text.ends_with('_')) text.pop_back();
  return text;
}

std::string upper_case(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

std::string signed_literal(int64_t value) { return value == INT64_MIN ? "INT64_MIN" : std::to_string(value); }

std::string unsigned_literal(uint64_t value) { return std::to_string(value) + (value > INT32_MAX ? "u" : ""); }

std::string float_literal(float value) {
  const std::string digits = fmt::format("{}", value);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string element_type(DType dtype) {
  return fmt::format("{}int{}_t", has_sign(dtype) ? "" : "u", 8 * byte_size(dtype));
}

std::string elements_of(const Tensor& tensor) {
  const size_t size = byte_size(tensor.dtype());
  const bool is_signed_type = has_sign(tensor.dtype());
  Lines lines;
  for (int64_t index = 0; index < tensor.size(); ++index) {
    uint64_t bits = 0;
    std::memcpy(&bits, &tensor.bytes()[index * size], size);
    lines.add(is_signed_type ? signed_literal(tensor.integer(index)) : unsigned_literal(bits));
  }
  // C has no empty arrays.
  if (tensor.size() == 0) lines.add("0");
  return lines.take();
}

std::string array_text(std::string_view attribute, std::string_view name, const Tensor& tensor) {
  return fmt::format("{} static const {} {}[] = {{\n{}}};\n", attribute, element_type(tensor.dtype()), name,
                     elements_of(tensor));
}

}  // namespace quantiler::c
