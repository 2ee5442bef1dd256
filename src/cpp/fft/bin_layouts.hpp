// A frame's bins in either layout, as `FrameAcrossLanes` loads and stores them: a vector at a time,
// in which lane i has the bin `offset(i)` up from the first (rising) or down from the last
// (falling).
#pragma once

#include "fft/complex.hpp"

namespace phasefast {

template <class T>
struct SplitBins {
  using V = Vec<T>;
  Spectrum<T> x;

  static constexpr Index offset(Index lane) noexcept { return lane; }

  PF_INLINE Complex<V> rising(Index k) const noexcept { return held(load(x + k)); }
  PF_INLINE Complex<V> falling(Index k) const noexcept { return reversed(load(x + k)); }
  PF_INLINE void rising(Index k, Complex<V> z) const noexcept { store(x + k, z); }
  PF_INLINE void falling(Index k, Complex<V> z) const noexcept { store(x + k, reversed(z)); }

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

}  // namespace phasefast
