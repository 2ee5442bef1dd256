#include "runtime/helper.hpp"

#include <pthread.h>

#include <utility>

namespace phasefast {

struct Helper::Pool {
  std::mutex mutex;
  Helper* idle = nullptr;

  Helper* pop() noexcept { return idle ? std::exchange(idle, idle->next_idle_) : nullptr; }

  /// Leaves the pool locked, so that no thread holds it while the process is copied.
  static void before_fork() noexcept {
    pool().mutex.lock();
    while (Helper* helper = pool().pop()) {
      helper->announce(ending);
      helper->thread_.join();
      delete helper;
    }
  }

  static void after_fork() noexcept { pool().mutex.unlock(); }
};

Helper::Pool& Helper::pool() {
  // It is never destroyed: a daemon thread may be in a job while the process exits.
  static Pool* const only = [] {
    pthread_atfork(Pool::before_fork, Pool::after_fork, Pool::after_fork);
    return new Pool;
  }();
  return *only;
}

Helper* Helper::hire(const std::function<void()>& work) noexcept {
  Helper* helper;
  try {
    std::unique_lock lock(pool().mutex);
    helper = pool().pop();
    lock.unlock();
    if (!helper) helper = new Helper;
  } catch (const std::exception&) {
    return nullptr;
  }
  helper->work_ = &work;
  helper->announce(offered);
  return helper;
}

bool Helper::finish(std::chrono::milliseconds patience) noexcept {
  State unstarted = offered;
  return state_.compare_exchange_strong(unstarted, idle) ||
         wait(patience, [&] { return state_ == idle; });
}

void Helper::dismiss() noexcept {
  const std::lock_guard lock(pool().mutex);
  next_idle_ = std::exchange(pool().idle, this);
}

void Helper::serve() noexcept {
  while (state_ != ending) {
    wait(std::chrono::hours(24), [&] { return state_ != idle; });
    if (State expected = offered; state_.compare_exchange_strong(expected, working)) {
      (*work_)();
      announce(idle);
    }
  }
}

void Helper::announce(State state) noexcept {
  {
    const std::lock_guard lock(mutex_);
    state_ = state;
  }
  changed_.notify_all();
}

template <class Condition>
bool Helper::wait(std::chrono::milliseconds patience, const Condition& condition) noexcept {
  // The sweeps of an iterative method follow one another sooner than a sleeping thread can wake.
  constexpr std::chrono::microseconds awake{100};
  const auto bedtime = std::chrono::steady_clock::now() + awake;
  while (!condition() && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, condition);
}

}  // namespace phasefast
