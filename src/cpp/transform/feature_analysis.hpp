// From a signal to the features of its frames, each finished while it is in the cache.
#pragma once

#include <limits>

#include "transform/analysis.hpp"
#include "transform/spectrogram.hpp"

namespace phasefast {

/// One thread's scratch. It keeps nothing from one call to the next.
template <class T>
class FeatureAnalysis {
 public:
  /// It takes up to `frames` at a time, or fewer if that is better.
  FeatureAnalysis(const Framing<T>& framing, Features<T> features, Index frames);

  /// Writes frames `first` to `first + count - 1`, `stride` apart. Returns whether all is finite.
  template <class Signal>
  bool operator()(const Signal& signal, Index first, Index count, T* to, Index stride) noexcept {
    bool finite = true;
    for (Index t = 0; t < count; t += batch_) {
      const Index size = std::min(batch_, count - t);
      const T* frames[max_batch];
      for (Index i = 0; i < size; ++i) frames[i] = analysis_.samples(signal, first + t + i, i);
      finite &= analyse(frames, size, to + t * stride, stride);
    }
    return finite;
  }

 private:
  bool analyse(const T* const* frames, Index count, T* to, Index stride) noexcept;

  /// Finds a frame's magnitudes again, at a scale at which their squares are within range.
  void remeasure(const T* frame, T* magnitudes) noexcept;

  const Framing<T>& framing_;
  Features<T> features_;
  Index batch_;
  Analysis<T> analysis_;
  typename FrameFft<T>::Scratch scratch_;
  Rows<T> lengths_, bands_, rescaled_;
};

}  // namespace phasefast
