// One frame across the lanes. It stays in the first-level cache and needs no batch.
#pragma once

#include "fft/frame_fft.hpp"
#include "fft/lane_fft.hpp"

namespace phasefast {

/// Reads a frame of N = M L samples as M vectors, so that lane l holds every L-th sample from l.
/// With Y_l the DFT of that lane and W_n = exp(-2 pi i / n),
///
///     X[k + M q] = sum over l of W_L^(l q) W_N^(l k) Y_l[k].
///
/// So L values of k at a time are twiddled, transposed, and given an L-point DFT. The frame is
/// real, so k need only reach M / 2: the results for q >= L / 2 are the conjugates of the bins
/// between.
template <class T>
class FrameAcrossLanes final : public FrameFft<T> {
  using V = Vec<T>;
  using Scratch = typename FrameFft<T>::Scratch;
  using Columns = RealLaneFft<T>;
  static constexpr Index L = lanes<V>;

 public:
  static bool supports(Index size) noexcept { return size % L == 0 && size >= L * L; }

  explicit FrameAcrossLanes(Index size)
      : m_(size / L), k_count_(std::max(ceil_div(m_, 2), L)), columns_(m_), twiddles_(k_count_) {
    const UnitRoots<T> roots(size);
    for (Index k = 0; k < k_count_; ++k) twiddles_[k] = roots.across_lanes(k);
    if (!has_middle()) return;
    T matrix[L][L];
    for (Index q = 0; q < L / 2; ++q) {
      std::complex<T> row[L];
      roots.powers(middle_bin(q), L, row);
      for (Index l = 0; l < L; ++l) {
        matrix[2 * q][l] = row[l].real();
        matrix[2 * q + 1][l] = row[l].imag();
      }
    }
    for (Index l = 0; l < L; ++l) middle_rows_[l] = middle_columns_[l] = load(matrix[l]);
    transpose(middle_columns_);
  }

  Index batch() const noexcept override { return 1; }

  Scratch make_scratch() const override { return Scratch::uninitialized(columns_.data_size()); }

  void forward(const T* const* frames, Index count, Window<T> window, SpectrumSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    const Index m = m_, first = window.begin / L, last = ceil_div(window.end, L);
    V* samples = Columns::samples(scratch.data());
    for (Index i = 0; i < count; ++i) {
      const T* frame = frames[i];
      std::fill(samples, samples + first, V(T{0}));
#pragma GCC unroll 4
      for (Index v = first; v < last; ++v) {
        samples[v] = load(frame + v * L) * load(window.weights + v * L);
      }
      std::fill(samples + last, samples + m, V(T{0}));
      columns_.forward(scratch.data());
      join_lanes(Columns::bins(scratch.data()), spectra[i]);
    }
  }

  void add_backward(SpectrumSpan<T> spectra, Index count, Window<T> window, T* const* frames,
                    Scratch& scratch) const noexcept override {
    const Index first = window.begin / L, last = ceil_div(window.end, L);
    const V* samples = Columns::samples(scratch.data());
    for (Index i = 0; i < count; ++i) {
      split_into_lanes(spectra[i], Columns::bins(scratch.data()));
      columns_.backward(scratch.data());
      T* frame = frames[i];
#pragma GCC unroll 4
      for (Index v = first; v < last; ++v) {
        store(frame + v * L, load(frame + v * L) + samples[v] * load(window.weights + v * L));
      }
    }
  }

 private:
  /// Whether k = M / 2 is left over. Y is real there, so its L / 2 bins are a small real matrix
  /// times one vector, which is far cheaper than another block.
  bool has_middle() const noexcept { return m_ == 2 * k_count_; }
  Index middle_bin(Index q) const noexcept { return m_ / 2 + m_ * q; }

  PF_INLINE static V product(const V (&matrix)[L], const T* values) noexcept {
    V sums[2] = {V(T{0}), V(T{0})};
    unroll<L>([&](auto l) PF_LAMBDA { sums[l % 2] += matrix[l] * V(values[l]); });
    return sums[0] + sums[1];
  }

  void join_lanes(Complex<V>* y, Spectrum<T> x) const noexcept {
    const Index m = m_, k_count = k_count_;
    const Complex<V>* twiddles = twiddles_.data();
    for (Index k = m / 2 + 1; k < L; ++k) y[k] = conj(y[m - k]);  // fills a short frame's block
    for (Index block = 0; block < k_count; block += L) {
      const Index k = std::min(block, k_count - L);  // the last block may overlap the one before
      Complex<V> z[L];
      unroll<L>([&](auto i) PF_LAMBDA { z[i] = y[k + i] * twiddles[k + i]; });
      transpose(z);
      small_dft<Direction::forward>(z);
      unroll<L / 2>([&](auto q) PF_LAMBDA {
        store(x + (m * q + k), z[q]);
        store(x + (m * (q + 1) - k - (L - 1)), conj(reversed(z[L - 1 - q])));
      });
    }
    if (has_middle()) {
      T parts[L];
      store(parts, product(middle_columns_, reinterpret_cast<const T*>(&y[m / 2].re)));
      unroll<L / 2>([&](auto q) PF_LAMBDA {
        x.re[middle_bin(q)] = parts[2 * q];
        x.im[middle_bin(q)] = parts[2 * q + 1];
      });
    }
    x.im[0] = x.im[m * L / 2] = 0;
  }

  void split_into_lanes(Spectrum<T> x, Complex<V>* y) const noexcept {
    const Index m = m_, k_count = k_count_;
    const Complex<V>* twiddles = twiddles_.data();
    for (Index block = 0; block < k_count; block += L) {
      const Index k = std::min(block, k_count - L);
      Complex<V> z[L];
      unroll<L / 2>([&](auto q) PF_LAMBDA {
        z[q] = load(x + (m * q + k));
        z[L - 1 - q] = conj(reversed(load(x + (m * (q + 1) - k - (L - 1)))));
      });
      small_dft<Direction::backward>(z);
      transpose(z);
      unroll<L>([&](auto i) PF_LAMBDA { y[k + i] = times_conj(z[i], twiddles[k + i]); });
    }
    if (has_middle()) {
      T parts[L];
      unroll<L / 2>([&](auto q) PF_LAMBDA {
        parts[2 * q] = x.re[middle_bin(q)];
        parts[2 * q + 1] = x.im[middle_bin(q)];
      });
      y[m / 2].re = T{2} * product(middle_rows_, parts);
    }
  }

  Index m_, k_count_;
  Columns columns_;
  Buffer<Complex<V>> twiddles_;
  V middle_rows_[L]{}, middle_columns_[L]{};
};

}  // namespace phasefast
