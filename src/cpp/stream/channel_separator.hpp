// One channel of a separating stream: from frames to the sources' samples.
#pragma once

#include <vector>

#include "separation/frame_processor.hpp"
#include "separation/mixing.hpp"
#include "stream/output_signal.hpp"
#include "stream/streams.hpp"

namespace phasefast {

/// Samples go out through a scratch of this many.
inline constexpr Index stream_chunk = 256;

template <class T>
class ChannelSeparator {
 public:
  /// `backlog` is as for `OutputSignal`, apart from the method's own delay.
  ChannelSeparator(const Framing<T>& framing, Index sources, bool residual, const Method<T>& method,
                   Index backlog)
      : given_(sources - residual),
        sums_to_mixture_(method.sums_to_mixture),
        processor_(method.make(framing, sources)),
        frame_(sources, framing.bins, residual),
        separated_(sources, framing.bins),
        chunks_(sources, stream_chunk),
        scratch_(framing.fft().make_scratch()) {
    outputs_.reserve(sources);
    for (Index j = 0; j < sources; ++j) {
      outputs_.emplace_back(framing, weak_for_sources, backlog + delay() * framing.hop_length);
    }
  }

  Index delay() const noexcept { return processor_->delay(); }

  void reset() noexcept {
    processor_->reset();
    waiting_ = 0;
    for (auto& output : outputs_) output.reset();
  }

  /// Where the mixture's next frame is to be put before `push` is called.
  Spectrum<T> mixture() noexcept { return frame_.mixture(); }

  /// Takes that frame, with frame `t` of a channel of `sources`.
  void push(FrameBlock<const T> sources, Index t, Index channel) noexcept {
    for (Index j = 0; j < given_; ++j) {
      if (sources.is_complex) {
        frame_.set_source(j, sources.spectrum(t, channel, j));
      } else {
        frame_.set_source(j, sources.values(t, channel, j));
      }
    }
    frame_.complete();
    processor_->push(frame_);
    if (++waiting_ > delay()) pop();
  }

  void finish(Index length) noexcept {
    while (waiting_ > 0) pop();
    for (auto& output : outputs_) output.finish(length, scratch_);
  }

  /// Writes up to a chunk of samples from `first`, given those of the mixture.
  void read(Index first, const T* mixture, Block<T> sources, Index channel) noexcept {
    const Index count = std::ssize(outputs_);
    for (Index j = 0; j < count; ++j) outputs_[j].read({first, first + sources.length}, chunks_[j]);
    if (sums_to_mixture_) {
      mix_samples(mixture, sources.length, count, [&](Index j) { return chunks_[j]; });
    }
    for (Index j = 0; j < count; ++j) sources.write(chunks_[j], channel, j);
  }

 private:
  void pop() noexcept {
    processor_->pop(separated_.from(0));
    --waiting_;
    for (Index j = 0; j < std::ssize(outputs_); ++j) {
      copy(separated_[j], frame_.bins(), outputs_[j].next());
      outputs_[j].add(scratch_);
    }
  }

  Index given_, waiting_ = 0;
  bool sums_to_mixture_;
  std::unique_ptr<FrameProcessor<T>> processor_;
  MixtureFrame<T> frame_;
  Spectra<T> separated_;
  Rows<T> chunks_;
  typename FrameFft<T>::Scratch scratch_;
  std::vector<OutputSignal<T>> outputs_;
};

template <class T>
std::vector<ChannelSeparator<T>> channel_separators(const Framing<T>& framing, Index channels,
                                                    Index sources, bool residual,
                                                    const Method<T>& method, Index backlog) {
  std::vector<ChannelSeparator<T>> separators;
  separators.reserve(channels);
  for (Index c = 0; c < channels; ++c) {
    separators.emplace_back(framing, sources, residual, method, backlog);
  }
  return separators;
}

}  // namespace phasefast
