#include <quantiler/tools/driver/internal/callbacks.h>
#include <quantiler/tools/driver/internal/pulse.h>

namespace quantiler::driver {

void Pulse::report(const Progress& progress) {
  if (!callback_) return;
  last_ = progress;
  reported_at_ = Clock::now();
  try {
    report_progress(callback_, progress);
  } catch (...) {
    stop_ = std::current_exception();
    is_stopped_ = true;
    throw;
  }
}

void Pulse::beat() {
  constexpr std::chrono::milliseconds interval{50};
  if (is_stopped_) std::rethrow_exception(stop_);
  if (std::this_thread::get_id() == caller_ && Clock::now() - reported_at_ >= interval) report(last_);
}

Checkpoint Pulse::checkpoint() {
  if (!callback_) return {};
  return [this] { beat(); };
}

RuleTrace Pulse::around(const RuleTrace& trace) {
  if (!callback_ && !trace) return {};
  return [this, trace](const RuleEvent& event) {
    if (trace) call_back(trace, event);
    beat();
  };
}

}  // namespace quantiler::driver
