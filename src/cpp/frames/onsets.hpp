// What the caller of an offline method knows about the onsets in its outputs.
#pragma once

#include <vector>

#include "runtime/views.hpp"

namespace phasefast {

/// Each is empty, or has an entry for every output.
template <class T>
struct Onsets {
  /// For each row, whether each frame is an onset.
  std::vector<Signals<const bool>> marks = {};
  /// Radians. Only onset frames are read.
  std::vector<Spectrograms<const T>> phases = {};
};

/// The `Onsets` of one row. By default nothing is known, as in a stream.
template <class T>
class RowOnsets {
 public:
  RowOnsets() = default;
  RowOnsets(const Onsets<T>& onsets, Index row) noexcept : onsets_(&onsets), row_(row) {}

  bool has_marks() const noexcept { return onsets_ && !onsets_->marks.empty(); }
  bool is_marked(Index j, Index t) const noexcept {
    return has_marks() && onsets_->marks[j][row_][t];
  }

  /// Null if none were given.
  const T* phases(Index j, Index t) const noexcept {
    return onsets_ && !onsets_->phases.empty() ? onsets_->phases[j].frame(row_, t) : nullptr;
  }

 private:
  const Onsets<T>* onsets_ = nullptr;
  Index row_ = 0;
};

}  // namespace phasefast
