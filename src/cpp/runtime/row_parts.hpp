// The usual way to cut work into tasks. It does not depend on the number of threads.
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

  Index per_row() const noexcept { return ceil_div(length, size); }
  Index count() const noexcept { return rows * per_row(); }

  Part operator[](Index task) const noexcept {
    const Index begin = task % per_row() * size;
    return {task / per_row(), begin, std::min(begin + size, length)};
  }
};

}  // namespace phasefast
