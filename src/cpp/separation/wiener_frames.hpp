// The Wiener filters that go frame by frame.
#pragma once

#include "phase/sinusoidal_model.hpp"
#include "separation/gaussian.hpp"
#include "transform/sweep.hpp"

namespace phasefast {

/// Shares the mixture by the sources' powers. Given estimates, it shares what they leave of it.
template <class T>
void wiener_filter(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept;

/// The same for a sweep, in any order. The mixture is its first spectrum.
template <class T>
FrameRule<T> wiener_rule(const Separation<T>& problem);

/// The mean of each source given the mixture, if it is near its estimate, or else if its phase is
/// near the prediction P that the sinusoidal model makes from the frame before.
///
/// P is only as good as the bin is steady, so its `PhasePrior` location is 2 V P / (V^2 + |P|^2).
/// That has length 1 where |P| is the magnitude V, and fades to 0, a plain Wiener filter, in the
/// bins of an onset or where the last result was unsure. So onsets are found bin by bin.
template <class T>
class AnisotropicFilter {
  using V = Vec<T>;

 public:
  static constexpr Index rows_per_source = 6;

  AnisotropicFilter(const Framing<T>& framing, Index sources, AnisotropicSettings settings);

  /// Filters frame `t`, which must follow the last. Nothing is predicted where `onsets` has a mark.
  void apply(const MixtureFrame<T>& frame, RowOnsets<T> onsets, Index t,
             SpectrumSpan<T> outputs) noexcept;

  void reset() noexcept { latest_.clear(); }

  /// For the frame last filtered.
  Spectrum<T> locations(Index j) noexcept { return locations_[j]; }

 private:
  void locate(const MixtureFrame<T>& frame, Index j, bool is_onset) noexcept;

  Index sources_, bins_;
  AnisotropicSettings settings_;
  SinusoidalModel<T> model_;
  Spectra<T> latest_, locations_;
  Buffer<Anisotropic<V>> covariances_;
};

}  // namespace phasefast
