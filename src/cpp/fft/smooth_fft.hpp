// FFTs on vectors whose first pass reads, or whose last pass writes, through a functor.
#pragma once

#include <vector>

#include "fft/factors.hpp"
#include "fft/small_dft.hpp"

namespace phasefast {

/// For sizes with no prime factor over 5. They are what framings and sample rates have, and so
/// short that windowing a frame and copying it between pocketfft's two arrays takes as long as the
/// butterflies. Here the caller's step is part of the outer pass, and the others work in place.
///
/// Forward is decimation in time: leaves of up to 8 points, then passes that join them. Backward is
/// its transpose.
template <class T>
class SmoothFft {
  using V = Vec<T>;
  using Leaves = Sizes<8, 4, 5, 3, 2>;

 public:
  /// The size of the leaves, then the radix of each pass. Empty if the size is not supported.
  static std::vector<Index> factors(Index size);

  explicit SmoothFft(Index size);

  /// Leaves the DFT of `read(0)`, `read(1)`, ... in `data`.
  template <class Read>
  PF_INLINE void forward(const Read& read, Complex<V>* data) const noexcept {
    Leaves::with(leaf_, [&](auto leaf) PF_LAMBDA {
      const Index count = std::ssize(leaf_starts_), *starts = leaf_starts_.data();
      for (Index i = 0; i < count; ++i) {
        Complex<V> z[leaf], *to = data + starts[i];
        small_dft<Direction::forward>([&](auto r) PF_LAMBDA { return read(i + r * count); }, z);
        unroll<leaf>([&](auto r) PF_LAMBDA { to[r] = z[r]; });
      }
    });
    join(data);
  }

  /// Gives the inverse DFT of `data`, unnormalised, to `write(i, value)` in some order.
  template <class Write>
  PF_INLINE void backward(Complex<V>* data, const Write& write) const noexcept {
    split(data);
    Leaves::with(leaf_, [&](auto leaf) PF_LAMBDA {
      const Index count = std::ssize(leaf_starts_), *starts = leaf_starts_.data();
      for (Index i = 0; i < count; ++i) {
        const Complex<V>* from = data + starts[i];
        Complex<V> z[leaf];
        small_dft<Direction::backward>([&](auto r) PF_LAMBDA { return held(from[r]); }, z);
        unroll<leaf>([&](auto r) PF_LAMBDA { write(i + r * count, z[r]); });
      }
    });
  }

 private:
  /// Joins transforms of `stride` points, `radix` at a time.
  struct Pass {
    Index radix, stride;
    std::vector<std::complex<T>> twiddles;
  };

  void join(Complex<V>* data) const noexcept;
  void split(Complex<V>* data) const noexcept;

  Index size_, leaf_;
  std::vector<Index> leaf_starts_;
  std::vector<Pass> passes_;
};

}  // namespace phasefast
