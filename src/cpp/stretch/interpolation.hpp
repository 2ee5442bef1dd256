// Reading a frame between its samples.
#pragma once

#include <cmath>
#include <numbers>

#include "fft/simd.hpp"

namespace phasefast {

/// A windowed sinc. It is within 70 dB up to 84% of Nyquist's frequency, and exact at a sample.
template <class T>
class Interpolation {
 public:
  static constexpr Index taps = 32;
  /// Above this share of Nyquist's frequency, its mirror images are not even 20 dB down.
  static constexpr double band = 0.94;

  Interpolation() : table_(phases + 1, taps) {
    for (Index phase = 0; phase <= phases; ++phase) {
      for (Index i = 0; i < taps; ++i) {
        const double x = double(i - before) - double(phase) / phases, edge = 2 * x / taps;
        const double sinc = x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
        table_[phase][i] = T(sinc * std::exp(steepness * (std::sqrt(1 - edge * edge) - 1)));
      }
    }
  }

  /// `to[i] = from(start + i * step)`. It goes on to a whole vector, and reads up to half its taps
  /// beyond those places.
  void read(const T* from, double start, double step, Index count, T* to) const noexcept {
    using V = Vec<T>;
    // In fixed point, so that a shift and a mask find the sample and the row of the table.
    constexpr double unit = double(phases << fraction_bits);
    const T* table = table_[0];
    auto place = std::uint64_t(start * unit);
    const auto stride = std::uint64_t(step * unit);
    for (Index i = 0; i < count; i += lanes<V>) {
      V sums[lanes<V>];
      unroll<lanes<V>>([&](auto lane) PF_LAMBDA {
        const std::uint64_t whole = place >> fraction_bits;
        const T *samples = from + whole / phases - before, *weights = table + whole % phases * taps;
        V early(0), late(0);
        for (Index tap = 0; tap < taps; tap += lanes<V>) {
          early += load(samples + tap) * load(weights + tap);
          late += load(samples + tap) * load(weights + taps + tap);
        }
        sums[lane] = early + (late - early) *
                                 (T(Index(place - (whole << fraction_bits))) * T(phases / unit));
        place += stride;
      });
      store(to + i, xsimd::haddp(sums));
    }
  }

 private:
  static constexpr Index before = taps / 2 - 1;
  /// Rows of the table for each sample. Between them it is read linearly.
  static constexpr Index phases = 64;
  /// They leave room for frames of 2^19 samples.
  static constexpr int fraction_bits = 39;
  /// Of the window, as Kaiser's beta is.
  static constexpr double steepness = 8;

  Rows<T> table_;
};

}  // namespace phasefast
