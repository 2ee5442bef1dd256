// One call from Python: the threads that it may use, and the way to interrupt it.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <thread>

#include "runtime/buffer.hpp"

namespace phasefast {

class Tasks;

/// For `Job::threads_for`: one pass over a value costs about this share of transforming it.
inline constexpr double pass_cost = 0.25;

/// Other threads work for it only within `run`.
class Job {
 public:
  /// `poll` is called on the constructing thread, a few times a second. It throws to stop the job.
  Job(int max_threads, std::function<void()> poll);

  /// The threads worth starting for work that costs about as much as transforming `samples`.
  int threads_for(double samples) const noexcept;

  /// Calls `work` on each of `threads` threads, this one among them, with subnormals flushed. Each
  /// call sets up its scratch and then takes tasks until none is left.
  void run(int threads, Index task_count, const std::function<void(Tasks&)>& work);

  /// Throws if the job is to stop. Any of its threads may call this, and a long task should.
  void checkpoint();

  /// Whether some floating-point operation has overflowed, in any thread, since the job began.
  bool overflowed() const noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  int max_threads_;
  std::function<void()> poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point last_poll_ = Clock::now();
  std::atomic<bool> stopping_ = false, overflowed_ = false;
};

/// Hands out the numbers from 0 to `count - 1`, each once.
class Tasks {
 public:
  Tasks(Job& job, Index count) noexcept : job_(job), count_(count) {}

  std::optional<Index> next() {
    const Index task = next_.fetch_add(1, std::memory_order_relaxed);
    if (task >= count_) return std::nullopt;
    job_.checkpoint();
    return task;
  }

 private:
  Job& job_;
  Index count_;
  std::atomic<Index> next_ = 0;
};

}  // namespace phasefast
