// From a signal to the spectra of its frames.
#pragma once

#include "fft/frame_fft.hpp"
#include "transform/framing.hpp"
#include "transform/padding.hpp"

namespace phasefast {

/// The most frames that are transformed in one call.
inline constexpr Index max_batch = 16;

/// The frames to transform in one call: enough to fill the lanes and to spread the cost of the
/// call, few enough for their spectra to stay in the first-level cache.
template <class T>
Index batch_size(const Framing<T>& framing) noexcept {
  constexpr Index batch_bytes = 8 << 10;  // a quarter of that cache
  const Index fitting =
      std::min<Index>(std::bit_floor(batch_bytes / (framing.n_fft * sizeof(T))), max_batch);
  return round_up(std::max<Index>(fitting, 1), framing.fft().batch());
}

/// A signal that is all in memory, as `Analysis` reads it.
template <class T>
struct WholeSignal {
  std::span<const T> samples;

  Index size() const noexcept { return std::ssize(samples); }
  T operator[](Index i) const noexcept { return samples[i]; }

  /// The samples of a range within the signal: where they are, or else copied to `spare`.
  const T* view(Range range, T* /*spare*/) const noexcept { return &samples[range.begin]; }
};

/// One thread's scratch for analysis. It keeps nothing from one call to the next.
template <class T>
class Analysis {
 public:
  Analysis(const Framing<T>& framing, Index batch)
      : framing_(framing), spare_frames_(batch, framing.n_fft) {}

  /// Transforms frames `first` to `first + count - 1`; `count` is at most the batch.
  template <class Signal, class Span>
  void operator()(const Signal& signal, Index first, Index count, Span spectra,
                  typename FrameFft<T>::Scratch& scratch) noexcept {
    at(signal, [&](Index i) { return framing_.frame_start(first + i); }, count, spectra, scratch);
  }

  /// The same for frames that lie anywhere: frame `i` of these starts at `start_of(i)`.
  template <class Signal, class Start, class Span>
  void at(const Signal& signal, const Start& start_of, Index count, Span spectra,
          typename FrameFft<T>::Scratch& scratch) noexcept {
    const T* frames[max_batch];
    for (Index i = 0; i < count; ++i) frames[i] = samples_at(signal, start_of(i), i);
    framing_.fft().forward(frames, count, framing_.analysis_window(), spectra, scratch);
  }

  template <class Span>
  void operator()(std::span<const T> signal, Index first, Index count, Span spectra,
                  typename FrameFft<T>::Scratch& scratch) noexcept {
    (*this)(WholeSignal<T>{signal}, first, count, spectra, scratch);
  }

  /// The samples of frame `t`: where they are, or else in the scratch of that place in the batch.
  template <class Signal>
  const T* samples(const Signal& signal, Index t, Index place) noexcept {
    return samples_at(signal, framing_.frame_start(t), place);
  }

 private:
  template <class Signal>
  const T* samples_at(const Signal& signal, Index start, Index place) noexcept {
    const Index end = start + framing_.n_fft;
    return start >= 0 && end <= signal.size() ? signal.view({start, end}, spare_frames_[place])
                                              : padded_frame(signal, start, spare_frames_[place]);
  }

  template <class Signal>
  const T* padded_frame(const Signal& signal, Index start, T* frame) const noexcept {
    const Index size = framing_.n_fft;
    const Index begin = std::clamp<Index>(-start, 0, size);
    const Index end = std::clamp(signal.size() - start, begin, size);
    if (end > begin) {
      const T* inside = signal.view({start + begin, start + end}, frame + begin);
      if (inside != frame + begin) std::copy_n(inside, end - begin, frame + begin);
    }
    for (const Range outside : {Range{0, begin}, Range{end, size}}) {
      if (framing_.padding <= Padding::zeros || signal.size() == 0) {
        std::fill_n(frame + outside.begin, outside.size(), T{0});
      } else {
        for (Index i = outside.begin; i < outside.end; ++i) {
          const auto [position, weight] = padding_at(framing_, start + i, signal.size());
          frame[i] = signal[position] * weight;
        }
      }
    }
    return frame;
  }

  const Framing<T>& framing_;
  Rows<T> spare_frames_;
};

}  // namespace phasefast
