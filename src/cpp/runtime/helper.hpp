// Threads that wait between jobs. Starting one for each would cost a tenth of a millisecond.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace phasefast {

/// Those that are idle are ended before a `fork`, so that a child inherits none and starts its own.
/// At exit they are left asleep, where they touch nothing.
class Helper {
 public:
  /// Offers `work`, which must not throw, to an idle helper or a new one. Null if the system has no
  /// more threads to give.
  static Helper* hire(const std::function<void()>& work) noexcept;

  /// Whether it is through with the work, after waiting for up to `patience`. Work that it has not
  /// begun is taken back, so a helper that is slow to wake delays nobody.
  bool finish(std::chrono::milliseconds patience) noexcept;

  /// Makes it idle again, once it is through.
  void dismiss() noexcept;

 private:
  enum State { idle, offered, working, ending };
  struct Pool;
  static Pool& pool();

  void serve() noexcept;
  void announce(State state) noexcept;
  template <class Condition>
  bool wait(std::chrono::milliseconds patience, const Condition& condition) noexcept;

  std::atomic<State> state_ = idle;
  const std::function<void()>* work_ = nullptr;
  Helper* next_idle_ = nullptr;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_{[this] { serve(); }};
};

}  // namespace phasefast
