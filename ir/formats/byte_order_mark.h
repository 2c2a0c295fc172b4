#pragma once

#include <string_view>

namespace quantiler {

/// Windows editors put one at the start of UTF-8 text.
inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

}  // namespace quantiler
