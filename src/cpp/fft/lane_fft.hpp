// A complex FFT of any size in each lane.
#pragma once

#include <optional>

#include "fft/pocket.hpp"
#include "fft/smooth_fft.hpp"

namespace phasefast {

/// An immutable plan for unnormalised transforms.
template <class T>
class LaneFft {
  using V = Vec<T>;

 public:
  explicit LaneFft(Index size) : size_(size) {
    if (SmoothFft<T>::factors(size).empty()) {
      pocket_.emplace(size);
    } else {
      smooth_.emplace(size);
    }
  }

  /// The vectors of scratch that a transform needs.
  Index scratch_size() const noexcept { return pocket_ ? pocket_->scratch_size() : 0; }

  /// Leaves the DFT of `read(0)`, `read(1)`, ... in `data`, which `read` must not look at.
  template <class Read>
  PF_INLINE void forward(const Read& read, Complex<V>* data, V* scratch) const noexcept {
    if (smooth_) return smooth_->forward(read, data);
    for (Index i = 0, size = size_; i < size; ++i) data[i] = read(i);
    pocket_->transform(Direction::forward, data, scratch);
  }

  /// Gives the inverse DFT of `data`, which it overwrites, to `write(i, value)` in some order.
  template <class Write>
  PF_INLINE void backward(Complex<V>* data, const Write& write, V* scratch) const noexcept {
    if (smooth_) return smooth_->backward(data, write);
    pocket_->transform(Direction::backward, data, scratch);
    for (Index i = 0, size = size_; i < size; ++i) write(i, data[i]);
  }

 private:
  Index size_;
  std::optional<SmoothFft<T>> smooth_;
  std::optional<PocketComplexFft<T>> pocket_;
};

}  // namespace phasefast
