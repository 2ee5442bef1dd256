// Reads a frame of magnitudes as a sum of sinusoids (Magron, Badeau and David, 2015).
#pragma once

#include <array>
#include <span>

#include "fft/complex.hpp"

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

  /// The same as unit phasors. Sines and cosines are taken for each peak, not for each bin.
  Spectrum<T> rotations(const T* magnitudes) noexcept;

  /// The bins of the peaks in the frame last read, in rising order.
  std::span<const T> peak_bins() const noexcept;

 private:
  /// For each bin, `at_bin[k] + offset * per_bin` of the peak that rules it, at bin `k + offset`.
  const T* evaluate(const T* magnitudes, const Buffer<T>& at_bin, T per_bin) noexcept;
  void find_peaks(const T* magnitudes) noexcept;
  void refine_peaks() noexcept;
  /// Fills the first rows of `results_` with `values_of(p)` for the peak `p` that rules each bin.
  template <class ValuesOf>
  void spread(const ValuesOf& values_of) noexcept;

  Index n_fft_, hop_length_, bins_, peak_count_ = 0;
  Buffer<T> bin_frequencies_, bin_advances_;
  Rows<T> results_, peaks_;
};

}  // namespace phasefast
