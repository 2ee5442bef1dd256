// The proximal operators of the beta-divergences that have one in closed form.
#pragma once

#include "phase/gradient_step.hpp"

namespace phasefast {

/// Keeps the phase of h, and gives it the magnitude u that minimises D + rho (u - |h|)^2 / 2, in
/// `FrameUnits`. D is (u - v)^2 / 2 for a beta of 2, KL(v | u) for 1 and IS(u | v) for 0.
template <class T>
struct Proximal {
  using V = Vec<T>;

  int beta;
  T rho;

  PF_INLINE Complex<V> euclidean(Complex<V> h, V target) const noexcept {
    return approach(h, target, V(1 / (1 + rho)));
  }

  /// u is the positive root of rho u^2 - b u - c, in whichever form does not cancel.
  PF_INLINE Complex<V> other(Complex<V> h, V target, FrameUnits<T> units) const noexcept {
    if (units.silent()) return {T{0}, T{0}};
    const V v = units.of(target), one(T{1});
    const V b = rho * units.of(h) - (beta == 1 ? one : one / v), c = beta == 1 ? v : one;
    const V sum = sqrt(b * b + 4 * rho * c) + abs(b);
    const auto rising = b > V(T{0});
    const V u = select(rising, sum, c + c) / select(rising, V(2 * rho), sum);
    return with_magnitude(h, u * units.level());
  }
};

}  // namespace phasefast
