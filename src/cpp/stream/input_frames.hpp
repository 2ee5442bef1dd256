// The frames of a signal that arrives in blocks.
#pragma once

#include "stream/history.hpp"
#include "transform/analysis.hpp"

namespace phasefast {

template <class T>
class InputFrames {
 public:
  /// Frames can be read until their start is `reach` samples further back than a frame's length.
  InputFrames(const Framing<T>& framing, Index channels, Index reach)
      : history(channels, framing.n_fft + 1 + reach),
        framing_(framing),
        channels_(channels),
        batch_(batch_size(framing)),
        analysis_(framing, batch_),
        scratch_(framing.fft().make_scratch()) {}

  static double values_held(const Framing<T>& framing, Index channels, Index reach) noexcept {
    return double(channels) * double(std::bit_ceil(std::size_t(framing.n_fft + 1 + reach)));
  }

  History<T> history;

  /// The frames that the first `samples` settle, however the signal goes on.
  Index complete(Index samples) const noexcept {
    // Beside zeros, a frame is known once its window is. Other paddings mirror the whole frame, and
    // an uncentred signal that stops short of a frame's end does not have that frame.
    const bool early = framing_.padding == Padding::zeros;
    const Index end = early ? framing_.block_start(0) + framing_.win_length
                            : framing_.frame_start(0) + framing_.n_fft;
    if (samples < std::max<Index>(end, early ? 1 : framing_.pad + 1)) return 0;
    return (samples - end) / framing_.hop_length + 1;
  }

  /// Fills `frames` from frame `first` on, of the history followed by `next`. It changes nothing.
  void read(Block<const T> next, Index first, Block<T> frames) noexcept {
    for (Index c = 0; c < channels_; ++c) {
      for (Index t = 0; t < frames.length; t += batch_) {
        const InterleavedSpan<T> spectra{frames.spectrum(c, t), frames.stride / 2};
        analysis_(history.signal(c, next), first + t, std::min(batch_, frames.length - t), spectra,
                  scratch_);
      }
    }
  }

  /// Frame `t` of the history, taken `displacement` samples later.
  void read(Index channel, Index t, Index displacement, Spectrum<T> spectrum) noexcept {
    const auto start = [&](Index) { return framing_.frame_start(t) + displacement; };
    analysis_.at(history.signal(channel), start, 1, SpectrumSpan<T>{spectrum}, scratch_);
  }

 private:
  const Framing<T>& framing_;
  Index channels_, batch_;
  Analysis<T> analysis_;
  typename FrameFft<T>::Scratch scratch_;
};

}  // namespace phasefast
