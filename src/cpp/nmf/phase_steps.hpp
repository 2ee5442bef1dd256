// The per-bin steps of the factorisations that estimate each source's phase with its magnitude.
#pragma once

#include <complex>

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "separation/wiener.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// A complex spectrogram for each source, with the real and the imaginary parts kept apart.
template <class T>
struct SplitSpectrograms {
  Spectrograms<T> re, im;
};

/// A run of frames in one iteration. Runs go in order, since each phase is drawn towards the new
/// one before it.
template <class T>
struct PhaseStep {
  /// All frames, with a peak of 1. That and `offset` keep the squares of variances in range.
  Signals<const std::complex<T>> mixture;
  /// Unit phasors in all frames. Those of the run are updated.
  SplitSpectrograms<T> phases;
  /// What takes the phasor of the frame before to the one expected. Its length is its weight.
  SplitSpectrograms<const T> links;
  /// Two frames for each of the run's. The first half comes holding each source's model less
  /// `offset`, and gets the negative part of the gradient in it. The second gets the positive part.
  Spectrograms<T> parts;
  Index first;
  T offset;
  /// Whether to return the run's share of the cost, as it was before the step, or else 0.
  bool measure;
};

/// The sinusoidal model's rotation of each bin, times its weight in `(frames, bins)`.
template <class T>
void nmf_links(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
               Signals<const T> weights, SplitSpectrograms<T> links);

/// Phase-constrained complex NMF (Magron, Badeau and David, 2016). The model is of magnitudes.
template <class T>
double nmf_complex_step(Job& job, const PhaseStep<T>& step);

/// Complex ISNMF (Magron and Virtanen, 2019). The model is of variances.
template <class T>
double nmf_anisotropic_step(Job& job, const PhaseStep<T>& step, AnisotropicSettings settings);

}  // namespace phasefast
