// A frame in each lane. It works for any size, and is at its best on a batch.
#pragma once

#include <functional>

#include "fft/column_fft.hpp"
#include "fft/frame_fft.hpp"

namespace phasefast {

template <class T>
class FramePerLane final : public FrameFft<T> {
  using V = Vec<T>;
  using Scratch = typename FrameFft<T>::Scratch;
  static constexpr Index L = lanes<V>;

 public:
  explicit FramePerLane(Index size) : size_(size), bins_(size / 2 + 1), columns_(size) {}

  Index batch() const noexcept override { return L; }

  /// The samples, in whole squares, and then the bins.
  Scratch make_scratch() const override {
    return Scratch::uninitialized(round_up(size_, L) + 2 * columns_.data_size());
  }

  void forward(const T* const* frames, Index count, const T* window, SpectrumSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    forward_into(frames, count, window, spectra, scratch);
  }

  void forward(const T* const* frames, Index count, const T* window, InterleavedSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    forward_into(frames, count, window, spectra, scratch);
  }

  void forward(const T* const* frames, Index count, const T* window, LengthSpan<T> lengths,
               Scratch& scratch) const noexcept override {
    const auto length = [=](Complex<V> z)
                            PF_LAMBDA { return lengths.squared ? norm(z) : sqrt(norm(z)); };
    forward_into(frames, count, window, lengths, scratch, length);
  }

  void add_backward(SpectrumSpan<T> spectra, Index count, const T* window, T* const* frames,
                    Scratch& scratch) const noexcept override {
    add_backward_from(spectra, count, window, frames, scratch);
  }

  bool add_backward(InterleavedSpan<const T> spectra, Index count, const T* window,
                    T* const* frames, Scratch& scratch) const noexcept override {
    return add_backward_from(spectra, count, window, frames, scratch);
  }

 private:
  Complex<V>* bins_in(Scratch& scratch) const noexcept {
    return reinterpret_cast<Complex<V>*>(scratch.data() + round_up(size_, L));
  }

  /// Calls `body(k, count, rows)` for each square of bins, which the last may not fill.
  template <class Body>
  PF_INLINE void for_each_square(const Body& body) const noexcept {
    for_each_vector<T>(bins_, [&, rows = columns_.rows()](Index k, Index count)
                                  PF_LAMBDA { body(opaque(k), count, rows + k); });
  }

  /// Stores `kept(bin)` for each bin.
  template <class Span, class Kept = std::identity>
  void forward_into(const T* const* frames, Index count, const T* window, Span spectra,
                    Scratch& scratch, const Kept& kept = {}) const noexcept {
    V* samples = scratch.data();
    Complex<V>* bins = bins_in(scratch);
    for (Index first = 0; first < count; first += L) {
      // Spare lanes repeat the last frame.
      const auto frame = [=](Index lane) PF_LAMBDA { return std::min(first + lane, count - 1); };
      const T* starts[L];
      for (Index i = 0; i < L; ++i) starts[i] = frames[frame(i)];
      for_each_vector<T>(size_, [&](Index n, Index width) PF_LAMBDA {
        const V weights = load(window + n);
        V square[L];
        unroll<L>([&](auto i) PF_LAMBDA { square[i] = load(starts[i] + n, width) * weights; });
        transpose(square);
        unroll<L>([&](auto i) PF_LAMBDA { samples[n + i] = square[i]; });
      });
      columns_.forward(samples, bins);
      for_each_square([&](Index k, Index width, const Index* rows) PF_LAMBDA {
        std::remove_cvref_t<decltype(kept(*bins))> square[L];
        unroll<L>([&](auto i) PF_LAMBDA {
          square[i] = kept(i < width ? held(bins[rows[i]]) : Complex<V>{T{0}, T{0}});
        });
        transpose(square);
        unroll<L>([&](auto i) PF_LAMBDA { store(spectra[frame(i)] + k, square[i], width); });
      });
    }
  }

  template <class Span>
  bool add_backward_from(Span spectra, Index count, const T* window, T* const* frames,
                         Scratch& scratch) const noexcept {
    V* samples = scratch.data();
    Complex<V>* bins = bins_in(scratch);
    V zeros(T{0});
    for (Index first = 0; first < count; first += L) {
      const Index used = std::min(L, count - first);
      for_each_square([&](Index k, Index width, const Index* rows) PF_LAMBDA {
        Complex<V> square[L];
        unroll<L>([&](auto i) PF_LAMBDA {
          square[i] = load(spectra[first + std::min<Index>(i, used - 1)] + k, width);
        });
        transpose(square);
        unroll<L>([&](auto i) PF_LAMBDA {
          if (i < width) bins[rows[i]] = square[i];
        });
      });
      // The first two samples take in every part of every bin, but for these.
      const V unused = bins[columns_.rows()[0]].im + bins[columns_.rows()[bins_ - 1]].im;
      columns_.backward(bins, samples);
      zeros += T{0} * (unused + samples[0] + samples[1]);
      // From the end, so that where rising frames overlap, a sample meets them in order.
      const auto add = [&, to = frames + first](Index n, Index width) PF_LAMBDA {
        const V weights = load(window + n);
        V square[L];
        unroll<L>([&](auto i) PF_LAMBDA { square[i] = i < width ? samples[n + i] : V(T{0}); });
        transpose(square);
        unroll<L>([&](auto i) PF_LAMBDA {
          if (i < used) store(to[i] + n, load(to[i] + n, width) + square[i] * weights, width);
        });
      };
      if (size_ % L != 0) add(size_ / L * L, size_ % L);
      for (Index n = size_ / L * L - L; n >= 0; n -= L) add(n, L);
    }
    return !xsimd::any(isnan(zeros));
  }

  Index size_, bins_;
  ColumnFft<T> columns_;
};

}  // namespace phasefast
