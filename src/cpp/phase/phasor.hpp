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

/// The greatest real or imaginary part, for a `normalizer`.
template <class T>
T greatest_part(Spectrum<T> spectrum, Index bins) noexcept {
  Vec<T> peak(T{0});
  for (Index k = 0; k < bins; k += lanes<Vec<T>>) {
    const Complex<Vec<T>> z = load(spectrum + k);
    peak = max(peak, max(abs(z.re), abs(z.im)));
  }
  return xsimd::reduce_max(peak);
}

/// Whether the processor can estimate 1 / sqrt(x) well enough for Newton's method to beat `sqrt`.
template <class V>
inline constexpr bool has_root_estimate =
    sizeof(V) == 64 || (XSIMD_WITH_SSE2 && std::is_same_v<Scalar<V>, float>);

/// 1 / sqrt(x) for a normal x, to an ulp or two.
template <class V>
PF_INLINE V inverse_sqrt(V x) noexcept {
  using T = Scalar<V>;
  if constexpr (!has_root_estimate<V>) return T{1} / sqrt(x);
  V y = xsimd::rsqrt(x);
  unroll<sizeof(T) / 4>([&](auto) PF_LAMBDA { y += (T{0.5} * y) * (T{1} - (x * y) * y); });
  return y;
}

/// sqrt(x) for a finite x, likewise.
template <class V>
PF_INLINE V fast_sqrt(V x) noexcept {
  if constexpr (!has_root_estimate<V>) return sqrt(x);
  return x * inverse_sqrt(max(x, V(std::numeric_limits<Scalar<V>>::min())));
}

template <class V>
PF_INLINE V magnitude_of(Complex<V> z) noexcept {
  const V scale = normalizer(max(abs(z.re), abs(z.im)));
  return sqrt(norm(z * scale)) / scale;
}

/// Whether no squared length can have lost digits or overflowed.
template <class V>
PF_INLINE bool squares_in_range(V power) noexcept {
  using T = Scalar<V>;
  return xsimd::all((power > V(T(0x1p-90))) & (power < V(T(0x1p90))));
}

/// Keeps the phase of z and gives it the length `magnitude`. Zero has phase 0.
template <class V>
PF_INLINE Complex<V> with_magnitude(Complex<V> z, V magnitude) noexcept {
  V power = norm(z);
  if (!squares_in_range(power)) [[unlikely]] {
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
