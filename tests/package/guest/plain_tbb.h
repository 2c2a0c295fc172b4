// The part of oneTBB that Quantiler uses, on plain threads. ThreadSanitizer cannot see how the system's oneTBB hands
// over work, and so would report every task as a race. With this it sees each hand-over, and needs no suppressions.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <utility>
#include <vector>

namespace tbb {

/// How many threads were started. These are relaxed, since an ordering would hide races.
inline std::atomic<int> loop_threads = 0;
inline std::atomic<int> enqueued_threads = 0;

namespace info {
inline int default_concurrency() { return 3; }
}  // namespace info

inline thread_local int arena_size = info::default_concurrency();
inline thread_local int index_in_arena = 0;

class task_arena {
 public:
  explicit task_arena(int threads) : threads_(threads) {}

  template <typename Work>
  void execute(const Work& work) const {
    std::async(std::launch::async, [&] {
      arena_size = threads_;
      work();
    }).get();
  }

  template <typename Work>
  void enqueue(Work work) const {
    enqueued_threads.fetch_add(1, std::memory_order_relaxed);
    std::thread(std::move(work)).detach();
  }

 private:
  int threads_;
};

namespace this_task_arena {
inline int current_thread_index() { return index_in_arena; }

template <typename Work>
void isolate(const Work& work) {
  work();
}
}  // namespace this_task_arena

struct simple_partitioner {};

/// Neighbouring indices go to different threads, even when there is little work.
template <typename Index, typename Body>
void parallel_for(Index first, Index last, const Body& body, simple_partitioner /*unused*/ = {}) {
  const Index threads = std::min<Index>(arena_size, last - first);
  std::vector<std::future<void>> parts;
  for (Index thread = 0; thread < threads; ++thread) {
    loop_threads.fetch_add(1, std::memory_order_relaxed);
    parts.push_back(std::async(std::launch::async, [&, thread] {
      index_in_arena = static_cast<int>(thread);
      for (Index index = first + thread; index < last; index += threads) body(index);
    }));
  }
  for (std::future<void>& part : parts) part.get();
}

template <typename Index>
class blocked_range {
 public:
  blocked_range(Index begin, Index end, Index /*grain*/ = 1) : begin_(begin), end_(end) {}
  Index begin() const { return begin_; }
  Index end() const { return end_; }

 private:
  Index begin_;
  Index end_;
};

template <typename Index, typename Body>
void parallel_for(const blocked_range<Index>& range, const Body& body) {
  parallel_for(range.begin(), range.end(), [&](Index index) { body(blocked_range<Index>(index, index + 1)); });
}

}  // namespace tbb
