// A frame's bins in each layout, as `FrameAcrossLanes` loads and stores them: a vector at a time,
// in which lane i has the bin `offset(i)` up from the first (rising) or down from the last
// (falling).
#pragma once

#include "fft/complex.hpp"

namespace phasefast {

/// Stores bins M / 2, 3 M / 2, ..., given the real and the imaginary part of each in turn.
template <class Bins, class V>
PF_INLINE void scatter_middle(const Bins& x, Index m, V parts) noexcept {
  Scalar<V> values[lanes<V>];
  store(values, parts);
  // Through integer registers, which are idle.
  unroll<lanes<V> / 2>([&, from = opaque(+values)](auto q) PF_LAMBDA {
    std::memcpy(&x.re(m / 2 + q * m), from + 2 * q, sizeof(*from));
    std::memcpy(&x.im(m / 2 + q * m), from + 2 * q + 1, sizeof(*from));
  });
}

template <class T>
struct SplitBins {
  using V = Vec<T>;
  Spectrum<T> x;

  static constexpr Index offset(Index lane) noexcept { return lane; }

  PF_INLINE Complex<V> rising(Index k) const noexcept { return held(load(x + k)); }
  PF_INLINE Complex<V> falling(Index k) const noexcept { return reversed(load(x + k)); }
  PF_INLINE void rising(Index k, Complex<V> z) const noexcept { store(x + k, z); }
  PF_INLINE void falling(Index k, Complex<V> z) const noexcept { store(x + k, reversed(z)); }

  PF_INLINE void middle(Index m, V parts) const noexcept { scatter_middle(*this, m, parts); }
  void make_ends_real(Index last) const noexcept { im(0) = im(last) = 0; }

  T& re(Index k) const noexcept { return x.re[k]; }
  T& im(Index k) const noexcept { return x.im[k]; }

  void prefetch_next(Index, Index) const noexcept {}  // they are scratch, and in the cache
};

/// numpy's layout. The lanes are in the order that the cheap zip, within 128 bits, puts right.
template <class T>
class InterleavedBins {
  using V = Vec<std::remove_const_t<T>>;
  static constexpr Index L = lanes<V>, group = group_lanes<V>;

 public:
  /// The next frame is `stride` bins on.
  InterleavedBins(ComplexOf<T>* bins, Index stride) noexcept
      : parts_(reinterpret_cast<T*>(bins)), stride_(stride) {}

  static constexpr Index offset(Index lane) noexcept {
    constexpr Index half = group / 2;
    return lane / half % 2 * (L / 2) + lane / group * half + lane % half;
  }

  PF_INLINE Complex<V> rising(Index k) const noexcept {
    return unzipped(held(load(&re(k))), held(load(&re(k) + L)));
  }
  PF_INLINE Complex<V> falling(Index k) const noexcept {
    return unzipped(reversed<2>(load(&re(k) + L)), reversed<2>(load(&re(k))));
  }
  PF_INLINE void rising(Index k, Complex<V> z) const noexcept {
    zip<1, group>(z.re, z.im);
    store(&re(k), z.re);
    store(&re(k) + L, z.im);
  }
  PF_INLINE void falling(Index k, Complex<V> z) const noexcept {
    zip<1, group>(z.re, z.im);
    store(&re(k), reversed<2>(z.im));
    store(&re(k) + L, reversed<2>(z.re));
  }

  PF_INLINE void middle(Index m, V parts) const noexcept { scatter_middle(*this, m, parts); }
  void make_ends_real(Index last) const noexcept { im(0) = im(last) = 0; }

  T& re(Index k) const noexcept { return parts_[2 * k]; }
  T& im(Index k) const noexcept { return parts_[2 * k + 1]; }

  /// Bins are visited in an order that the processor cannot foresee, so some of the next frame's
  /// are asked for with each block of this one's. There need be no next frame.
  PF_INLINE void prefetch_next(Index first, Index count) const noexcept {
    prefetch(parts_, 2 * (stride_ + first), 2 * count);
  }

 private:
  PF_INLINE static Complex<V> unzipped(V first, V second) noexcept {
    unzip<1, group>(first, second);
    return {first, second};
  }

  T* parts_;
  Index stride_;
};

/// Only the length of each bin, or its square. There is no way back from these.
template <class T, bool Squared>
struct BinLengths {
  using V = Vec<T>;
  T* lengths;

  static constexpr Index offset(Index lane) noexcept { return lane; }

  PF_INLINE void rising(Index k, Complex<V> z) const noexcept { store(lengths + k, length(z)); }
  PF_INLINE void falling(Index k, Complex<V> z) const noexcept {
    store(lengths + k, reversed(length(z)));
  }

  PF_INLINE void middle(Index m, V parts) const noexcept {
    T values[lanes<V>];
    store(values, length({parts, reversed_pairs(parts)}));
    unroll<lanes<V> / 2>([&, from = opaque(+values)](auto q) PF_LAMBDA {
      std::memcpy(lengths + m / 2 + q * m, from + 2 * q, sizeof(T));
    });
  }
  void make_ends_real(Index) const noexcept {}

  void prefetch_next(Index, Index) const noexcept {}

 private:
  PF_INLINE static V length(Complex<V> z) noexcept { return Squared ? norm(z) : sqrt(norm(z)); }
  PF_INLINE static V reversed_pairs(V v) noexcept {
    return shuffle(v, v, [](Index i) { return i ^ 1; });
  }
};

}  // namespace phasefast
