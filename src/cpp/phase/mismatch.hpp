// The loss of the iterative methods: how far spectra are from their target magnitudes.
#pragma once

#include <cmath>
#include <numeric>

#include "phase/phasor.hpp"
#include "transform/sweep.hpp"

namespace phasefast {

struct Mismatch {
  double error = 0, energy = 0;

  Mismatch operator+(Mismatch other) const noexcept {
    return {error + other.error, energy + other.energy};
  }

  /// The norm of the error over that of the targets, or 0 for silent targets.
  double spectral_convergence() const noexcept {
    return energy > 0 ? std::sqrt(error / energy) : 0;
  }
};

/// Sums over the whole spectrum, negative frequencies included: that is the norm in which the
/// least-squares inverse is a projection.
template <class T>
Mismatch mismatch(Spectrum<T> spectrum, const T* magnitudes, Index n_fft) noexcept {
  Mismatch sum;
  for (Index k = 0; 2 * k <= n_fft; ++k) {
    const double re = spectrum.re[k], im = spectrum.im[k], target = magnitudes[k];
    const double error = std::sqrt(re * re + im * im) - target;
    const double weight = k == 0 || 2 * k == n_fft ? 1 : 2;
    sum = sum + Mismatch{weight * error * error, weight * target * target};
  }
  return sum;
}

/// Runs a sweep that has no outputs. `make_measure()` gives each thread a rule that returns its
/// frame's `Mismatch`; they are added in order, whichever thread found them.
template <class T, class MakeMeasure>
double spectral_convergence(Job& job, const Sweep<T>& sweep, const MakeMeasure& make_measure) {
  std::vector<Mismatch> parts(sweep.rows * sweep.frames);
  sweep.run(job, [&]() -> FrameRule<T> {
    return [&, measure = make_measure()](Index row, Index t, SpectrumSpan<T> spectra) {
      parts[row * sweep.frames + t] = measure(row, t, spectra);
    };
  });
  return std::accumulate(parts.begin(), parts.end(), Mismatch{}).spectral_convergence();
}

}  // namespace phasefast
