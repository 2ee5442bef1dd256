// DFTs that are short enough to run in registers.
#pragma once

#include <numbers>

#include "fft/complex.hpp"

namespace phasefast {

enum class Direction { forward, backward };

/// cos(2 pi k / n), at compile time, and exact where it is 0 or 1.
consteval double cos_turns(Index k, Index n) noexcept {
  k = (k % n + n) % n;
  if (2 * k > n) k = n - k;
  if (4 * k == n) return 0;
  if (4 * k > n) return -cos_turns(n - 2 * k, 2 * n);
  const long double angle = 2 * std::numbers::pi_v<long double> * k / n;
  long double sum = 1;
  for (int i = 30; i > 0; i -= 2) sum = 1 - sum * angle * angle / (i * (i - 1));
  return static_cast<double>(sum);
}

/// exp(2 pi i K / N)
template <Index K, Index N>
struct Root {
  static constexpr double cos = cos_turns(K, N), sin = cos_turns(4 * K - N, 4 * N);

  template <class V>
  PF_INLINE static Complex<V> times(Complex<V> z) noexcept {
    if constexpr (sin == 0 && cos == 1) return z;
    return z * Complex<V>{Scalar<V>(cos), Scalar<V>(sin)};
  }

  /// z times the root, over `cos`. That factor then goes into the next sum's fused multiply-add.
  template <class V>
  PF_INLINE static Complex<V> shear(Complex<V> z) noexcept {
    const V tangent(static_cast<Scalar<V>>(sin / cos));
    return {z.re - tangent * z.im, z.im + tangent * z.re};
  }
};

/// Replaces `a` and `b` by `a + w b` and `a - w b`, where w is a `Root`.
template <class W, class V>
PF_INLINE void butterfly(Complex<V>& a, Complex<V>& b) noexcept {
  const Complex<V> x = a, y = b;
  if constexpr (W::sin == 0) {
    a = x + y;
    b = x - y;
  } else if constexpr (W::cos == 0) {
    (W::sin > 0 ? a : b) = Complex<V>{x.re - y.im, x.im + y.re};
    (W::sin > 0 ? b : a) = Complex<V>{x.re + y.im, x.im - y.re};
  } else {
    const Complex<V> turned = W::shear(y) * V(static_cast<Scalar<V>>(W::cos));
    a = x + turned;
    b = x - turned;
  }
}

/// What all DFTs of an odd size N share. `pair(j)` is the sum and the difference of values j and
/// N - j, real or complex. Calls `take(k, cosines, sines)` with the cosine transform of the sums
/// and the sine transform of the differences, for k from 1 to N / 2, and returns the total.
template <Index N, class V, class Value, class Pair, class Take>
PF_INLINE Value odd_transforms(Value first, const Pair& pair, const Take& take) noexcept {
  using T = Scalar<V>;
  Value sums[N / 2], differences[N / 2], total = first;
  unroll<N / 2>([&](auto j) PF_LAMBDA {
    pair(constant<j + 1>, sums[j], differences[j]);
    total = total + sums[j];
  });
  unroll<N / 2>([&](auto k) PF_LAMBDA {
    Value cosines = first, sines = first;
    unroll<N / 2>([&](auto j) PF_LAMBDA {
      using W = Root<(j + 1) * (k + 1), N>;
      const Value term = differences[j] * V(T(W::sin));
      cosines = cosines + sums[j] * V(T(W::cos));
      sines = j == 0 ? term : sines + term;
    });
    take(constant<k + 1>, cosines, sines);
  });
  return total;
}

/// The unnormalised DFT of `read(0)` to `read(N - 1)`. Each value is read when it is first needed,
/// so that fewer wait in registers. A power of two may have its bins shifted up by `Shift / Of`.
template <Direction D, Index Shift = 0, Index Of = 1, Index N, class V, class Read>
PF_INLINE void small_dft(const Read& read, Complex<V> (&z)[N]) noexcept {
  constexpr Index sign = D == Direction::forward ? -1 : 1;
  if constexpr (N == 1) {
    z[0] = read(constant<0>);
  } else if constexpr (N % 2 == 1) {
    const auto pair = [&](auto j, Complex<V>& sum, Complex<V>& difference) PF_LAMBDA {
      sum = read(j), difference = read(constant<N - j>);
      butterfly<Root<0, 1>>(sum, difference);
    };
    const auto take = [&](auto k, Complex<V> cosines, Complex<V> sines)
                          PF_LAMBDA { butterfly<Root<sign, 4>>(z[k] = cosines, z[N - k] = sines); };
    z[0] = odd_transforms<N, V>(read(constant<0>), pair, take);
  } else {
    Complex<V> even[N / 2], odd[N / 2];
    small_dft<D, Shift, Of>([&](auto i) PF_LAMBDA { return read(constant<2 * i>); }, even);
    small_dft<D, Shift, Of>([&](auto i) PF_LAMBDA { return read(constant<2 * i + 1>); }, odd);
    unroll<N / 2>([&](auto k) PF_LAMBDA {
      butterfly<Root<sign*(k * Of + Shift), N * Of>>(z[k] = even[k], z[k + N / 2] = odd[k]);
    });
  }
}

/// A step of decimation in time, or its transpose: the DFT of `Radix` values, with `twiddle(r)`
/// applied to value r on the way in, or undone on the way out.
template <Direction D, Index Radix, class V, class Read, class Twiddle, class Write>
PF_INLINE void twiddled_dft(const Read& read, const Twiddle& twiddle, const Write& write) noexcept {
  constexpr bool forward = D == Direction::forward;
  const auto input = [&](auto r) PF_LAMBDA -> Complex<V> {
    if constexpr (forward && r > 0) return read(r) * twiddle(r);
    return read(r);
  };
  Complex<V> z[Radix];
  small_dft<D>(input, z);
  unroll<Radix>([&](auto r) PF_LAMBDA {
    if constexpr (!forward && r > 0) z[r] = times_conj(z[r], twiddle(r));
    write(r, z[r]);
  });
}

}  // namespace phasefast
