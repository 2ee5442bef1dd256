// Lets threads share a row in which each part starts from the end of the one before.
#pragma once

#include <vector>

#include "runtime/job.hpp"
#include "runtime/row_parts.hpp"

namespace phasefast {

/// A task does what it can alone, and then takes its turn with its row's state. That pays if the
/// turn is the smaller share of the work. The result does not depend on the number of threads.
template <class T>
class Relay {
 public:
  /// Each row's state is `state_size` values, which start at zero.
  Relay(Job& job, RowParts parts, Index state_size)
      : job_(job), parts_(parts), states_(parts.rows, state_size), reached_(parts.rows) {}

  Index count() const noexcept { return parts_.count(); }

  /// Further threads on a row would only wait.
  int threads_for(double samples) const noexcept {
    constexpr Index threads_per_row = 3;
    return static_cast<int>(
        std::min<Index>(job_.threads_for(samples), threads_per_row * parts_.rows));
  }

  /// Rows alternate, so that no thread waits where there is a row for each.
  RowParts::Part operator[](Index task) const noexcept {
    return parts_[task % parts_.rows * parts_.per_row() + task / parts_.rows];
  }

  /// Calls `step(state)` after the part before has. Tasks are handed out in order, so some thread
  /// is at work on that one.
  template <class Step>
  void take_turn(RowParts::Part part, const Step& step) {
    std::atomic<Index>& reached = reached_[part.row];
    while (reached.load(std::memory_order_acquire) != part.begin) {
      job_.checkpoint();
      std::this_thread::yield();
    }
    step(states_[part.row]);
    reached.store(part.end, std::memory_order_release);
  }

 private:
  Job& job_;
  RowParts parts_;
  Rows<T> states_;
  std::vector<std::atomic<Index>> reached_;
};

}  // namespace phasefast
