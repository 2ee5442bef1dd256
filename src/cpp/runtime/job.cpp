#include "runtime/job.hpp"

#include <algorithm>
#include <cfenv>
#include <vector>

#include "runtime/helper.hpp"
#include "runtime/subnormals.hpp"

namespace phasefast {
namespace {

// Polling takes Python's lock, which another thread may keep for 5 ms.
constexpr std::chrono::milliseconds poll_interval{100};

// About 0.1 ms of work, several times what it costs to wake a helper and to fill its cache.
constexpr double samples_per_thread = 100'000;

/// Unwinds a thread because another one has failed.
struct Stopped {};

}  // namespace

Job::Job(int max_threads, std::function<void()> poll)
    : max_threads_(std::max(max_threads, 1)), poll_(std::move(poll)) {
  if (std::fetestexcept(FE_OVERFLOW)) std::feclearexcept(FE_OVERFLOW);
}

bool Job::overflowed() const noexcept {
  return overflowed_ || std::fetestexcept(FE_OVERFLOW);
}

int Job::threads_for(double samples) const noexcept {
  return static_cast<int>(std::clamp<double>(samples / samples_per_thread, 1, max_threads_));
}

void Job::checkpoint() {
  if (stopping_.load(std::memory_order_relaxed)) throw Stopped{};
  if (std::this_thread::get_id() != owner_ || Clock::now() - last_poll_ < poll_interval) return;
  const FlushSubnormals python_mode(false);
  poll_();
  last_poll_ = Clock::now();
}

void Job::run(int threads, Index task_count, const std::function<void(Tasks&)>& work) {
  Tasks tasks(*this, task_count);
  const auto take_part = [&] {
    const FlushSubnormals flush;
    work(tasks);
    if (std::fetestexcept(FE_OVERFLOW)) overflowed_ = true;
  };
  if (threads <= 1 || task_count <= 1) return take_part();

  std::exception_ptr failure;
  const auto guarded = [&](const auto& step) noexcept {
    try {
      step();
    } catch (...) {
      if (!stopping_.exchange(true)) failure = std::current_exception();
    }
  };
  const std::function<void()> help = [&] {
    std::feclearexcept(FE_OVERFLOW);  // of an earlier job
    guarded(take_part);
  };
  std::vector<Helper*> helpers(std::min<Index>(threads, task_count) - 1);
  for (Helper*& helper : helpers) helper = Helper::hire(help);
  std::erase(helpers, nullptr);  // those that the system gave share the tasks
  guarded(take_part);
  for (Helper* helper : helpers) {
    while (!helper->finish(poll_interval)) guarded([&] { checkpoint(); });
    helper->dismiss();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace phasefast
