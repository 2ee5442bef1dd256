// What a separator is told about one frame.
#pragma once

#include <algorithm>
#include <span>

#include "frames/frame_processor.hpp"
#include "phase/phasor.hpp"

namespace phasefast {

/// With `residual`, the last source is not given but is what the others leave. Beside magnitudes
/// that is not known, and it has the least magnitude that it can have.
struct Sources {
  Index count;
  bool residual;
};

/// The mixture's spectrum and the sources' magnitudes, in `padded` rows that end in zeros. Set the
/// mixture and each source, then call `complete`.
template <class T>
class MixtureFrame {
  using V = Vec<T>;

 public:
  static constexpr Index rows_per_source = 3;

  MixtureFrame(Sources sources, Index bins)
      : sources_(sources.count),
        bins_(bins),
        residual_(sources.residual),
        magnitudes_(sources_ + 1, bins),
        spectra_(sources_ + 1, bins) {}

  Index sources() const noexcept { return sources_; }
  Index bins() const noexcept { return bins_; }
  bool has_residual() const noexcept { return residual_; }
  /// The number of sources that are not the residual.
  Index given() const noexcept { return sources_ - residual_; }

  Spectrum<T> mixture() const noexcept { return spectra_[sources_]; }
  const T* magnitudes(Index j) const noexcept { return magnitudes_[j]; }
  /// From one source's magnitudes to the next's.
  Index stride() const noexcept { return magnitudes_.stride(); }
  /// The sum of the sources' magnitudes.
  const T* total() const noexcept { return magnitudes_[sources_]; }
  /// The greatest `total`.
  T peak() const noexcept { return peak_; }

  /// Whether the sources came as complex estimates, which bring a phase to start from.
  bool has_estimates() const noexcept { return has_estimates_; }
  Spectrum<T> estimate(Index j) const noexcept { return spectra_[j]; }

  void set_source(Index j, const T* magnitudes, T gain = 1) noexcept {
    has_estimates_ = false;
    T* to = magnitudes_[j];
    for_each_vector<T>(
        bins_, [&](Index k, Index n) PF_LAMBDA { store(to + k, load(magnitudes + k, n) * gain); });
  }

  void set_source(Index j, const std::complex<T>* estimate, T gain = 1) noexcept {
    has_estimates_ = true;
    for_each_vector<T>(bins_, [&](Index k, Index n) PF_LAMBDA {
      const Complex<V> z = load(estimate + k, n) * V(gain);
      store(spectra_[j] + k, z);
      store(magnitudes_[j] + k, magnitude_of(z));
    });
  }

  /// Sets everything, and completes it.
  void read(const Frame<T>& frame) noexcept {
    copy(frame.spectra[0], bins_, mixture());
    for (Index j = 0; j < given(); ++j) {
      frame.is_complex ? set_source(j, frame.given_spectrum(j)) : set_source(j, frame.given[j]);
    }
    complete();
  }

  void complete() noexcept {
    const Index given = sources_ - residual_, stride = magnitudes_.stride(), bins = bins_;
    T* magnitudes = magnitudes_[0];
    V peak(T{0});
    const bool residual = residual_;
    for (Index k = 0; k < bins; k += lanes<V>) {
      V total = load(magnitudes + k);
      for (Index j = 1; j < given; ++j) total += load(magnitudes + j * stride + k);
      if (residual) total += set_residual(k, total);
      store(magnitudes + (given + residual) * stride + k, total);
      peak = max(peak, total);
    }
    peak_ = xsimd::reduce_max(peak);
  }

  /// Multiplies each given source of a complete frame by its gain.
  void amplify(std::span<const T> gains) noexcept {
    if (std::ranges::all_of(gains.first(given()), [](T gain) { return gain == 1; })) return;
    for (Index j = 0; j < given(); ++j) {
      for (Index k = 0; k < bins_; k += lanes<V>) {
        store(magnitudes_[j] + k, load(magnitudes_[j] + k) * gains[j]);
        if (has_estimates_) store(estimate(j) + k, load(estimate(j) + k) * V(gains[j]));
      }
    }
    complete();
  }

 private:
  PF_INLINE V set_residual(Index k, V explained) noexcept {
    const Index last = sources_ - 1;
    Complex<V> rest = load(mixture() + k);
    if (has_estimates_) {
      for (Index j = 0; j < last; ++j) rest = rest - load(estimate(j) + k);
      store(estimate(last) + k, rest);
    }
    const V magnitude = max(magnitude_of(rest) - (has_estimates_ ? V(T{0}) : explained), V(T{0}));
    store(magnitudes_[last] + k, magnitude);
    return magnitude;
  }

  Index sources_, bins_;
  bool residual_, has_estimates_ = false;
  T peak_ = 0;
  Rows<T> magnitudes_;
  mutable Spectra<T> spectra_;  // a Spectrum has no read-only form
};

}  // namespace phasefast
