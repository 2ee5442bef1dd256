// From a signal to the spectra of its frames.
#pragma once

#include "fft/frame_fft.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// The most frames that are transformed in one call.
inline constexpr Index max_batch = 16;

/// The frames to transform in one call: enough to fill the lanes and to spread the cost of the
/// call, few enough for their spectra to stay in the first-level cache.
template <class T>
Index batch_size(const Framing<T>& framing) noexcept {
  const Index fitting = std::min<Index>(4096 / (framing.n_fft * Index{sizeof(T)}), max_batch);
  return round_up(std::max<Index>(fitting, 1), framing.fft().batch());
}

/// One thread's scratch for analysis. It keeps nothing from one call to the next.
template <class T>
class Analysis {
 public:
  Analysis(const Framing<T>& framing, Index batch)
      : framing_(framing), edge_frames_(batch, framing.n_fft) {}

  /// Transforms frames `first` to `first + count - 1`; `count` is at most the batch.
  template <class Span>
  void operator()(std::span<const T> signal, Index first, Index count, Span spectra,
                  typename FrameFft<T>::Scratch& scratch) noexcept {
    const T* frames[max_batch];
    for (Index i = 0; i < count; ++i) {
      const Index start = framing_.frame_start(first + i);
      const bool inside = start >= 0 && start + framing_.n_fft <= std::ssize(signal);
      frames[i] = inside ? &signal[start] : padded_frame(signal, start, edge_frames_[i]);
    }
    framing_.fft().forward(frames, count, framing_.analysis_window(), spectra, scratch);
  }

 private:
  const T* padded_frame(std::span<const T> signal, Index start, T* frame) const noexcept {
    const Index size = framing_.n_fft;
    const Index begin = std::clamp<Index>(-start, 0, size);
    const Index end = std::clamp(std::ssize(signal) - start, begin, size);
    if (end > begin) std::copy_n(&signal[start + begin], end - begin, frame + begin);
    for (const Range outside : {Range{0, begin}, Range{end, size}}) {
      if (framing_.padding <= Padding::zeros || signal.empty()) {
        std::fill_n(frame + outside.begin, outside.size(), T{0});
      } else {
        for (Index i = outside.begin; i < outside.end; ++i) frame[i] = beyond(signal, start + i);
      }
    }
    return frame;
  }

  /// The sample that `numpy.pad` puts at a position outside the signal.
  T beyond(std::span<const T> signal, Index position) const noexcept {
    const Index last = std::ssize(signal) - 1;
    if (framing_.padding == Padding::reflect || framing_.padding == Padding::symmetric) {
      const Index repeat = framing_.padding == Padding::symmetric;  // whether the end comes twice
      while (last > 0 && (position < 0 || position > last)) {
        position = position < 0 ? -position - repeat : 2 * last + repeat - position;
      }
    }
    const Index nearest = std::clamp<Index>(position, 0, last);
    if (framing_.padding != Padding::linear_ramp) return signal[nearest];
    return signal[nearest] * (T(framing_.pad - std::abs(position - nearest)) / T(framing_.pad));
  }

  const Framing<T>& framing_;
  Rows<T> edge_frames_;
};

}  // namespace phasefast
