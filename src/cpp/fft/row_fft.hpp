// The second half of a frame's transform across the lanes, in the notation of `FrameAcrossLanes`.
//
// `forward` goes from the rows of a `ColumnFft` to bins in any layout. `backward` is its
// transpose, and returns sums that take in every part of every bin, to show if all were finite.
#pragma once

#include "fft/column_fft.hpp"
#include "fft/small_dft.hpp"

namespace phasefast {

/// Row k = M / 2 is real, so its L / 2 bins are a small real matrix times one vector.
template <class T>
class MiddleRow {
  using V = Vec<T>;
  static constexpr Index L = lanes<V>;

 public:
  MiddleRow() {
    const UnitRoots<T> roots(2 * L);
    for (Index q = 0; q < L / 2; ++q) {
      const Complex<V> weights = roots.across_lanes(2 * q + 1);
      to_bins_[2 * q] = weights.re, to_bins_[2 * q + 1] = weights.im;
      to_row_[2 * q] = T{2} * weights.re, to_row_[2 * q + 1] = T{2} * weights.im;
    }
    transpose(to_bins_);
  }

  /// The real and the imaginary part of each bin in turn.
  PF_INLINE V forward(const V& row) const noexcept {
    return product(to_bins_, [&](auto l) PF_LAMBDA { return reinterpret_cast<const T*>(&row)[l]; });
  }

  template <class Bins>
  PF_INLINE V backward(Bins x, Index m) const noexcept {
    return product(to_row_, [&](auto i) PF_LAMBDA {
      return i % 2 == 0 ? x.re(m / 2 + i / 2 * m) : x.im(m / 2 + i / 2 * m);
    });
  }

 private:
  template <class Read>
  PF_INLINE static V product(const V (&matrix)[L], const Read& read) noexcept {
    V sums[2];
    unroll<L>([&](auto i) PF_LAMBDA {
      const V term = matrix[i] * V(read(i));
      sums[i % 2] = i < 2 ? term : sums[i % 2] + term;
    });
    return sums[0] + sums[1];
  }

  V to_bins_[L], to_row_[L];
};

/// For M >= L: a block of L rows at a time. The results for q >= L / 2 are the conjugates of the
/// bins that k > M / 2 would have given.
///
/// A whole block does not fit in the registers, so it goes in two steps of a few rows each. With G
/// lanes in each of H groups of 128 bits, l = G a + b and q = p + H s. The first step transposes
/// the groups and takes DFTs over a. The second transposes within them and takes DFTs over b.
template <class T>
class RowsInBlocks {
  using V = Vec<T>;
  static constexpr Index L = lanes<V>, G = group_lanes<V>, H = L / G;

 public:
  /// Where the rows up to M / 2 do not fill a block, conjugates of them go here.
  static constexpr Index spare_rows = L / 2;

  RowsInBlocks(Index size, const ColumnFft<T>& columns)
      : m_(size / L), count_(std::max(ceil_div(m_, 2), L)), twiddles_(count_) {
    const UnitRoots<T> roots(size);
    for (Index k = 0; k < count_; ++k) twiddles_[k] = roots.across_lanes(k);
    rows_.assign(columns.rows(), columns.rows() + m_ / 2 + 1);
    for (Index i = 0; std::ssize(rows_) < L; ++i) rows_.push_back(columns.data_size() + i);
  }

  template <class Bins>
  PF_INLINE void forward(Complex<V>* data, Bins x) const noexcept {
    const Index *rows = rows_.data(), half = m_ / 2;
    const Complex<V>* twiddles = twiddles_.data();
    for (Index k = half + 1; k < L; ++k) data[rows[k]] = conj(data[rows[m_ - k]]);
    if (has_middle()) x.middle(m_, middle_.forward(data[rows[half]].re));
    for_each_block(x, [&](Index k, Index m) PF_LAMBDA {
      Complex<V> halfway[L];
      unroll<G>([&](auto d) PF_LAMBDA {
        Complex<V> y[H], z[H];
        unroll<H>([&](auto c) PF_LAMBDA {
          const Index row = k + Bins::offset(G * c + d);
          y[c] = held(data[rows[row]]) * held(twiddles[row]);
        });
        transpose_runs<G>(y);
        small_dft<Direction::forward>([&](auto a) PF_LAMBDA { return y[a]; }, z);
        unroll<H>([&](auto p) PF_LAMBDA { halfway[G * p + d] = z[p]; });
      });
      unroll<H>([&]<Index P>(Constant<P>) PF_LAMBDA {
        Complex<V> y[G], z[G];
        unroll<G>([&](auto d) PF_LAMBDA { y[d] = halfway[G * P + d]; });
        transpose_runs<1>(y);
        small_dft<Direction::forward, P, H>([&](auto b) PF_LAMBDA { return y[b]; }, z);
        unroll<G>([&](auto s) PF_LAMBDA {
          constexpr Index q = P + H * s;
          if constexpr (q < L / 2) {
            x.rising(m * q + k, z[s]);
          } else {
            x.falling(m * (L - q) - k - (L - 1), conj(z[s]));
          }
        });
      });
    });
    x.make_ends_real(m_ * L / 2);
  }

  template <class Bins>
  PF_INLINE V backward(Bins x, Complex<V>* data) const noexcept {
    const Index* rows = rows_.data();
    const Complex<V>* twiddles = twiddles_.data();
    V sums(T{0});
    if (has_middle()) {
      sums = middle_.backward(x, m_);
      data[rows[m_ / 2]] = {sums, T{0}};
    }
    for_each_block(x, [&](Index k, Index m) PF_LAMBDA {
      Complex<V> halfway[L];
      unroll<H>([&]<Index P>(Constant<P>) PF_LAMBDA {
        const auto bins = [&](auto s) PF_LAMBDA {
          constexpr Index q = P + H * s;
          if constexpr (q < L / 2) return x.rising(m * q + k);
          return conj(x.falling(m * (L - q) - k - (L - 1)));
        };
        Complex<V> y[G];
        small_dft<Direction::backward>(bins, y);
        sums += y[0].re + y[0].im;
        unroll<G>([&](auto b) PF_LAMBDA { y[b] = Root<b * P, L>::times(y[b]); });
        transpose_runs<1>(y);
        unroll<G>([&](auto d) PF_LAMBDA { halfway[G * P + d] = y[d]; });
      });
      unroll<G>([&](auto d) PF_LAMBDA {
        Complex<V> y[H];
        small_dft<Direction::backward>([&](auto p) PF_LAMBDA { return halfway[G * p + d]; }, y);
        transpose_runs<G>(y);
        unroll<H>([&](auto c) PF_LAMBDA {
          const Index row = k + Bins::offset(G * c + d);
          data[rows[row]] = times_conj(y[c], held(twiddles[row]));
        });
      });
    });
    return sums;
  }

 private:
  /// Whether row M / 2 is left over from the blocks.
  bool has_middle() const noexcept { return 2 * count_ == m_; }

  /// Calls `body(k, M)` with each block's first row. The last block may overlap the one before.
  template <class Bins, class Body>
  PF_INLINE void for_each_block(Bins x, const Body& body) const noexcept {
    for (Index block = 0, count = count_, m = m_; block < count; block += L) {
      x.prefetch_next(block * L, L * L);
      body(opaque(std::min(block, count - L)), opaque(m));
    }
  }

  Index m_, count_;  // the blocks cover `count_` rows
  std::vector<Index> rows_;
  Buffer<Complex<V>> twiddles_;
  MiddleRow<T> middle_;
};

}  // namespace phasefast
