// Reads a frame of magnitudes as a sum of sinusoids (Magron, Badeau and David, 2015).
#pragma once

#include "runtime/buffer.hpp"

namespace phasefast {

/// Each peak gets a frequency by fitting a parabola to the log magnitudes, and lends it to the bins
/// around it. In a frame with no peak, each bin keeps its own. Results are `padded` rows that last
/// until the next call, and no call allocates.
template <class T>
class SinusoidalModel {
 public:
  SinusoidalModel(Index n_fft, Index hop_length);

  /// Each bin's frequency, in cycles per sample.
  const T* frequencies(const T* magnitudes) noexcept;

  /// How far each bin's phase moves in one hop, in turns, less some whole turns.
  const T* advances(const T* magnitudes) noexcept;

 private:
  /// For each bin, `at_bin[k] + offset * per_bin` of the peak that rules it, at bin `k + offset`.
  const T* evaluate(const T* magnitudes, const Buffer<T>& at_bin, T per_bin) noexcept;
  Index find_peaks(const T* magnitudes) noexcept;
  void refine_peaks(Index count) noexcept;

  Index n_fft_, hop_length_, bins_;
  Buffer<T> bin_frequencies_, bin_advances_, result_;
  Rows<T> peaks_;
};

}  // namespace phasefast
