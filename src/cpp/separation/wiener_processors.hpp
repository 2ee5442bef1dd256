// The Wiener filters that go frame by frame.
#pragma once

#include "phase/sinusoidal_model.hpp"
#include "separation/frame_processor.hpp"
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
class AnisotropicWiener final : public FrameProcessor<T> {
  using V = Vec<T>;

 public:
  AnisotropicWiener(const Framing<T>& framing, Index sources, AnisotropicSettings settings);

  /// For offline calls: frames in which nothing is to be predicted.
  void attach(OnsetCursor<T> onsets) noexcept { onsets_ = onsets; }

  Index delay() const noexcept override { return 0; }
  void push(const MixtureFrame<T>& frame) noexcept override;
  void pop(SpectrumSpan<T> sources) noexcept override;
  void reset() noexcept override;

  /// For the frame last pushed.
  Spectrum<T> locations(Index j) noexcept { return locations_[j]; }

 private:
  void locate(const MixtureFrame<T>& frame, Index j) noexcept;

  Index sources_, bins_;
  AnisotropicSettings settings_;
  OnsetCursor<T> onsets_;
  SinusoidalModel<T> model_;
  Spectra<T> latest_, locations_;
  Buffer<Anisotropic<V>> covariances_;
};

}  // namespace phasefast
