// The sinusoidal model, run over whole spectrograms.
#pragma once

#include <complex>

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Cycles per sample. `magnitudes` may have any strides.
template <class T>
void sinusoidal_frequencies(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                            Spectrograms<T> frequencies);

/// Radians, unwrapped from frame to frame. With `keep_given`, only the NaNs in `phases` are filled
/// in, and unwrapping goes on from the other values. `magnitudes` may have any strides.
template <class T>
void sinusoidal_phase(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                      Spectrograms<T> phases, bool keep_given);

/// For each row, the mean cosine of the error in each phase as predicted from the frame before,
/// over the peaks and their two neighbours; 0 if there are none. `spectrograms` may have any
/// strides.
template <class T>
void sinusoidal_agreement(Job& job, const Framing<T>& framing,
                          Spectrograms<const std::complex<T>> spectrograms,
                          std::span<double> agreements);

/// Marks the frames for which `is_onset` holds. `magnitudes` may have any strides.
template <class T>
void detect_onsets(Job& job, Spectrograms<const T> magnitudes, Signals<bool> onsets);

}  // namespace phasefast
