// A logarithm with no special cases, which are most of the work in a general one.
#pragma once

#include <limits>
#include <numbers>

#include "fft/simd.hpp"

namespace phasefast {

/// The natural logarithm of values that are positive, normal and finite.
///
/// With x = 2^e m, and m within a factor of sqrt(2) of 1, it is e log(2) + 2 atanh(s), where
/// s = (m - 1) / (m + 1).
template <class T>
PF_INLINE Vec<T> log_of_normal(Vec<T> x) noexcept {
  using V = Vec<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr int mantissa = std::numeric_limits<T>::digits - 1;
  constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  constexpr Bits one = std::bit_cast<Bits>(T{1}), unit = Bits{1} << mantissa;
  constexpr Bits least_m = std::bit_cast<Bits>(std::numbers::sqrt2_v<T> / 2);
  const auto bits = xsimd::bitwise_cast<Bits>(x) + (one - least_m);
  const V m = xsimd::bitwise_cast<T>((bits & (unit - 1)) + least_m);
  // A whole number in the low bits of `unit` is added to it, which spares a conversion.
  const V e =
      xsimd::bitwise_cast<T>((bits >> mantissa) | std::bit_cast<Bits>(T{unit})) - T{unit + bias};

  // s^2 is under 2^-5, so each term of the series gains five bits.
  constexpr Index terms = ceil_div(mantissa, 5);
  const V s = (m - T{1}) / (m + T{1}), square = s * s;
  V series(T{2} / (2 * terms - 1));
  unroll<terms - 1>(
      [&](auto i) PF_LAMBDA { series = fma(series, square, V(T{2} / (2 * (terms - i) - 3))); });
  return fma(e, V(std::numbers::ln2_v<T>), s * series);
}

}  // namespace phasefast
