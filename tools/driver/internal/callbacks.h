// Calls into the user's code. What it throws must come back unchanged, but on the way out an Error would get a longer
// message, or be taken by a search for a try that failed. So it travels in a CallbackError, and each public function
// that takes a callback or data runs its work in `passing_errors_on`.
#pragma once

#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/progress.h>

namespace quantiler::driver {

struct CallbackError : std::exception {
  std::exception_ptr thrown = std::current_exception();
};

template <typename Callback, typename... Arguments>
decltype(auto) call_back(const Callback& callback, const Arguments&... arguments) {
  try {
    return callback(arguments...);
  } catch (const Error&) {
    throw CallbackError();
  }
}

template <typename Work>
decltype(auto) passing_errors_on(const Work& work) {
  try {
    return work();
  } catch (const CallbackError& error) {
    std::rethrow_exception(error.thrown);
  }
}

/// Throws Cancelled if the callback asks for that.
inline void report_progress(const ProgressCallback& callback, const Progress& progress) {
  if (callback && !call_back(callback, progress)) throw Cancelled();
}

}  // namespace quantiler::driver
