#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace quantiler {

/// Bad input or an impossible request. The message says where, what was found, and what would work.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {
[[noreturn]] void throw_error(fmt::string_view format, fmt::format_args args);
}  // namespace detail

/// Throws an Error with a message that fmt formats.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  detail::throw_error(format, fmt::make_format_args(args...));
}

/// Runs `work`, and puts `context()` in front of the message of any Error that it throws.
template <typename Context, typename Work>
decltype(auto) in_context(const Context& context, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    fail("{}: {}", context(), error.what());
  }
}

}  // namespace quantiler
