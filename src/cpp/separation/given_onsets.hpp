// What the caller of an offline separator knows about the sources' onsets.
#pragma once

#include <vector>

#include "runtime/views.hpp"

namespace phasefast {

/// Each is empty, or has an entry for every source, the residual included.
template <class T>
struct Onsets {
  /// For each row, whether each frame is an onset.
  std::vector<Signals<const bool>> marks = {};
  /// Radians. Only onset frames are read.
  std::vector<Spectrograms<const T>> phases = {};
};

/// A processor's place in the `Onsets` of one row. By default it knows nothing, as in a stream.
template <class T>
class OnsetCursor {
 public:
  OnsetCursor() = default;
  OnsetCursor(const Onsets<T>& onsets, Index row) noexcept : onsets_(&onsets), row_(row) {}

  Index frame() const noexcept { return frame_; }
  void advance() noexcept { ++frame_; }
  void rewind() noexcept { frame_ = 0; }

  bool has_marks() const noexcept { return onsets_ && !onsets_->marks.empty(); }
  bool is_marked(Index j) const noexcept { return has_marks() && onsets_->marks[j][row_][frame_]; }

  /// Null if none were given.
  const T* phases(Index j) const noexcept {
    return onsets_ && !onsets_->phases.empty() ? onsets_->phases[j].frame(row_, frame_) : nullptr;
  }

 private:
  const Onsets<T>* onsets_ = nullptr;
  Index row_ = 0, frame_ = 0;
};

}  // namespace phasefast
