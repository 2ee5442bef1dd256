// Fitting a spectrum to the outputs of a filterbank, such as a frame of a mel spectrogram.
#pragma once

#include "phase/mismatch.hpp"
#include "transform/filterbank.hpp"

namespace phasefast {

/// One thread's scratch for `bands = filterbank @ |z| ** power`, with weights that are not
/// negative. It keeps nothing from one call to the next, and `bands` need not be padded.
///
/// Each band is read as a mean magnitude, `(band / sum of its weights) ** (1 / power)`, so the way
/// in which the filters are normalised makes no difference. What the bands ask of a bin is the mean
/// of what those that hold it ask, weighted by its share in each.
template <class T>
class BandFit {
 public:
  BandFit(const Filterbank<T>& filterbank, T power);

  /// Writes smooth magnitudes that have about these bands. A bin that is in no band gets 0.
  void spread(const T* bands, T* magnitudes) noexcept;

  /// Keeps the phases of `z`, and moves its bands about a `share` of the way to these. A bin that
  /// is in no band is left free.
  void step(const T* bands, Spectrum<T> z, T share) noexcept;

  /// Between the roots `** (1 / power)` of these bands and of those of `z`.
  Mismatch mismatch(const T* bands, Spectrum<T> z) noexcept;

 private:
  using V = Vec<T>;

  /// Returns the frame's unit of magnitude, or 0 if it is silent.
  T read_targets(const T* bands) noexcept;
  void measure(Spectrum<T> z, T unit) noexcept;
  /// Fills `asked_` from `ask(mean, target)` in each band, whose mean is that of `powers_`.
  template <class Ask>
  void ask_of_bins(const Ask& ask) noexcept;

  const Filterbank<T>& filterbank_;
  T power_;
  // For each band. Its gain is one over the sum of its weights, or 0 if it is empty.
  Buffer<T> band_gains_, root_gains_, targets_, sums_;
  // For each bin. Its gain is one over the sum of its shares in the bands, or 0 if it has none.
  Buffer<T> bin_gains_, powers_, reciprocals_, asked_;
};

}  // namespace phasefast
