// A gradient step on a beta-divergence, for one source or several.
#pragma once

#include <cmath>

#include "phase/divergence.hpp"
#include "phase/phasor.hpp"

namespace phasefast {

/// Keeps the phase of z, and moves its length a `share` of the way to `target`.
template <class V>
PF_INLINE Complex<V> approach(Complex<V> z, V target, V share) noexcept {
  return with_magnitude(z, target * share) + z * (Scalar<V>{1} - share);
}

/// The root mean square of a frame's magnitudes, at any level.
template <class T>
T frame_level(const T* magnitudes, Index bins) noexcept {
  using V = Vec<T>;
  V peak(T{0}), energy(T{0});
  for_each_vector<T>(
      bins, [&](Index k, Index n) PF_LAMBDA { peak = max(peak, load(magnitudes + k, n)); });
  const V scale = normalizer(V(xsimd::reduce_max(peak)));
  for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
    const V scaled = load(magnitudes + k, n) * scale;
    energy += scaled * scaled;
  });
  return std::sqrt(xsimd::reduce_add(energy) / T(bins)) / scale.get(0);
}

/// Magnitudes in units of their frame's level, where a divergence is the same at any level.
template <class T>
class FrameUnits {
  using V = Vec<T>;

 public:
  FrameUnits(const T* targets, Index bins) noexcept : level_(frame_level(targets, bins)) {}

  bool silent() const noexcept { return level_ < std::numeric_limits<T>::min(); }
  T level() const noexcept { return level_; }

  PF_INLINE V of(V magnitude) const noexcept { return bounded(magnitude * V(T{1} / level_)); }
  PF_INLINE V of(Complex<V> z) const noexcept {
    return bounded(fast_sqrt(min(norm(z * V(T{1} / level_)), V(T(1e20)))));
  }

 private:
  /// 140 dB either way, so that no power in a divergence is infinite.
  PF_INLINE static V bounded(V x) noexcept { return min(max(x, V(T(1e-7))), V(T(1e7))); }

  T level_;
};

/// With a and v the magnitude and its target in `FrameUnits`, the derivative of the divergence is
///
///     power^2 (a - v) w,    w = a^(power beta - 2) (r^q - 1) / (q (r - 1)),    r = v / a,
///
/// where q is `power`, or `power (beta - 1)` on the left. So a gradient step moves each bin a share
/// `step w` of the way to its target. No one step size suits all bins, since w is unbounded, but
/// a cap on that share keeps any step stable.
template <class T>
class GradientStep {
  using V = Vec<T>;

 public:
  explicit GradientStep(const Descent& descent) noexcept
      : exponent_(T(descent.divergence.power * descent.divergence.beta - 2)),
        q_(T(descent.divergence.power *
             (descent.divergence.left ? descent.divergence.beta - 1 : 1))),
        step_(T(descent.step)),
        growth_(step_ > 1 ? (most - 1) / (std::min(step_, most) - 1) : 0) {}

  /// Calls `body(move)`, where `move(z, target)` takes the step in a frame with these magnitudes.
  template <class Body>
  PF_INLINE void in_frame(const T* magnitudes, Index bins, const Body& body) const noexcept {
    if (exponent_ != 0 || q_ != 1) {
      if (const FrameUnits<T> units(magnitudes, bins); !units.silent()) {
        return body([*this, units](Complex<V> z, V target) PF_LAMBDA {
          const V a = units.of(z), w = raised(a) * secant(units.of(target) / a);
          const V share = min(step_ * w, V(most));
          return step_ > 1 ? overshoot(z, target, share) : approach(z, target, share);
        });
      }
    }
    if (step_ == 1) {
      return body([](Complex<V> z, V target) PF_LAMBDA { return with_magnitude(z, target); });
    }
    const V share(std::min(step_, most));
    if (step_ > 1) {
      return body([*this, share](Complex<V> z, V target)
                      PF_LAMBDA { return overshoot(z, target, share); });
    }
    body([share](Complex<V> z, V target) PF_LAMBDA { return approach(z, target, share); });
  }

  /// Takes the step in a whole frame.
  PF_INLINE void apply(const T* magnitudes, Index bins, Spectrum<T> z) const noexcept {
    in_frame(magnitudes, bins, [&](const auto& move) PF_LAMBDA {
      for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
        store(z + k, move(load(z + k), load(magnitudes + k, n)));
      });
    });
  }

 private:
  /// Iterations are stable while (share - 1) (1 + 2 momentum) < 1, so for any momentum up to 1.
  static constexpr T most = T(1.3);

  /// As `approach`, but no bin grows by more than a factor, which falls to 2 as the step rises to
  /// `most`. The phase of a bin far under its target is mostly error, and is best not magnified.
  PF_INLINE Complex<V> overshoot(Complex<V> z, V target, V share) const noexcept {
    const V scale = normalizer(max(abs(z.re), abs(z.im)));
    const V ratio = target * scale * inverse_sqrt(max(norm(z * scale), V(T{1})));
    return z * (T{1} + min(share * (ratio - T{1}), V(growth_)));
  }

  /// The usual divergences need no logarithm.
  PF_INLINE V raised(V a) const noexcept {
    if (exponent_ == -1) return T{1} / a;
    if (exponent_ == 0) return V(T{1});
    if (exponent_ == T(-0.5)) return inverse_sqrt(a);
    if (exponent_ == -2) return T{1} / (a * a);
    if (exponent_ == 2) return a * a;
    return exp(exponent_ * log(a));
  }

  /// (r^q - 1) / (q (r - 1)), and its limits at q = 0 and r = 1.
  PF_INLINE V secant(V r) const noexcept {
    if (q_ == 1) return V(T{1});
    if (q_ == 2) return T{0.5} * (r + T{1});
    if (q_ == -1) return T{1} / r;
    const V rise = q_ == 0 ? log(r) : expm1(q_ * log(r)) / q_;
    return select(r == V(T{1}), V(T{1}), rise / (r - T{1}));
  }

  T exponent_, q_, step_, growth_;
};

}  // namespace phasefast
