// The first half of a frame's transform across the lanes: a real FFT down each lane, twiddled.
#pragma once

#include "fft/lane_fft.hpp"

namespace phasefast {

/// Reads a frame of N = M L samples as M vectors, so that lane l holds every L-th sample from l.
/// With Y_l the DFT of that lane and W_n = exp(-2 pi i / n), vector k of the result is
/// W_N^(l k) Y_l[k]. The frame is real, so k need only reach M / 2.
///
/// Where it can, this packs pairs of vectors into one complex one and runs an FFT of half the size.
template <class T>
class ColumnFft {
  using V = Vec<T>;
  static constexpr Index L = lanes<V>;

 public:
  explicit ColumnFft(Index frame_size)
      : m_(frame_size / L),
        packed_(m_ % 2 == 0 && m_ >= 2 * L),
        size_(packed_ ? m_ / 2 : m_),
        count_(std::max(ceil_div(m_, 2), L)),
        fft_(size_),
        twiddles_(count_),
        half_roots_(size_ / 2 + 1) {
    const UnitRoots<T> roots(frame_size);
    for (Index k = 0; k < count_; ++k) twiddles_[k] = roots.across_lanes(k);
    roots.powers(L, half_roots_.size(), half_roots_.data());
    for (Index k = 0; k < half_roots_.size(); ++k) half_roots_[k] *= T{0.5};
  }

  /// The values of k, from 0, that the result has. There are at least L.
  Index count() const noexcept { return count_; }

  /// Whether k = M / 2 follows those. Y is real there, and comes without its twiddle.
  bool has_middle() const noexcept { return packed_; }

  /// The vectors that `data` must hold, scratch included.
  Index data_size() const noexcept { return 2 * (size_ + 1) + fft_.scratch_size(); }

  PF_INLINE void forward(const T* frame, const T* window, Complex<V>* data) const noexcept {
    const auto sample = [=](Index v)
                            PF_LAMBDA { return load(frame + v * L) * load(window + v * L); };
    const auto pair = [=](Index i)
                          PF_LAMBDA { return Complex<V>{sample(2 * i), sample(2 * i + 1)}; };
    V* scratch = &data[size_ + 1].re;
    if (packed_) {
      fft_.forward(pair, data, scratch);
      return unpack(data);
    }
    fft_.forward([=](Index i) PF_LAMBDA { return Complex<V>{sample(i), T{0}}; }, data, scratch);
    for (Index k = 0; k < count_; ++k) data[k] = data[k] * twiddles_[k];
  }

  /// The transpose of `forward`, added to the frame. It overwrites `data`.
  PF_INLINE void add_backward(Complex<V>* data, const T* window, T* frame) const noexcept {
    const auto add = [=](Index v, V value) PF_LAMBDA {
      store(frame + v * L, load(frame + v * L) + value * load(window + v * L));
    };
    const auto add_pair = [=](Index i, Complex<V> z) PF_LAMBDA {
      add(2 * i, z.re);
      add(2 * i + 1, z.im);
    };
    V* scratch = &data[size_ + 1].re;
    if (packed_) {
      pack(data);
      return fft_.backward(data, add_pair, scratch);
    }
    for (Index k = 0; k < count_; ++k) data[k] = times_conj(data[k], twiddles_[k]);
    for (Index k = count_; k < size_; ++k) data[k] = conj(data[size_ - k]);
    fft_.backward(data, [=](Index i, Complex<V> z) PF_LAMBDA { add(i, z.re); }, scratch);
  }

 private:
  /// Separates the DFTs of the even and the odd vectors, and joins them as Y = even + W_M^k odd.
  PF_INLINE void unpack(Complex<V>* z) const noexcept {
    const Index size = size_;
    const Complex<V>* twiddles = twiddles_.data();
    const std::complex<T>* half_roots = half_roots_.data();
    const V half(T{0.5});
    z[size].re = z[0].re - z[0].im;
    z[0] = {z[0].re + z[0].im, T{0}};
    for (Index k = 1; 2 * k <= size; ++k) {
      const Complex<V> a = held(z[k]), b = held(z[size - k]);
      const Complex<V> even = (a + conj(b)) * half;
      const Complex<V> odd = Complex<V>{a.im + b.im, b.re - a.re} * broadcast<V>(half_roots[k]);
      z[k] = (even + odd) * held(twiddles[k]);
      z[size - k] = times_conj(held(twiddles[size - k]), even - odd);
    }
  }

  PF_INLINE void pack(Complex<V>* z) const noexcept {
    const Index size = size_;
    const Complex<V>* twiddles = twiddles_.data();
    const std::complex<T>* half_roots = half_roots_.data();
    const V two(T{2});
    z[0] = {z[0].re + z[size].re, z[0].re - z[size].re};
    for (Index k = 1; 2 * k <= size; ++k) {
      const Complex<V> a = times_conj(held(z[k]), held(twiddles[k]));
      const Complex<V> b = times_conj(held(twiddles[size - k]), held(z[size - k]));
      const Complex<V> even = a + b, odd = times_conj(a - b, broadcast<V>(half_roots[k]));
      z[k] = {even.re - two * odd.im, even.im + two * odd.re};
      z[size - k] = {even.re + two * odd.im, two * odd.re - even.im};
    }
  }

  Index m_;
  bool packed_;
  Index size_, count_;
  LaneFft<T> fft_;
  Buffer<Complex<V>> twiddles_;
  Buffer<std::complex<T>> half_roots_;  // W_M^k / 2
};

}  // namespace phasefast
