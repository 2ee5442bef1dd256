// Between complex numbers and their angles in turns, more quickly than by way of radians.
#pragma once

#include "phase/phasor.hpp"

namespace phasefast {

/// From the highest power down.
template <class V, std::size_t N>
PF_INLINE V polynomial(V x, const double (&terms)[N]) noexcept {
  V sum(static_cast<Scalar<V>>(terms[0]));
  unroll<N - 1>([&](auto i) PF_LAMBDA { sum = sum * x + static_cast<Scalar<V>>(terms[i + 1]); });
  return sum;
}

/// The phase in turns, from -1/2 to 1/2. That of zero is 0.
template <class V>
PF_INLINE V turns_of(Complex<V> z) noexcept {
  using T = Scalar<V>;
  const V x = abs(z.re), y = abs(z.im);
  const V slope = min(x, y) / max(max(x, y), V(std::numeric_limits<T>::min()));
  V turns;
  if constexpr (sizeof(T) == 4) {
    // Abramowitz and Stegun 4.4.49, which is good to 2e-8. It spares `atan` a second division.
    const V sum =
        polynomial(slope * slope, {0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400,
                                   0.1065626393, -0.1420889944, 0.1999355085, -0.3333314528, 1});
    turns = sum * slope * (1 / radians_per_turn<T>);
  } else {
    turns = xsimd::atan(slope) * (1 / radians_per_turn<T>);
  }
  turns = select(y > x, T{0.25} - turns, turns);
  return xsimd::copysign(select(z.re < V(0), T{0.5} - turns, turns), z.im);
}

/// exp(2 pi i turns), for up to half a turn either way.
template <class V>
PF_INLINE Complex<V> phasor_of_turns(V turns) noexcept {
  using T = Scalar<V>;
  if constexpr (sizeof(T) == 8) return phasor(turns * radians_per_turn<T>);
  // Taylor's series, to 2e-8, for a quarter of the angle; then squared twice.
  const V x = turns * (radians_per_turn<T> / 4), square = x * x;
  const V cosine = polynomial(square, {1. / 40320, -1. / 720, 1. / 24, -1. / 2, 1});
  const V sine = polynomial(square, {1. / 362880, -1. / 5040, 1. / 120, -1. / 6, 1});
  const Complex<V> quarter{cosine, sine * x}, half = quarter * quarter;
  return half * half;
}

}  // namespace phasefast
