#pragma once

#include <quantiler/ir/checkpoint.h>
#include <quantiler/rewrite/apply_rules.h>
#include <quantiler/tools/driver/progress.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace quantiler::driver {

/// Reports progress, and repeats the last report from inside a long step, so that the step can be cancelled.
class Pulse {
 public:
  /// The callback must outlive it, and is called only on this thread.
  explicit Pulse(const ProgressCallback& callback) : callback_(callback) {}

  /// The stage's name must last until the next report.
  void report(const Progress& progress);

  /// These must not outlive the pulse. On other threads they only throw what has stopped this one.
  Checkpoint checkpoint();
  /// The user's trace, which may be empty, with a checkpoint at each rule that is tried.
  RuleTrace around(const RuleTrace& trace);

 private:
  using Clock = std::chrono::steady_clock;

  void beat();

  const ProgressCallback& callback_;
  std::thread::id caller_ = std::this_thread::get_id();
  Progress last_;
  Clock::time_point reported_at_ = Clock::now();
  std::exception_ptr stop_;
  std::atomic<bool> is_stopped_ = false;  // Set after stop_.
};

}  // namespace quantiler::driver
