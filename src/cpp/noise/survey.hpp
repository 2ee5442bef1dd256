// What a short stretch of frames says about the noise in it.
#pragma once

#include <cmath>
#include <numbers>

#include "phase/phasor.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Some rows of a `Rows`, in which one channel's state lies.
template <class T>
struct StateRows {
  T* first;
  Index stride;

  T* operator[](Index row) const noexcept { return first + row * stride; }
  StateRows operator+(Index rows) const noexcept { return {(*this)[rows], stride}; }
  Spectrum<T> spectrum(Index row) const noexcept { return {(*this)[row], (*this)[row + 1]}; }
};

/// The greatest of some values that are not negative, or 0.
template <class T>
T greatest_of(const T* values, Index size) noexcept {
  Vec<T> peak(T{0});
  for_each_vector<T>(size,
                     [&](Index k, Index n) PF_LAMBDA { peak = max(peak, load(values + k, n)); });
  return xsimd::reduce_max(peak);
}

/// The root mean square of such values, at any level.
template <class T>
T rms_of(const T* values, Index size) noexcept {
  const Vec<T> scale = normalizer(Vec<T>(greatest_of(values, size)));
  Vec<T> sum(T{0});
  for_each_vector<T>(size, [&](Index k, Index n) PF_LAMBDA {
    const Vec<T> value = load(values + k, n) * scale;
    sum += value * value;
  });
  return std::sqrt(xsimd::reduce_add(sum) / T(std::max<Index>(size, 1))) / scale.get(0);
}

/// Sums frames into glimpses: Hann windows of two steps, one ending at each step.
///
/// Frames that are added in phase with a bin's centre make a spectrum of far finer resolution,
/// sampled at the bins. Most of those samples fall between the partials of a note, however low it
/// is, while noise fills them all. So their geometric mean over nearby bins is a bound on the noise
/// that notes hardly raise.
template <class T>
class NoiseSurvey {
  using V = Vec<T>;

  /// A step is as short as lets a glimpse resolve bass notes, and so fits in the pauses of speech.
  static constexpr double step_seconds = 0.064;

  /// The bins on each side that a bound is averaged over. They are few at low frequencies, where
  /// the spectra of wind and traffic are steep.
  static constexpr double least_reach = 4, greatest_reach = 16, hertz_per_reach = 200;

  /// The logarithm of a Rayleigh magnitude is on average this far under that of its RMS. The least
  /// of a span's means of n of them is lower still, by `bias_of_least / sqrt(n)`.
  static constexpr double bias_of_log = std::numbers::egamma / 2, bias_of_least = 1.3;

  /// The gain of the sum depends on the frames' window, so it is measured: under this frequency,
  /// since an upsampled signal has only leakage higher up. A silent band must not make it 0.
  static constexpr double calibration_hertz = 5000, least_gain = 1e-3;

  /// The glimpse that began with this step rises, and the one that ends with it falls.
  enum Row { rising_sum, falling_sum = 2, rising_mean = 4, falling_mean, frames_heard };

 public:
  static constexpr Index state_rows = frames_heard + 1;

  NoiseSurvey(Index bins, double sample_rate, Index hop_length)
      : bins(bins),
        bin_hertz(sample_rate / double(2 * std::max<Index>(bins - 1, 1))),
        step(std::max<Index>(std::llround(step_seconds * sample_rate / double(hop_length)), 1)),
        advance_(1, bins),
        logs_(1, bins),
        totals_(bins + 1),
        neighbours_(bins) {
    for (Index k = 0; k < bins; ++k) {
      const double hertz = double(k) * bin_hertz;
      const double angle = 2 * std::numbers::pi * hertz * double(hop_length) / sample_rate;
      advance_[0].re[k] = T(std::cos(angle));
      advance_[0].im[k] = T(std::sin(angle));
      const auto reach = Index(std::min(least_reach + hertz / hertz_per_reach, greatest_reach));
      const Range range{std::max<Index>(k - reach, 0), std::min(k + reach + 1, bins)};
      const auto count = double(range.size());
      neighbours_[k] = {range, 1 / count, bias_of_log + bias_of_least / std::sqrt(count)};
    }
  }

  const Index bins;
  const double bin_hertz;
  const Index step;  ///< in frames

  Index bins_under(double hertz) const noexcept {
    return Index(std::min(std::ceil(hertz / bin_hertz), double(bins)));
  }

  /// Adds frame `t`, whose magnitudes are `levels`.
  void add(StateRows<T> state, Index t, Spectrum<T> frame, const T* levels) noexcept {
    const double root = std::sin(std::numbers::pi / 2 * (double(t % step) + 0.5) / double(step));
    const V rise(T(root * root / double(step))), fall(T((1 - root * root) / double(step)));
    for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
      const Complex<V> z = load(frame + k, n), turn = load(advance_[0] + k);
      const auto add_to = [&](Spectrum<T> sum, T* mean, V weight) PF_LAMBDA {
        store(sum + k, load(sum + k) * turn + z * weight);
        store(mean + k, load(mean + k) + load(levels + k) * weight);
      };
      add_to(state.spectrum(rising_sum), state[rising_mean], rise);
      add_to(state.spectrum(falling_sum), state[falling_mean], fall);
    });
    T& heard = *state[frames_heard];
    heard = greatest_of(levels, bins) > 0 ? std::min(heard + 1, T(2 * step)) : 0;
  }

  /// Ends a step, and writes each bin's mean magnitude and bound. A glimpse with a frame of digital
  /// silence in it says nothing about the noise: then this writes nothing, and returns false.
  bool finish(StateRows<T> state, T* means, T* bounds) noexcept {
    const bool heard = *state[frames_heard] >= T(2 * step);
    if (heard) {
      std::copy_n(state[falling_mean], bins, means);
      bound(state.spectrum(falling_sum), means, bounds);
    }
    const auto hand_on = [&](Index from, Index to) {
      std::copy_n(state[from], bins, state[to]);
      std::fill_n(state[from], bins, T{0});
    };
    hand_on(rising_sum, falling_sum);
    hand_on(rising_sum + 1, falling_sum + 1);
    hand_on(rising_mean, falling_mean);
    return heard;
  }

 private:
  struct Neighbours {
    Range range;
    double share, bias;
  };

  void bound(Spectrum<T> sum, const T* means, T* bounds) noexcept {
    const V peak(greatest_of(means, bins)), scale = normalizer(peak);
    const V tiny(std::numeric_limits<T>::min());
    T* logs = logs_[0];
    for (Index k = 0; k < bins; k += lanes<V>) {
      store(logs + k, magnitude_of(load(sum + k)) * scale);
    }

    const Index measured = bins_under(calibration_hertz);
    V gains(T{0});
    for_each_vector<T>(measured, [&](Index k, Index n) PF_LAMBDA {
      gains += load(logs + k, n) / max(load(means + k, n) * scale, tiny);
    });
    const T gain = std::max(xsimd::reduce_add(gains) / T(measured), T(least_gain));

    for (Index k = 0; k < bins; k += lanes<V>) store(logs + k, log(max(load(logs + k), tiny)));
    for (Index k = 0; k < bins; ++k) totals_[k + 1] = totals_[k] + logs[k];
    for (Index k = 0; k < bins; ++k) {
      const auto& [range, share, bias] = neighbours_[k];
      logs[k] = T((totals_[range.end] - totals_[range.begin]) * share + bias);
    }
    for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
      store(bounds + k, min(exp(load(logs + k, n)) / gain / scale, peak), n);
    });
  }

  Spectra<T> advance_;  // the turn of a bin's centre frequency in one hop
  Rows<T> logs_;
  Buffer<double> totals_;
  Buffer<Neighbours> neighbours_;
};

}  // namespace phasefast
