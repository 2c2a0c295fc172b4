#include "gil.h"

#include <exception>

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace quantiler::python {
namespace {

[[noreturn]] void sleep_until_exit() {
  while (true) ::pause();
}

/// While Python exits, it ends any daemon thread that asks for the lock by unwinding its stack. That would abort the
/// process at the first destructor or `catch (...)` on the way, so such a thread sleeps instead.
void parked_at_exit(const std::function<void()>& work) {
#if defined(__GLIBCXX__)
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    sleep_until_exit();
  }
#else
  work();
#endif
}

/// Gives what `work` threw, so that the lock can be put right outside of any destructor.
std::exception_ptr attempt(const std::function<void()>& work) {
  try {
    parked_at_exit(work);
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

void run_without_gil(const std::function<void()>& work) {
  PyThreadState* const state = PyEval_SaveThread();
  const std::exception_ptr thrown = attempt(work);
  parked_at_exit([&] { PyEval_RestoreThread(state); });
  if (thrown) std::rethrow_exception(thrown);
}

void run_with_gil(const std::function<void()>& work) {
  if (Py_IsInitialized() == 0) sleep_until_exit();
  PyGILState_STATE state = PyGILState_UNLOCKED;
  parked_at_exit([&] { state = PyGILState_Ensure(); });
  const std::exception_ptr thrown = attempt(work);
  PyGILState_Release(state);
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace quantiler::python
