// DFTs that are short enough to run in registers.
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

/// The DFT of 3 or 5 values, from the sums and the differences of those that mirror each other.
template <Direction D, Index N, class V, class Read>
PF_INLINE void odd_dft(const Read& read, Complex<V> (&z)[N]) noexcept {
  using T = Scalar<V>;
  // Of 2 pi j / N, for j from 1.
  constexpr double cosines[] = {N == 3 ? -0.5 : 0.30901699437494742410, -0.80901699437494742410};
  constexpr double sines[] = {N == 3 ? 0.86602540378443864676 : 0.95105651629515357212,
                              0.58778525229247312917};
  Complex<V> sums[N / 2], differences[N / 2];
  const Complex<V> first = z[0] = read(constant<0>);
  unroll<N / 2>([&](auto j) PF_LAMBDA {
    const Complex<V> a = read(constant<j + 1>), b = read(constant<N - 1 - j>);
    sums[j] = a + b;
    differences[j] = a - b;
    z[0] = z[0] + sums[j];
  });
  unroll<N / 2>([&](auto k) PF_LAMBDA {
    Complex<V> even = first, odd = first;
    unroll<N / 2>([&](auto j) PF_LAMBDA {
      constexpr Index turn = (j + 1) * (k + 1) % N, at = std::min(turn, N - turn) - 1;
      const Complex<V> term = differences[j] * V(T(2 * turn < N ? sines[at] : -sines[at]));
      even = even + sums[j] * V(T(cosines[at]));
      odd = j == 0 ? term : odd + term;
    });
    butterfly<D == Direction::forward ? -4 : 4>(even, odd);
    z[k + 1] = even;
    z[N - 1 - k] = odd;
  });
}

/// The unnormalised DFT of `read(0)` to `read(N - 1)`, for N of 3, 5 or a power of two up to
/// 16. Each value is read when it is first needed, so that fewer wait in registers.
template <Direction D, Index N, class V, class Read>
PF_INLINE void small_dft(const Read& read, Complex<V> (&z)[N]) noexcept {
  static_assert(16 % N == 0 || N == 3 || N == 5);
  if constexpr (N == 1) {
    z[0] = read(constant<0>);
  } else if constexpr (N % 2 == 1) {
    odd_dft<D>(read, z);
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
