// Power-of-two FFTs on vectors whose first pass reads, or whose last pass writes, through a
// functor.
#pragma once

#include <vector>

#include "fft/lane_fft.hpp"

namespace phasefast {

/// pocketfft does every other size. At these, which most framings have, a frame spends as long in
/// being windowed and copied between pocketfft's two arrays as in its butterflies. Here the window
/// is part of the first pass and the others work in place.
///
/// Forward is decimation in time: leaves of 4 or 8 points, then passes of radix 4. Backward is its
/// transpose.
template <class T>
class Radix4Fft {
  using V = Vec<T>;

 public:
  static bool supports(Index size) noexcept {
    return size >= 4 && std::has_single_bit(static_cast<std::size_t>(size));
  }

  explicit Radix4Fft(Index size)
      : size_(size), leaf_(std::countr_zero(static_cast<std::size_t>(size)) % 2 == 0 ? 4 : 8) {
    for (Index i = 0; i < size / leaf_; ++i) {
      Index reversed = 0;
      for (Index rest = i, span = leaf_; span < size; span *= 4, rest /= 4) {
        reversed = 4 * reversed + rest % 4;
      }
      leaf_starts_.push_back(reversed * leaf_);
    }
    const UnitRoots<T> roots(size);
    for (Index span = leaf_; span < size; span *= 4) {
      for (Index i = 0; i < span; ++i) {
        std::complex<T> powers[4];
        roots.powers(i * size / (4 * span), 4, powers);
        twiddles_.insert(twiddles_.end(), powers + 1, powers + 4);
      }
    }
  }

  /// Leaves the DFT of `read(0)`, `read(1)`, ... in `data`.
  template <class Read>
  PF_INLINE void forward(const Read& read, Complex<V>* data) const noexcept {
    leaf_ == 4 ? forward_leaves<4>(read, data) : forward_leaves<8>(read, data);
    for (Index span = leaf_; span < size_; span *= 4) pass<Direction::forward>(span, data);
  }

  /// Gives the inverse DFT of `data`, unnormalised, to `write(i, value)` in some order.
  template <class Write>
  PF_INLINE void backward(Complex<V>* data, const Write& write) const noexcept {
    for (Index span = size_ / 4; span >= leaf_; span /= 4) pass<Direction::backward>(span, data);
    leaf_ == 4 ? backward_leaves<4>(data, write) : backward_leaves<8>(data, write);
  }

 private:
  template <Index Leaf, class Read>
  PF_INLINE void forward_leaves(const Read& read, Complex<V>* data) const noexcept {
    const Index count = size_ / Leaf, *starts = leaf_starts_.data();
    for (Index i = 0; i < count; ++i) {
      Complex<V> z[Leaf], *to = data + starts[i];
      small_dft<Direction::forward>([&](auto r) PF_LAMBDA { return read(i + r * count); }, z);
      unroll<Leaf>([&](auto r) PF_LAMBDA { to[r] = z[r]; });
    }
  }

  template <Index Leaf, class Write>
  PF_INLINE void backward_leaves(const Complex<V>* data, const Write& write) const noexcept {
    const Index count = size_ / Leaf, *starts = leaf_starts_.data();
    for (Index i = 0; i < count; ++i) {
      const Complex<V>* from = data + starts[i];
      Complex<V> z[Leaf];
      small_dft<Direction::backward>([&](auto r) PF_LAMBDA { return held(from[r]); }, z);
      unroll<Leaf>([&](auto r) PF_LAMBDA { write(i + r * count, z[r]); });
    }
  }

  /// Joins transforms of `span` points four at a time, or splits them.
  template <Direction D>
  PF_INLINE void pass(Index span, Complex<V>* data) const noexcept {
    const std::complex<T>* twiddles =
        &twiddles_[span - leaf_];  // 3 (leaf + 4 leaf + ...) come before
    const Complex<V>* end = data + size_;
    for (Index i = 0; i < span; ++i, twiddles += 3) {
      Complex<V> w[3];
      unroll<3>([&](auto r) PF_LAMBDA { w[r] = broadcast<V>(twiddles[r]); });
      Complex<V>* p = data + i;
      do {
        Complex<V> z[4];
        small_dft<D>(
            [&](auto r) PF_LAMBDA {
              if constexpr (D == Direction::forward && r > 0)
                return held(p[r * span]) * w[r - 1];
              else
                return held(p[r * span]);
            },
            z);
        unroll<4>([&](auto r) PF_LAMBDA {
          if constexpr (D == Direction::backward && r > 0) z[r] = times_conj(z[r], w[r - 1]);
          p[r * span] = z[r];
        });
      } while ((p += 4 * span) < end);
    }
  }

  Index size_, leaf_;
  std::vector<Index> leaf_starts_;
  std::vector<std::complex<T>> twiddles_;
};

}  // namespace phasefast
