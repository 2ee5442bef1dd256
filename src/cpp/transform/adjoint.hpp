// The exact adjoints of the STFT and of its linear inverse, which carry gradients back.
//
// A complex bin counts as two real numbers, so the inner product of spectrograms is the sum of
// Re(conj(a) b) over the bins that they hold. Nothing is checked: NaN and infinity spread.
#pragma once

#include <complex>

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// The adjoint of `stft`, its padding included. `spectrograms` may have any strides.
template <class T>
void stft_adjoint(Job& job, const Framing<T>& framing,
                  Spectrograms<const std::complex<T>> spectrograms, Signals<T> signals);

/// The adjoint of `istft` without `damp_edges`.
template <class T>
void istft_adjoint(Job& job, const Framing<T>& framing, Signals<const T> signals,
                   Spectrograms<std::complex<T>> spectrograms);

}  // namespace phasefast
