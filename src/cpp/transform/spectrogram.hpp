// Magnitude, power and mel spectrograms, made without the complex spectra ever being stored.
#pragma once

#include "runtime/job.hpp"
#include "transform/filterbank.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// What is kept of a spectrum X: `log(max(filterbank @ |X| ** power, log_floor))`.
template <class T>
struct Features {
  T power = 2;
  const Filterbank<T>* filterbank = nullptr;  ///< none keeps every bin
  T log_floor = 0;                            ///< zero takes no logarithm

  /// The values in each frame.
  Index size(const Framing<T>& framing) const noexcept {
    return filterbank ? filterbank->bands : framing.bins;
  }
};

/// Returns false if a sample is not finite or a value overflows. The output is then not to be used.
template <class T>
bool spectrogram(Job& job, const Framing<T>& framing, Features<T> features,
                 Signals<const T> signals, Spectrograms<T> spectrograms);

}  // namespace phasefast
