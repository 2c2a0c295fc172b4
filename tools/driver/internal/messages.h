// The wording that the driver's errors share.
#pragma once

#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/internal/callbacks.h>

#include <string>

namespace quantiler::driver {

/// Runs `work`, and puts the file's name in front of any Error that does not hold it yet.
template <typename Work>
decltype(auto) about_file(const std::string& file, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(file) != std::string_view::npos) throw;
    fail("{}: {}", file, error.what());
  }
}

/// "'a', 'b'", or "nothing".
template <typename Range, typename Name = std::identity>
std::string quoted_list(const Range& items, Name name = {}) {
  std::string list;
  for (const auto& item : items) list += fmt::format("{}'{}'", list.empty() ? "" : ", ", std::invoke(name, item));
  return list.empty() ? "nothing" : list;
}

}  // namespace quantiler::driver
