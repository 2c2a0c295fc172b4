// Letting go of the interpreter's lock for the library's work, and taking it again for callbacks.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>

namespace quantiler::python {

void run_without_gil(const std::function<void()>& work);
/// For a callback from such work.
void run_with_gil(const std::function<void()>& work);

/// `work` must not touch a Python object.
template <typename Work>
auto without_gil(const Work& work) {
  std::optional<std::invoke_result_t<Work>> result;
  run_without_gil([&] { result.emplace(work()); });
  return std::move(result).value();
}

}  // namespace quantiler::python
