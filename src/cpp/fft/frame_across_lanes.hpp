// One frame across the lanes. It stays in the first-level cache and needs no batch.
#pragma once

#include "fft/bin_layouts.hpp"
#include "fft/column_fft.hpp"
#include "fft/frame_fft.hpp"

namespace phasefast {

/// With Y_l the DFT of lane l of a frame of N = M L samples, and W_n = exp(-2 pi i / n),
///
///     X[k + M q] = sum over l of W_L^(l q) W_N^(l k) Y_l[k].
///
/// `ColumnFft` finds Y, with a row for each k. `RowFft` twiddles the rows, transposes them and
/// takes those L-point DFTs.
template <class T, class RowFft>
class FrameAcrossLanes final : public FrameFft<T> {
  using V = Vec<T>;
  using Scratch = typename FrameFft<T>::Scratch;

 public:
  explicit FrameAcrossLanes(Index size) : columns_(size / lanes<V>), rows_(size, columns_) {}

  Index batch() const noexcept override { return 1; }

  Scratch make_scratch() const override {
    return Scratch::uninitialized(2 * (columns_.data_size() + RowFft::spare_rows));
  }

  void forward(const T* const* frames, Index count, const T* window, SpectrumSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    for (Index i = 0; i < count; ++i) {
      columns_.forward(frames[i], window, data(scratch));
      rows_.forward(data(scratch), SplitBins<T>{spectra[i]});
    }
  }

  void forward(const T* const* frames, Index count, const T* window, InterleavedSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    for (Index i = 0; i < count; ++i) {
      columns_.forward(frames[i], window, data(scratch));
      rows_.forward(data(scratch), InterleavedBins<T>(spectra[i], spectra.stride));
    }
  }

  void forward(const T* const* frames, Index count, const T* window, LengthSpan<T> lengths,
               Scratch& scratch) const noexcept override {
    for (Index i = 0; i < count; ++i) {
      columns_.forward(frames[i], window, data(scratch));
      if (lengths.squared) {
        rows_.forward(data(scratch), BinLengths<T, true>{lengths[i]});
      } else {
        rows_.forward(data(scratch), BinLengths<T, false>{lengths[i]});
      }
    }
  }

  void add_backward(SpectrumSpan<T> spectra, Index count, const T* window, T* const* frames,
                    Scratch& scratch) const noexcept override {
    for (Index i = 0; i < count; ++i) {
      rows_.backward(SplitBins<T>{spectra[i]}, data(scratch));
      columns_.add_backward(data(scratch), window, frames[i]);
    }
  }

  bool add_backward(InterleavedSpan<const T> spectra, Index count, const T* window,
                    T* const* frames, Scratch& scratch) const noexcept override {
    V zeros(T{0});
    for (Index i = 0; i < count; ++i) {
      const InterleavedBins<const T> bins(spectra[i], spectra.stride);
      zeros += T{0} * rows_.backward(bins, data(scratch));
      columns_.add_backward(data(scratch), window, frames[i]);
    }
    return !xsimd::any(isnan(zeros));
  }

 private:
  static Complex<V>* data(Scratch& scratch) noexcept {
    return reinterpret_cast<Complex<V>*>(scratch.data());
  }

  ColumnFft<T> columns_;
  RowFft rows_;
};

}  // namespace phasefast
