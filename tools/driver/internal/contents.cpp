#include <quantiler/ir/formats/byte_order_mark.h>
#include <quantiler/ir/formats/tflite/schema.h>
#include <quantiler/tools/driver/internal/contents.h>

#include <algorithm>
#include <vector>

namespace quantiler::driver {
namespace {

std::string_view from_first_word(std::string_view text) {
  text = without_byte_order_mark(text);
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

}  // namespace

MappedFile copy_of(std::span<const std::byte> bytes) {
  const auto copy = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
  return {*copy, copy};
}

std::string_view sniffed_extension(std::span<const std::byte> bytes) {
  const std::string_view text = MappedFile{bytes}.text();
  if (text.size() >= 4 && text.substr(4).starts_with(tflite::file_identifier)) return ".tflite";
  if (text.starts_with("\x89QTP")) return ".qtp";
  if (is_json_text(text)) return ".json";
  const std::string_view words = from_first_word(text);
  return words.starts_with("qir") || words.starts_with("graph") || words.starts_with('#') ? ".qir" : ".onnx";
}

bool is_json_text(std::string_view option) {
  const std::string_view words = from_first_word(option);
  if (!words.starts_with('{')) return false;
  // A path may start with a brace too.
  const std::string_view rest = from_first_word(words.substr(1));
  return rest.starts_with('"') || rest.starts_with('}');
}

}  // namespace quantiler::driver
