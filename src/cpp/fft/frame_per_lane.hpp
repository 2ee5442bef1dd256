// A frame in each lane. It works for any size, and is at its best on a batch.
#pragma once

#include "fft/frame_fft.hpp"
#include "fft/pocket.hpp"

namespace phasefast {

template <class T>
class FramePerLane final : public FrameFft<T> {
  using V = Vec<T>;
  using Scratch = typename FrameFft<T>::Scratch;
  using Lanes = PocketRealFft<T>;
  static constexpr Index L = lanes<V>;

 public:
  explicit FramePerLane(Index size) : size_(size), bins_(size / 2 + 1), lanes_(size) {}

  Index batch() const noexcept override { return L; }

  // The transposes move whole squares, so the last may reach past the samples or the bins.
  Scratch make_scratch() const override {
    return Scratch::uninitialized(lanes_.data_size() + 2 * L);
  }

  void forward(const T* const* frames, Index count, const T* window, SpectrumSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    forward_into(frames, count, window, spectra, scratch);
  }

  void forward(const T* const* frames, Index count, const T* window, InterleavedSpan<T> spectra,
               Scratch& scratch) const noexcept override {
    forward_into(frames, count, window, spectra, scratch);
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
  template <class Span>
  void forward_into(const T* const* frames, Index count, const T* window, Span spectra,
                    Scratch& scratch) const noexcept {
    V* samples = Lanes::samples(scratch.data());
    Complex<V>* bins = Lanes::bins(scratch.data());
    for (Index first = 0; first < count; first += L) {
      // Spare lanes repeat the last frame.
      const auto frame = [&](Index lane) { return std::min(first + lane, count - 1); };
      for_each_vector<T>(size_, [&](Index n, Index width) PF_LAMBDA {
        V square[L];
        unroll<L>([&](auto i) PF_LAMBDA {
          square[i] = load(frames[frame(i)] + n, width) * load(window + n);
        });
        transpose(square);
        unroll<L>([&](auto i) PF_LAMBDA { samples[n + i] = square[i]; });
      });
      lanes_.forward(scratch.data());
      std::fill(bins + bins_, bins + round_up(bins_, L), Complex<V>{T{0}, T{0}});
      for (Index k = 0; k < bins_; k += L) {
        Complex<V> square[L];
        unroll<L>([&](auto i) PF_LAMBDA { square[i] = bins[k + i]; });
        transpose(square);
        unroll<L>([&](auto i) PF_LAMBDA { store(spectra[frame(i)] + k, square[i], bins_ - k); });
      }
    }
  }

  template <class Span>
  bool add_backward_from(Span spectra, Index count, const T* window, T* const* frames,
                         Scratch& scratch) const noexcept {
    V* samples = Lanes::samples(scratch.data());
    Complex<V>* bins = Lanes::bins(scratch.data());
    constexpr bool checked = std::is_same_v<Span, InterleavedSpan<const T>>;
    V sum(T{0});
    for (Index first = 0; first < count; first += L) {
      const Index used = std::min(L, count - first);
      for (Index k = 0; k < bins_; k += L) {
        Complex<V> square[L];
        unroll<L>([&](auto i) PF_LAMBDA {
          square[i] = load(spectra[first + std::min<Index>(i, used - 1)] + k, bins_ - k);
        });
        transpose(square);
        unroll<L>([&](auto i) PF_LAMBDA { bins[k + i] = square[i]; });
      }
      for (Index k = 0; checked && k < bins_; ++k) sum += T{0} * (bins[k].re + bins[k].im);
      lanes_.backward(scratch.data());
      std::fill(samples + size_, samples + round_up(size_, L), V(T{0}));
      for (Index n = 0; n < size_; n += L) transpose(*reinterpret_cast<V(*)[L]>(samples + n));
      for (Index i = 0; i < used; ++i) {
        T* frame = frames[first + i];
        for_each_vector<T>(size_, [&](Index n, Index width) PF_LAMBDA {
          const V total = load(frame + n, width) + samples[n + i] * load(window + n);
          store(frame + n, total, width);
        });
      }
    }
    return xsimd::all(xsimd::isfinite(sum));
  }

  Index size_, bins_;
  Lanes lanes_;
};

}  // namespace phasefast
