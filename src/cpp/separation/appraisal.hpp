// What can be told of an estimator from its answers so far: its gain, and whether it is a mask.
#pragma once

#include <vector>

#include "separation/mixture_frame.hpp"

namespace phasefast {

/// 0 up to `low`, 1 from `high`, and a straight line between.
inline double ramp(double value, double low, double high) noexcept {
  return std::clamp((value - low) / (high - low), 0.0, 1.0);
}

template <class T>
struct Verdict {
  explicit Verdict(Index sources) : gains(sources, T{1}), boosts(gains) {}

  /// To apply to the given sources.
  std::vector<T> gains;
  /// What would then bring a source that has a residual to the mixture's level.
  std::vector<T> boosts;
  /// From 0 to 1. A mask's magnitudes are bound to the mixture's, and say nothing about the phases.
  T like_a_mask = 1;
};

/// Follows one channel, and never looks ahead.
///
/// A network that was trained on a scale-invariant loss gives each source an arbitrary gain. Gains
/// that undo those are fitted to the mixture by least squares. They are applied only as far as they
/// bring the mixture within reach of the sources, so magnitudes that were right stay as they are.
///
/// True magnitudes stand far above the mixture's wherever sources cancel. A mask's never do.
template <class T>
class Appraisal {
 public:
  /// A `live` source that has a residual keeps the estimator's level, since a gain that changes
  /// while it is being learned does more harm than a wrong one.
  Appraisal(Index sources, Index bins, bool live);

  void reset() noexcept;
  void add(const MixtureFrame<T>& frame) noexcept;
  const Verdict<T>& verdict() const noexcept { return verdict_; }

 private:
  using V = Vec<T>;

  /// Means over the frames, each scaled to a peak of 1 and weighted by its true peak's square.
  struct Means {
    double misfit = 0, fitted_misfit = 0;  // without the gains, and with them
    double total = 0, standing_out = 0;    // of the magnitudes
  };

  struct Scaling {
    double peak;  // the frame's
    double unit;  // what brings the scaled frame to a peak of 1
  };

  Scaling scale_frame(const MixtureFrame<T>& frame) noexcept;
  double product(const MixtureFrame<T>& frame, Index i, Index j) noexcept;
  void fit_gains(Index given) noexcept;
  Means measure(const MixtureFrame<T>& frame) noexcept;
  double& gram(Index i, Index j) noexcept { return gram_[i * (i + 1) / 2 + j]; }

  bool live_;
  double level_ = 0;
  Means means_;
  /// The lower triangle of the mean products of the given sources, and in a last row the mixture.
  Buffer<double> gram_;
  Verdict<T> verdict_;

  // The frame's given sources and then its mixture, scaled.
  Rows<T> lengths_;
  Spectra<T> spectra_;
  Buffer<double> factor_, fitted_;
  Buffer<T> allowed_, raised_;
};

}  // namespace phasefast
