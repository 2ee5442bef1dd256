// The inverse STFT of one signal whose frames arrive one at a time.
#pragma once

#include "transform/edge.hpp"
#include "transform/overlap_add.hpp"

namespace phasefast {

template <class T>
class OutputSignal {
  using Scratch = typename FrameFft<T>::Scratch;

 public:
  /// Samples can be read until `backlog` more, beyond a frame's length, are complete.
  OutputSignal(const Framing<T>& framing, double weak_coverage, Index backlog)
      : framing_(framing),
        kept_(samples_kept(framing, backlog)),
        sums_(framing, 1),
        head_(framing, Side::head, weak_coverage),
        tail_(framing, Side::tail, weak_coverage),
        gains_(framing.hop_length),
        samples_(2 * kept_) {}

  /// The samples twice over; three frames of sums and two for each edge; and the heap's overhead.
  static double values_held(const Framing<T>& framing, Index backlog) noexcept {
    return 2.0 * samples_kept(framing, backlog) + 7.0 * framing.n_fft + 2.0 * framing.hop_length +
           256;
  }

  void reset() noexcept {
    sums_.reset();
    frames_ = 0;
    held_ = {};
  }

  void add(Spectrum<T> frame, Scratch& scratch) noexcept {
    sums_.add(SpectrumSpan<T>{frame}, 1, scratch);
    if (frames_ == 0 && framing_.padding == Padding::none)
      head_.keep(SpectrumSpan<T>{frame}, scratch);
    ++frames_;
    complete_block(frames_ - 1);
    if (frames_ == framing_.overlap) damp(head_, Side::head, held_.end);
  }

  /// Completes the signal, which has `length` samples. `last` is the frame last added.
  void finish(Index length, Spectrum<T> last, Scratch& scratch) noexcept {
    if (frames_ == 0) return;
    for (Index b = frames_; b < framing_.block_count(frames_); ++b) complete_block(b);
    if (frames_ < framing_.overlap) damp(head_, Side::head, length);
    tail_.keep(SpectrumSpan<T>{last}, scratch);
    damp(tail_, Side::tail, length);
  }

  /// Zeros where no frame reaches.
  void read(Range range, T* to) const noexcept {
    const Index begin = std::clamp(held_.begin, range.begin, range.end);
    const Index end = std::clamp(held_.end, begin, range.end);
    std::fill(to, to + (begin - range.begin), T{0});
    if (end > begin)
      std::copy_n(&samples_[begin - held_.begin], end - begin, to + (begin - range.begin));
    std::fill(to + (end - range.begin), to + range.size(), T{0});
  }

 private:
  static Index samples_kept(const Framing<T>& framing, Index backlog) noexcept {
    return framing.n_fft + 2 * framing.overlap * framing.hop_length + backlog;
  }

  void complete_block(Index b) noexcept {
    const Range range = framing_.block_range(b, std::numeric_limits<Index>::max());
    if (b == 0) held_ = {range.begin, range.begin};
    if (range.end - held_.begin > samples_.size()) {
      const T* end = &samples_[held_.size()];
      std::copy(end - kept_, end, samples_.data());
      held_.begin = held_.end - kept_;
    }
    const Index start = framing_.block_start(b);
    if (range.size() > 0) {
      sums_.read(0, framing_.gains(b, frames_, gains_.data()),
                 {range.begin - start, range.end - start}, &samples_[held_.size()]);
    }
    sums_.advance(1);
    held_.end = range.end;
  }

  void damp(Edge<T>& edge, Side side, Index length) noexcept {
    if (!Edge<T>::is_weak(framing_, side, frames_, length)) return;
    const Index count = std::clamp(length, held_.begin, held_.end) - held_.begin;
    edge.damp(frames_, {samples_.data(), static_cast<std::size_t>(count)}, held_.begin);
  }

  const Framing<T>& framing_;
  Index kept_, frames_ = 0;
  OverlapAdd<T> sums_;
  Edge<T> head_, tail_;
  Buffer<T> gains_, samples_;
  Range held_{};  // the positions of what `samples_` holds
};

}  // namespace phasefast
