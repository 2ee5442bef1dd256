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

/// 1 / sqrt(x) for a normal x. In float32 on x86, an estimate and one Newton step are as good to an
/// ulp or two, and much faster.
template <class V>
PF_INLINE V inverse_sqrt(V x) noexcept {
  using T = Scalar<V>;
  if constexpr (XSIMD_WITH_SSE2 && std::is_same_v<T, float>) {
    const V y = xsimd::rsqrt(x);
    return y * (T{1.5} - (T{0.5} * x * y) * y);
  }
  return T{1} / sqrt(x);
}

/// Keeps the phase of z and gives it the length `magnitude`. Zero has phase 0.
template <class V>
PF_INLINE Complex<V> with_magnitude(Complex<V> z, V magnitude) noexcept {
  using T = Scalar<V>;
  V power = norm(z);
  // Outside these bounds, a square may have lost digits or overflowed.
  if (!xsimd::all((power > V(T(0x1p-90))) & (power < V(T(0x1p90))))) [[unlikely]] {
    const V size = max(abs(z.re), abs(z.im));
    z = z * normalizer(size);
    z.re = select(size == V(0), V(1), z.re);
    power = norm(z);
  }
  return z * inverse_sqrt(power) * magnitude;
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
