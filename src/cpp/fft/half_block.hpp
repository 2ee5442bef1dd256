// The rows of the shortest frame that goes across the lanes: n_fft = 256, with 16 of them.
#pragma once

#include "fft/real_dft.hpp"
#include "fft/row_fft.hpp"

namespace phasefast {

/// For M = L the rows fill only half a block. So their real parts and their imaginary parts make
/// one real square, which gets a real DFT. With R and I the two halves of its result q,
///
///     X[L q + k] = R[k] + i I[k],    X[L q - k] = R[k] - i I[k].
template <class T>
class HalfBlock {
  using V = Vec<T>;
  static constexpr Index L = lanes<V>, H = L / 2;

 public:
  static constexpr Index spare_rows = 0;

  HalfBlock(Index size, const ColumnFft<T>& columns) {
    const UnitRoots<T> roots(size);
    std::copy_n(columns.rows(), H + 1, rows_);
    for (Index k = 0; k < H; ++k) {
      twiddles_[k] = roots.across_lanes(k);
      half_twiddles_[k] = twiddles_[k] * V(T{0.5});
    }
  }

  template <class Bins>
  PF_INLINE void forward(const Complex<V>* data, Bins x) const noexcept {
    x.prefetch_next(0, L * H + 1);
    V square[L];
    unroll<H>([&](auto k) PF_LAMBDA {
      const Complex<V> z = k == 0 ? data[rows_[k]] : held(data[rows_[k]]) * held(twiddles_[k]);
      square[k] = z.re, square[H + k] = z.im;
    });
    transpose(square);
    Complex<V> results[H + 1];
    real_dft<L, V>([&](auto l) PF_LAMBDA { return square[l]; },
                   [&](auto q, Complex<V> z) PF_LAMBDA { results[q] = z; });
    const V middle = middle_.forward(data[rows_[H]].re);
    unroll<H + 1>([&](auto turn) PF_LAMBDA {
      // The two ends go first, since their spare lanes lie over their neighbours' bins.
      constexpr Index q = (turn + H) % (H + 1);
      const auto own = [&]<Index Part>(V values) PF_LAMBDA {
        return shuffle(values, middle, [](Index i) {
          const Index k = distance<Bins>(q, i);
          return k == -H ? L + 2 * (q - 1) + Part : k < 0 ? -k : k;
        });
      };
      const auto other = [&](V values) PF_LAMBDA {
        return shuffle(values, values, [](Index i) {
          const Index k = distance<Bins>(q, i);
          return H + (k < 0 ? -k : k) % H;
        });
      };
      const V sign = by_lane<V>([](Index i) {
        const Index k = distance<Bins>(q, i);
        return k > 0 ? 1 : k < 0 && k > -H ? -1 : 0;
      });
      const Complex<V> z = results[q];
      x.rising(first_bin(q), Complex<V>{own.template operator()<0>(z.re) - sign * other(z.im),
                                        own.template operator()<1>(z.im) + sign * other(z.re)});
    });
    x.make_ends_real(L * H);
  }

  template <class Bins>
  PF_INLINE V backward(Bins x, Complex<V>* data) const noexcept {
    x.prefetch_next(0, L * H + 1);
    const V sign = by_lane<V>([](Index i) { return i < H ? 1 : -1; });
    const auto result = [&]<Index Q>(Constant<Q>) PF_LAMBDA -> Complex<V> {
      const Complex<V> z = x.rising(first_bin(Q));
      // `a` in the lower half and `b` in the upper, from the bins on one side of L Q.
      const auto side = [&]<Index Way>(Constant<Way>, V a, V b) PF_LAMBDA {
        return shuffle(a, b, [](Index i) { return i / H * L + lane<Bins>(Q, Way * (i % H)); });
      };
      if constexpr (Q == 0) {
        return {T{2} * side(constant<1>, z.re, z.im), T{0}};
      } else if constexpr (Q == H) {
        return {T{2} * sign * side(constant<-1>, z.re, z.im), T{0}};
      } else {
        return {side(constant<1>, z.re, z.im) + sign * side(constant<-1>, z.re, z.im),
                side(constant<-1>, z.im, z.re) + sign * side(constant<1>, z.im, z.re)};
      }
    };
    V square[L];
    inverse_real_dft<L, V>(result, [&](auto l, V values) PF_LAMBDA { square[l] = values; });
    const V middle = middle_.backward(x, L), sums = middle + square[0] + square[1];
    data[rows_[H]] = {middle, T{0}};
    transpose(square);
    unroll<H>([&](auto k) PF_LAMBDA {
      data[rows_[k]] = times_conj(Complex<V>{square[k], square[H + k]}, held(half_twiddles_[k]));
    });
    return sums;
  }

 private:
  /// Of the vector of bins around L q, which stays within the spectrum.
  static constexpr Index first_bin(Index q) noexcept {
    return std::clamp<Index>(L * q - H, 0, L * H + 1 - L);
  }

  /// From L q to the bin in a lane of that vector, or to the nearest bin that result q gives.
  template <class Bins>
  static constexpr Index distance(Index q, Index lane) noexcept {
    return std::clamp(first_bin(q) + Bins::offset(lane) - L * q, -H, H - 1);
  }

  /// The lane of bin L q + k.
  template <class Bins>
  static constexpr Index lane(Index q, Index k) noexcept {
    Index i = 0;
    while (first_bin(q) + Bins::offset(i) != L * q + k) ++i;
    return i;
  }

  Index rows_[H + 1];
  Complex<V> twiddles_[H], half_twiddles_[H];
  MiddleRow<T> middle_;
};

}  // namespace phasefast
