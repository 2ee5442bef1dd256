// From a signal to the features of its frames, each finished while it is in the cache.
#pragma once

#include <cfenv>

#include "transform/analysis.hpp"
#include "transform/spectrogram.hpp"

namespace phasefast {

/// One thread's scratch. It keeps nothing from one call to the next.
template <class T>
class FeatureAnalysis {
 public:
  FeatureAnalysis(const Framing<T>& framing, Features<T> features);

  /// Writes frames `first` to `first + count - 1`, `stride` apart. Returns whether all is finite.
  template <class Signal>
  bool operator()(const Signal& signal, Index first, Index count, T* to, Index stride) noexcept {
    const auto run = [&](bool wary) {
      bool finite = true;
      for (Index t = 0; t < count; t += batch_) {
        const Index size = std::min(batch_, count - t);
        const T* frames[max_batch];
        for (Index i = 0; i < size; ++i) frames[i] = analysis_.samples(signal, first + t + i, i);
        // The FFT reads samples in an order that the processor cannot foresee.
        prefetch(frames[size - 1], framing_.n_fft,
                 size * std::min(framing_.hop_length, framing_.n_fft));
        finite &= analyse(frames, size, to + t * stride, stride, wary);
      }
      return finite;
    };
    // Values are looked at only if the processor's flag says that one has overflowed. The
    // exponential of a general power does not raise it.
    if (has_plain_power() && !std::fetestexcept(FE_OVERFLOW)) {
      const bool finite = run(false);
      if (!std::fetestexcept(FE_OVERFLOW)) return finite;
    }
    return run(true);
  }

 private:
  bool has_plain_power() const noexcept { return features_.power == 1 || features_.power == 2; }

  bool analyse(const T* const* frames, Index count, T* to, Index stride, bool wary) noexcept;

  /// Finds a frame's magnitudes again, at a scale at which their squares are within range.
  void remeasure(const T* frame, T* magnitudes) noexcept;

  const Framing<T>& framing_;
  Features<T> features_;
  Index batch_;
  Analysis<T> analysis_;
  typename FrameFft<T>::Scratch scratch_;
  bool is_direct_;  // the FFT's lengths are the result
  Rows<T> lengths_, bands_;
  Buffer<T> rescaled_;
};

}  // namespace phasefast
