#include "runtime/subnormals.hpp"
#include "stream/channel_separator.hpp"

namespace phasefast {
namespace {

/// Inverts each channel's frames. With separators, that gives the mixture that sources must sum to.
template <class T>
class Synthesis final : public SynthesisStream<T> {
 public:
  Synthesis(const Framing<T>& framing, Index channels, std::vector<ChannelSeparator<T>> separators)
      : framing_(framing),
        separators_(std::move(separators)),
        delay_(separators_.empty() ? 0 : separators_[0].delay()),
        chunk_(stream_chunk),
        scratch_(framing.fft().make_scratch()) {
    inverses_.reserve(channels);
    for (Index c = 0; c < channels; ++c) {
      inverses_.emplace_back(framing, weak_for_transforms, delay_ * framing.hop_length);
    }
  }

  Index taken() const noexcept override { return frames_; }
  Index given() const noexcept override { return samples_after(frames_); }

  void reset() noexcept override {
    frames_ = 0;
    for (auto& inverse : inverses_) inverse.reset();
    for (auto& separator : separators_) separator.reset();
  }

  Index samples_from(Index frames) const noexcept override {
    return samples_after(frames_ + frames) - given();
  }

  void process(FrameBlock<const T> frames, FrameBlock<const T> sources,
               Block<T> samples) noexcept override {
    const FlushSubnormals flush;
    const Index origin = given();
    for (Index c = 0; c < std::ssize(inverses_); ++c) {
      for (Index t = 0, done = origin; t < frames.count; ++t) {
        copy(frames.spectrum(t, c), framing_.bins, inverses_[c].next());
        inverses_[c].add(scratch_);
        if (!separators_.empty()) {
          copy(inverses_[c].next(), framing_.bins, separators_[c].mixture());
          separators_[c].push(sources, t, c);
        }
        const Index end = samples_after(frames_ + t + 1);
        read(c, done, samples.part(done - origin, end - done));
        done = end;
      }
    }
    frames_ += frames.count;
  }

  void flush(Block<T> samples) noexcept override {
    const FlushSubnormals flush;
    const Index first = given(), length = first + samples.length;
    for (Index c = 0; c < std::ssize(inverses_); ++c) {
      inverses_[c].finish(length, scratch_);
      if (!separators_.empty()) separators_[c].finish(length);
      read(c, first, samples);
    }
    reset();
  }

 private:
  Index samples_after(Index frames) const noexcept {
    return final_samples(framing_, std::max<Index>(frames - delay_, 0));
  }

  void read(Index channel, Index first, Block<T> samples) noexcept {
    for (Index i = 0; i < samples.length; i += stream_chunk) {
      const Block<T> part = samples.part(i, std::min(stream_chunk, samples.length - i));
      inverses_[channel].read({first + i, first + i + part.length}, chunk_.data());
      if (separators_.empty()) {
        part.write(chunk_.data(), channel);
      } else {
        separators_[channel].read(first + i, chunk_.data(), part, channel);
      }
    }
  }

  const Framing<T>& framing_;
  std::vector<ChannelSeparator<T>> separators_;
  Index delay_, frames_ = 0;
  std::vector<OutputSignal<T>> inverses_;
  Buffer<T> chunk_;
  typename FrameFft<T>::Scratch scratch_;
};

}  // namespace

template <class T>
std::unique_ptr<SynthesisStream<T>> SynthesisStream<T>::inverse(const Framing<T>& framing,
                                                                Index channels) {
  return std::make_unique<Synthesis<T>>(framing, channels, std::vector<ChannelSeparator<T>>{});
}

template <class T>
std::unique_ptr<SynthesisStream<T>> SynthesisStream<T>::separating(const Framing<T>& framing,
                                                                   Index channels, Index sources,
                                                                   bool residual,
                                                                   const Method<T>& method) {
  auto separators = channel_separators(framing, channels, sources, residual, method, 0);
  return std::make_unique<Synthesis<T>>(framing, channels, std::move(separators));
}

template class SynthesisStream<float>;
template class SynthesisStream<double>;

}  // namespace phasefast
