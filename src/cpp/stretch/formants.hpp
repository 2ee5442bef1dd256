// Keeping the resonances of a voice in place while its partials move.
#pragma once

#include <cmath>

#include "phase/phasor.hpp"

namespace phasefast {

/// The envelope of a spectrum joins its prominent peaks by lines, in decibels. So it needs no
/// estimate of the pitch: it is as detailed as the spacing of the partials allows.
template <class T>
class Formants {
 public:
  static constexpr Index rows_held = 5;

  Formants(Index bins, double hertz_per_bin)
      : bins_(bins),
        skirt_(T(nepers_per_decibel * skirt_decibels_per_hertz * hertz_per_bin)),
        rows_(rows_held, bins + 1),
        peaks_(bins) {}

  /// The gain that gives each bin the envelope of the place where `pitch` takes it. The frame's
  /// energy stays the same.
  const T* gains(const T* magnitudes, double pitch) noexcept {
    T *sizes = rows_[0], *envelope = rows_[1], *gain = rows_[2];
    const T peak = *std::max_element(magnitudes, magnitudes + bins_);
    const V divisor(std::max(peak, std::numeric_limits<T>::min()));
    for_each_vector<T>(bins_, [&](Index k, Index count) PF_LAMBDA {
      store(sizes + k, load(magnitudes + k, count) / divisor);
      store(envelope + k, log(max(load(sizes + k), V(T(least_size)))));
    });
    join_peaks(envelope);
    envelope[bins_] = envelope[bins_ - 1];
    for (Index k = 0; k < bins_; ++k) {
      const double place = std::min(double(k) * pitch, double(bins_ - 1));
      const T* around = envelope + Index(place);
      gain[k] = around[0] + (around[1] - around[0]) * T(place - double(Index(place))) - envelope[k];
    }
    const V most(T(nepers_per_decibel * most_decibels));
    V before(0), after(0);
    for (Index k = 0; k < bins_; k += lanes<V>) {
      const V size = load(sizes + k), factor = exp(clip(load(gain + k), -most, most));
      store(gain + k, factor);
      before += size * size;
      after += (size * factor) * (size * factor);
    }
    const T total = reduce_add(after),
            level = total > 0 ? std::sqrt(reduce_add(before) / total) : 1;
    for (Index k = 0; k < bins_; k += lanes<V>) store(gain + k, load(gain + k) * level);
    return gain;
  }

 private:
  using V = Vec<T>;

  static constexpr double nepers_per_decibel = std::numbers::ln10 / 20;
  /// A peak is prominent if it stands above lines that fall this fast from all others. They pass
  /// over the noise between partials 400 Hz apart, and under the flank of a formant.
  static constexpr double skirt_decibels_per_hertz = 0.1;
  /// A greater gain would bring up noise where the input has nothing else.
  static constexpr double most_decibels = 24;
  /// As a share of the peak. Under it lies rounding error.
  static constexpr double least_size = 1e-5;

  /// In place.
  void join_peaks(T* levels) noexcept {
    T *below = rows_[3], *above = rows_[4];
    T rising = levels[0] - 1, falling = levels[bins_ - 1] - 1;
    for (Index k = 0, j = bins_ - 1; k < bins_; ++k, --j) {
      below[k] = rising;
      above[j] = falling;
      rising = std::max(rising, levels[k]) - skirt_;
      falling = std::max(falling, levels[j]) - skirt_;
    }
    Index count = 0;
    for (Index k = 0; k < bins_; ++k) {
      peaks_[count] = k;
      count += levels[k] >= std::max(below[k], above[k]);
    }
    if (count == 0) return;  // only with NaN
    std::fill_n(levels, peaks_[0], levels[peaks_[0]]);
    for (Index i = 1; i < count; ++i) {
      const Index first = peaks_[i - 1], last = peaks_[i];
      const T slope = (levels[last] - levels[first]) / T(last - first);
      for (Index k = first + 1; k < last; ++k) levels[k] = levels[first] + slope * T(k - first);
    }
    std::fill(levels + peaks_[count - 1], levels + bins_, levels[peaks_[count - 1]]);
  }

  Index bins_;
  T skirt_;
  Rows<T> rows_;
  Buffer<Index> peaks_;
};

}  // namespace phasefast
