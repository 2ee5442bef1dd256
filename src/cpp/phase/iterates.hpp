// The state of an iterative method between its sweeps.
#pragma once

#include "transform/sweep.hpp"

namespace phasefast {

/// Waveforms that each sweep reads and replaces. Momentum is usually stated for spectrograms, but
/// the STFT is linear, so extrapolating the waveforms is the same and no spectrogram is stored.
template <class T>
class Iterates {
 public:
  Iterates(Index count, Index rows, Index length, T momentum)
      : count_(count), rows_(rows), length_(length), momentum_(momentum) {
    const Index size = count * rows * padded<T>(length);
    ahead_ = Buffer<T>::uninitialized(size);
    next_ = Buffer<T>::uninitialized(size);
    if (momentum != 0) latest_ = Buffer<T>(size);
  }

  /// The estimates as the last sweep made them.
  std::vector<Signals<const T>> latest() {
    return views<const T>(momentum_ != 0 ? latest_ : ahead_);
  }

  /// The estimates extrapolated, for the next sweep to read.
  std::vector<Signals<const T>> ahead() { return views<const T>(ahead_); }

  /// Runs `sweep` with the new estimates as its outputs.
  void update(Job& job, Sweep<T> sweep, const std::function<FrameRule<T>()>& make_rule) {
    sweep.outputs = views<T>(next_);
    if (momentum_ != 0) sweep.previous = views<T>(latest_);
    sweep.momentum = started_ ? momentum_ : 0;
    sweep.run(job, make_rule);
    std::swap(ahead_, next_);
    started_ = true;
  }

 private:
  template <class Sample>
  std::vector<Signals<Sample>> views(Buffer<T>& buffer) const {
    const Index stride = padded<T>(length_);
    std::vector<Signals<Sample>> signals;
    for (Index j = 0; j < count_; ++j) {
      signals.push_back({buffer.data() + j * rows_ * stride, rows_, length_, stride});
    }
    return signals;
  }

  Index count_, rows_, length_;
  T momentum_;
  bool started_ = false;
  Buffer<T> ahead_, next_, latest_;
};

}  // namespace phasefast
