// How far apart two signals' magnitude spectrograms are, and the gradient of that. Neither
// spectrogram is ever stored.
#pragma once

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// With a and b the magnitudes of `signals` and of `others`, four sums over each row's bins.
template <class T>
struct Distances {
  /// (a - b)^2, a^2, |log(a / b)| and |a - b|
  enum Term { squared, energy, logarithmic, linear, terms };

  const Framing<T>& framing;
  Signals<const T> signals, others;
  T floor;  ///< a power under this counts as this, and passes no gradient

  /// `sums` has a row of the terms for each signal.
  void run(Job& job, Signals<T> sums) const;

  /// From the gradient of those sums to that of `signals`.
  void gradient(Job& job, Signals<const T> of_sums, Signals<T> of_signals) const;
};

}  // namespace phasefast
