// One frame across the lanes. It stays in the first-level cache and needs no batch.
#pragma once

#include "fft/bin_layouts.hpp"
#include "fft/column_fft.hpp"
#include "fft/frame_fft.hpp"

namespace phasefast {

/// With C_l[k] the twiddled columns of a frame of N = M L samples (see `ColumnFft`),
///
///     X[k + M q] = sum over l of W_L^(l q) C_l[k].
///
/// So L values of k at a time are transposed and given an L-point DFT. Its results for q >= L / 2
/// are the conjugates of the bins that k > M / 2 would have given.
template <class T>
class FrameAcrossLanes final : public FrameFft<T> {
  using V = Vec<T>;
  using Scratch = typename FrameFft<T>::Scratch;
  static constexpr Index L = lanes<V>;

 public:
  static bool supports(Index size) noexcept { return size % L == 0 && size >= L * L; }

  explicit FrameAcrossLanes(Index size) : m_(size / L), columns_(size) {
    const UnitRoots<T> roots(size);
    for (Index q = 0; q < L / 2; ++q) {
      const Complex<V> row = roots.across_lanes(middle_bin(q));
      middle_rows_[2 * q] = middle_columns_[2 * q] = row.re;
      middle_rows_[2 * q + 1] = middle_columns_[2 * q + 1] = row.im;
    }
    transpose(middle_columns_);
  }

  Index batch() const noexcept override { return 1; }

  Scratch make_scratch() const override { return Scratch::uninitialized(columns_.data_size()); }

  void forward(const T* const* frames, Index count, const T* window, SpectrumSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    for (Index i = 0; i < count; ++i) {
      join_lanes(columns_of(frames[i], window, scratch), SplitBins<T>{spectra[i]});
    }
  }

  void forward(const T* const* frames, Index count, const T* window, InterleavedSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    for (Index i = 0; i < count; ++i) {
      const InterleavedBins<T> bins(spectra[i], spectra.stride);
      join_lanes(columns_of(frames[i], window, scratch), bins);
    }
  }

  void add_backward(SpectrumSpan<T> spectra, Index count, const T* window, T* const* frames,
                    Scratch& scratch) const noexcept override {
    auto* columns = reinterpret_cast<Complex<V>*>(scratch.data());
    for (Index i = 0; i < count; ++i) {
      split_into_lanes(SplitBins<T>{spectra[i]}, columns);
      add_columns(columns, window, frames[i]);
    }
  }

  bool add_backward(InterleavedSpan<const T> spectra, Index count, const T* window,
                    T* const* frames, Scratch& scratch) const noexcept override {
    auto* columns = reinterpret_cast<Complex<V>*>(scratch.data());
    V zeros(T{0});
    for (Index i = 0; i < count; ++i) {
      zeros +=
          T{0} * split_into_lanes(InterleavedBins<const T>(spectra[i], spectra.stride), columns);
      add_columns(columns, window, frames[i]);
    }
    return !xsimd::any(isnan(zeros));
  }

 private:
  /// The L / 2 bins of k = M / 2 are a small real matrix times one vector, which is far cheaper
  /// than another block.
  Index middle_bin(Index q) const noexcept { return m_ / 2 + m_ * q; }

  PF_INLINE static V product(const V (&matrix)[L], const T* values) noexcept {
    V sums[2] = {matrix[0] * V(values[0]), matrix[1] * V(values[1])};
    unroll<L - 2>([&](auto l) PF_LAMBDA { sums[l % 2] += matrix[l + 2] * V(values[l + 2]); });
    return sums[0] + sums[1];
  }

  [[gnu::noinline]] const Complex<V>* columns_of(const T* frame, const T* window,
                                                 Scratch& scratch) const noexcept {
    auto* columns = reinterpret_cast<Complex<V>*>(scratch.data());
    columns_.forward(frame, window, columns);
    return columns;
  }

  [[gnu::noinline]] void add_columns(Complex<V>* columns, const T* window,
                                     T* frame) const noexcept {
    columns_.add_backward(columns, window, frame);
  }

  template <class Bins>
  PF_INLINE void join_lanes(const Complex<V>* columns, Bins x) const noexcept {
    const Index m = m_, count = columns_.count();
    if (columns_.has_middle()) {
      T parts[L];
      store(parts, product(middle_columns_, reinterpret_cast<const T*>(&columns[count].re)));
      unroll<L / 2>([&](auto q) PF_LAMBDA {
        x.re(middle_bin(q)) = parts[2 * q];
        x.im(middle_bin(q)) = parts[2 * q + 1];
      });
    }
    for (Index block = 0; block < count; block += L) {
      const Index k = std::min(block, count - L);  // the last block may overlap the one before
      x.prefetch_next(block * L, L * L);
      Complex<V> square[L], z[L];
      unroll<L>([&](auto i) PF_LAMBDA { square[i] = held(columns[k + Bins::offset(i)]); });
      transpose(square);
      small_dft<Direction::forward>([&](auto l) PF_LAMBDA { return square[l]; }, z);
      unroll<L / 2>([&](auto q) PF_LAMBDA {
        x.rising(m * q + k, z[q]);
        x.falling(m * (q + 1) - k - (L - 1), conj(z[L - 1 - q]));
      });
    }
    x.im(0) = x.im(m * L / 2) = 0;
  }

  /// Returns sums that take in every part of every bin.
  template <class Bins>
  PF_INLINE V split_into_lanes(Bins x, Complex<V>* columns) const noexcept {
    const Index m = m_, count = columns_.count();
    V sums(T{0});
    if (columns_.has_middle()) {
      T parts[L];
      unroll<L / 2>([&](auto q) PF_LAMBDA {
        parts[2 * q] = x.re(middle_bin(q));
        parts[2 * q + 1] = x.im(middle_bin(q));
      });
      sums = columns[count].re = T{2} * product(middle_rows_, parts);
    }
    for (Index block = 0; block < count; block += L) {
      const Index k = std::min(block, count - L);
      x.prefetch_next(block * L, L * L);
      const auto bins = [&](auto q) PF_LAMBDA {
        if constexpr (q < L / 2) return x.rising(m * q + k);
        return conj(x.falling(m * (L - q) - k - (L - 1)));
      };
      Complex<V> square[L];
      small_dft<Direction::backward>(bins, square);
      sums += square[0].re + square[0].im;
      transpose(square);
      unroll<L>([&](auto i) PF_LAMBDA { columns[k + Bins::offset(i)] = square[i]; });
    }
    return sums;
  }

  Index m_;
  ColumnFft<T> columns_;
  V middle_rows_[L], middle_columns_[L];
};

}  // namespace phasefast
