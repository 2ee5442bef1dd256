// Phases as complex numbers, at any signal level.
#pragma once

#include <limits>
#include <numbers>

#include "fft/complex.hpp"

namespace phasefast {

/// The power of two that brings a positive `size` into [2, 4), so that squares of numbers up to it
/// neither overflow nor vanish. It is the complement of the exponent's bits.
template <class V>
PF_INLINE V normalizer(V size) noexcept {
  using Limits = std::numeric_limits<Scalar<V>>;
  return xsimd::bitwise_andnot(V(Limits::infinity()), max(size, V(Limits::min())));
}

template <class V>
PF_INLINE V magnitude_of(Complex<V> z) noexcept {
  const V scale = normalizer(max(abs(z.re), abs(z.im)));
  return sqrt(norm(z * scale)) / scale;
}

/// Keeps the phase of z and gives it the length `magnitude`. Zero has phase 0.
template <class V>
PF_INLINE Complex<V> with_magnitude(Complex<V> z, V magnitude) noexcept {
  const V size = max(abs(z.re), abs(z.im));
  z = z * normalizer(size);
  z.re = select(size == V(0), V(1), z.re);
  return z * (magnitude / sqrt(norm(z)));
}

/// exp(i angle)
template <class V>
PF_INLINE Complex<V> phasor(V radians) noexcept {
  const auto [sine, cosine] = xsimd::sincos(radians);
  return {cosine, sine};
}

template <class T>
inline constexpr T radians_per_turn = 2 * std::numbers::pi_v<T>;

/// The same angle, within half a turn of zero.
template <class V>
PF_INLINE V wrapped(V turns) noexcept {
  return turns - xsimd::nearbyint(turns);
}

}  // namespace phasefast
