// Power-of-two DFTs that are short enough to run in registers.
#pragma once

#include "fft/complex.hpp"

namespace phasefast {

enum class Direction { forward, backward };

/// cos(2 pi k / 16)
constexpr double cos_sixteenth(Index k) noexcept {
  constexpr double quadrant[] = {1.0, 0.92387953251128675613, 0.70710678118654752440,
                                 0.38268343236508977173, 0.0};
  k = (k + 16) % 16;
  if (k > 8) k = 16 - k;
  return k <= 4 ? quadrant[k] : -quadrant[8 - k];
}

/// Replaces `a` and `b` by `a + w b` and `a - w b`, with `w = exp(2 pi i K / 16)`.
template <Index K, class V>
PF_INLINE void butterfly(Complex<V>& a, Complex<V>& b) noexcept {
  using T = Scalar<V>;
  constexpr double c = cos_sixteenth(K), s = cos_sixteenth(K - 4);
  const Complex<V> x = a, y = b;
  if constexpr (s == 0) {
    a = x + y;
    b = x - y;
  } else if constexpr (c == 0) {
    (s > 0 ? a : b) = Complex<V>{x.re - y.im, x.im + y.re};
    (s > 0 ? b : a) = Complex<V>{x.re + y.im, x.im - y.re};
  } else {
    // w = c (1 + i s / c) turns the whole butterfly into six fused multiply-adds.
    const V cosine(static_cast<T>(c)), tangent(static_cast<T>(s / c));
    const Complex<V> t{y.re - tangent * y.im, y.im + tangent * y.re};
    a = x + t * cosine;
    b = x - t * cosine;
  }
}

/// The unnormalised DFT of `read(0)` to `read(N - 1)`, for N up to 16. Each value is read when it
/// is first needed, so that fewer wait in registers.
template <Direction D, Index N, class V, class Read>
PF_INLINE void small_dft(const Read& read, Complex<V> (&z)[N]) noexcept {
  static_assert(16 % N == 0);
  if constexpr (N == 1) {
    z[0] = read(constant<0>);
  } else {
    Complex<V> even[N / 2], odd[N / 2];
    small_dft<D>([&](auto i) PF_LAMBDA { return read(constant<2 * i>); }, even);
    small_dft<D>([&](auto i) PF_LAMBDA { return read(constant<2 * i + 1>); }, odd);
    unroll<N / 2>([&](auto k) PF_LAMBDA {
      butterfly<(D == Direction::forward ? -k : k) * 16 / N>(even[k], odd[k]);
      z[k] = even[k];
      z[k + N / 2] = odd[k];
    });
  }
}

}  // namespace phasefast
