// From the spectra of successive frames to a signal.
#pragma once

#include "transform/analysis.hpp"

namespace phasefast {

/// The running sum of one signal's windowed frames, from the block at its cursor on.
template <class T>
class OverlapAdd {
 public:
  /// `reach` is the most frames, from the cursor on, that are added or read before it moves.
  OverlapAdd(const Framing<T>& framing, Index reach)
      : framing_(framing),
        extent_(framing.n_fft + reach * framing.hop_length),
        sums_(extent_ + 2 * framing.n_fft) {}

  void reset() noexcept {
    sums_.clear();
    cursor_ = 0;
  }

  /// The start of the frame `ahead` frames after the cursor.
  T* frame(Index ahead) noexcept { return &sums_[cursor_ + ahead * framing_.hop_length]; }

  /// Adds up to `max_batch` frames, the first of them at the cursor. Returns what the FFT does.
  template <class Span>
  auto add(Span spectra, Index count, typename FrameFft<T>::Scratch& scratch) noexcept {
    T* frames[max_batch];
    for (Index i = 0; i < count; ++i) frames[i] = frame(i);
    return framing_.fft().add_backward(spectra, count, framing_.synthesis_window(), frames,
                                       scratch);
  }

  /// Gives a part of the block `ahead` blocks after the cursor, times `Framing::gains`, to
  /// `take(i, samples, count)` as `for_each_vector` would.
  template <class Take>
  PF_INLINE void read(Index ahead, const T* gains, Range part, const Take& take) noexcept {
    const T* sums = frame(ahead) + framing_.lead + part.begin;
    gains += part.begin;
    for_each_vector<T>(part.size(), [&](Index i, Index n) PF_LAMBDA {
      take(i, load(sums + i, n) * load(gains + i, n), n);
    });
  }

  void read(Index ahead, const T* gains, Range part, T* to) noexcept {
    read(ahead, gains, part, [=](Index i, Vec<T> y, Index n) PF_LAMBDA { store(to + i, y, n); });
  }

  /// Moves the cursor past blocks that are finished. No frame beyond them may have been added.
  void advance(Index blocks) noexcept {
    cursor_ += blocks * framing_.hop_length;
    if (cursor_ + extent_ <= sums_.size()) return;
    std::copy_n(&sums_[cursor_], framing_.n_fft, sums_.data());
    std::fill(&sums_[framing_.n_fft], sums_.data() + sums_.size(), T{0});
    cursor_ = 0;
  }

 private:
  const Framing<T>& framing_;
  Index extent_;
  Buffer<T> sums_;
  Index cursor_ = 0;
};

}  // namespace phasefast
