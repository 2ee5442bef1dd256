// The design of the filter that turns every frequency by 90 degrees.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "runtime/index.hpp"

namespace phasefast {

/// The lowest that a band may start, in cycles per sample. It takes about 1.6 million taps.
inline constexpr double lowest_band = 1e-6;

/// The modified Bessel function I0, by its series. Not every standard library has it.
inline double bessel_i0(double x) noexcept {
  double sum = 1;
  for (double k = 1, term = 1; sum + term > sum; ++k) sum += term *= x * x / (4 * k * k);
  return sum;
}

/// The ideal taps under a Kaiser window, for a band from `low` cycles per sample. Its length and
/// shape are by Kaiser's formulas.
inline std::vector<double> hilbert_taps(double low) {
  // The filter steps from -1 to 1, so its ripple is twice that of a low-pass filter of this
  // attenuation, and where two such steps are near each other their ripples add.
  constexpr double attenuation_db = 52, beta = 0.1102 * (attenuation_db - 8.7);
  const double transition = 2 * std::numbers::pi * 2 * low;
  const auto half = Index(std::ceil((attenuation_db - 7.95) / (2.285 * transition) / 2)) + 1;
  const double scale = 2 / std::numbers::pi / bessel_i0(beta);
  std::vector<double> taps(2 * half + 1);
  for (Index lag = 1; lag <= half; lag += 2) {
    const double x = double(lag) / double(half);
    taps[half + lag] = scale / double(lag) * bessel_i0(beta * std::sqrt(1 - x * x));
    taps[half - lag] = -taps[half + lag];
  }
  return taps;
}

}  // namespace phasefast
