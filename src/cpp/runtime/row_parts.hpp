// The usual way to cut work into tasks.
#pragma once

#include <algorithm>

#include "runtime/index.hpp"

namespace phasefast {

/// Rows of `length` samples or frames, cut into parts of at most `size`.
struct RowParts {
  struct Part {
    Index row, begin, end;
  };

  Index rows, length, size;

  /// Smaller parts if need be, so that each of the `threads` has a few and their loads even out.
  /// This is only for work whose result does not depend on the parts.
  RowParts shared_by(int threads, Index multiple = 1) const noexcept {
    constexpr Index parts_per_thread = 4;
    if (threads == 1) return *this;
    const Index share = ceil_div(length, ceil_div(parts_per_thread * threads, rows));
    return {rows, length, std::min(size, round_up(share, multiple))};
  }

  Index per_row() const noexcept { return ceil_div(length, size); }
  Index count() const noexcept { return rows * per_row(); }

  Part operator[](Index task) const noexcept {
    const Index begin = task % per_row() * size;
    return {task / per_row(), begin, std::min(begin + size, length)};
  }
};

}  // namespace phasefast
