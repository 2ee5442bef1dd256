// DFTs of real values that are short enough to run in registers.
#pragma once

#include "fft/small_dft.hpp"

namespace phasefast {

/// Gives bins 0 to N / 2 of the DFT of `read(0)` to `read(N - 1)` to `write(k, bin)`.
template <Index N, class V, class Read, class Write>
PF_INLINE void real_dft(const Read& read, const Write& write) noexcept {
  const V zero(Scalar<V>{0});
  if constexpr (N == 1) {
    write(constant<0>, Complex<V>{read(constant<0>), zero});
  } else if constexpr (N % 2 == 1) {
    const auto pair = [&](auto j, V& sum, V& difference) PF_LAMBDA {
      const V a = read(j), b = read(constant<N - j>);
      sum = b + a, difference = b - a;
    };
    const auto take = [&](auto k, V re, V im) PF_LAMBDA { write(k, Complex<V>{re, im}); };
    write(constant<0>, Complex<V>{odd_transforms<N, V>(read(constant<0>), pair, take), zero});
  } else {
    Complex<V> even[N / 4 + 1];
    real_dft<N / 2, V>([&](auto i) PF_LAMBDA { return read(constant<2 * i>); },
                       [&](auto k, Complex<V> z) PF_LAMBDA { even[k] = z; });
    const auto join = [&](auto k, Complex<V> odd) PF_LAMBDA {
      if constexpr (k == 0) {
        write(k, Complex<V>{even[k].re + odd.re, zero});
        write(constant<N / 2>, Complex<V>{even[k].re - odd.re, zero});
      } else if constexpr (4 * k == N) {
        write(k, Complex<V>{even[k].re, -odd.re});
      } else {
        using W = Root<-k, N>;
        const Complex<V> turned = W::shear(odd) * V(static_cast<Scalar<V>>(W::cos));
        write(k, even[k] + turned);
        write(constant<N / 2 - k>, Complex<V>{even[k].re - turned.re, turned.im - even[k].im});
      }
    };
    real_dft<N / 2, V>([&](auto i) PF_LAMBDA { return read(constant<2 * i + 1>); }, join);
  }
}

/// The same for the bins halfway between those: `write(k, bin)` gets bin k + 1/2, up to N / 2.
template <Index N, class V, class Read, class Write>
PF_INLINE void shifted_real_dft(const Read& read, const Write& write) noexcept {
  using T = Scalar<V>;
  unroll<(N + 1) / 2>([&]<Index K>(Constant<K>) PF_LAMBDA {
    Complex<V> z{read(constant<0>), T{0}};
    if constexpr (N % 2 == 0) z.im = (K % 2 == 0 ? T{-1} : T{1}) * read(constant<N / 2>);
    unroll<(N - 1) / 2>([&]<Index J>(Constant<J>) PF_LAMBDA {
      using W = Root<-(J + 1) * (2 * K + 1), 2 * N>;
      const V a = read(constant<J + 1>), b = read(constant<N - J - 1>);
      z.re += T(W::cos) * (a - b);
      if constexpr (W::sin != 0) z.im += T(W::sin) * (a + b);
    });
    write(constant<K>, z);
  });
}

/// Undoes `real_dft`, but for a factor of N. Bins that must be real are taken to be.
template <Index N, class V, class Read, class Write>
PF_INLINE void inverse_real_dft(const Read& read, const Write& write) noexcept {
  using T = Scalar<V>;
  if constexpr (N == 1) {
    write(constant<0>, read(constant<0>).re);
  } else if constexpr (N % 2 == 1) {
    const auto pair = [&](auto k, V& sum, V& difference) PF_LAMBDA {
      const Complex<V> z = read(k);
      sum = z.re + z.re, difference = z.im + z.im;
    };
    const auto take = [&](auto i, V cosines, V sines) PF_LAMBDA {
      write(i, cosines - sines);
      write(constant<N - i>, cosines + sines);
    };
    write(constant<0>, odd_transforms<N, V>(read(constant<0>).re, pair, take));
  } else {
    Complex<V> odd[N / 4 + 1];
    const auto split = [&](auto k) PF_LAMBDA -> Complex<V> {
      const Complex<V> a = read(k);
      if constexpr (4 * k == N) {
        odd[k] = {T{-2} * a.im, T{0}};
        return {a.re + a.re, T{0}};
      } else {
        using W = Root<k, N>;
        const Complex<V> b = read(constant<N / 2 - k>), difference{a.re - b.re, a.im + b.im};
        odd[k] = k == 0 ? difference : W::shear(difference) * V(T(W::cos));
        return {a.re + b.re, a.im - b.im};
      }
    };
    inverse_real_dft<N / 2, V>(split, [&](auto i, V x) PF_LAMBDA { write(constant<2 * i>, x); });
    inverse_real_dft<N / 2, V>([&](auto k) PF_LAMBDA { return odd[k]; },
                               [&](auto i, V x) PF_LAMBDA { write(constant<2 * i + 1>, x); });
  }
}

}  // namespace phasefast
