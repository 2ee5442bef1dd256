// The short-time Fourier transform and its least-squares inverse.
//
// Each reads its input once, so each also checks it: false means that a value was not finite or was
// large enough to overflow, and that the output is not to be used.
#pragma once

#include <complex>

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Whether the samples that lie in no window are finite. The others show in their frames' DC bins.
template <class T>
bool unseen_samples_finite(const Framing<T>& framing, Index frames, std::span<const T> signal);

template <class T>
bool stft(Job& job, const Framing<T>& framing, Signals<const T> signals,
          Spectrograms<std::complex<T>> spectrograms);

/// `spectrograms` may have any strides. Samples that no frame reaches are zero. The inverse is
/// linear unless it is to `damp_edges` (see `Edge`).
template <class T>
bool istft(Job& job, const Framing<T>& framing, Spectrograms<const std::complex<T>> spectrograms,
           Signals<T> signals, bool damp_edges);

}  // namespace phasefast
