#include "runtime/subnormals.hpp"
#include "stream/channel_separator.hpp"
#include "stream/input_frames.hpp"

namespace phasefast {
namespace {

/// A frame is analysed twice: for the estimator, and again from the history once its estimate has
/// come. That costs one FFT, and spares a queue of spectra that a failed call would have to undo.
template <class T>
class Separator final : public SeparatorStream<T> {
 public:
  Separator(const Framing<T>& framing, std::vector<ChannelSeparator<T>> channels, Index sources,
            Schedule schedule)
      : framing_(framing),
        schedule_(schedule),
        channels_(std::move(channels)),
        sources_(sources),
        latency_(framing.win_length + lag(framing, schedule) +
                 channels_[0].delay() * framing.hop_length),
        input_(framing, std::ssize(channels_), latency_ + stream_chunk),
        chunk_(stream_chunk),
        silence_(stream_chunk) {}

  /// The samples by which the schedule delays a frame, at most.
  static Index lag(const Framing<T>& framing, Schedule schedule) noexcept {
    return (schedule.estimator_delay + schedule.frames_per_call - 1) * framing.hop_length;
  }

  Index latency() const noexcept override { return latency_; }
  Index taken() const noexcept override { return input_.history.size(); }

  void reset() noexcept override {
    input_.history.reset();
    for (auto& channel : channels_) channel.reset();
  }

  Index calls_from(Index samples) const noexcept override {
    return calls_after(taken() + samples) - calls_after(taken());
  }

  Index calls_left() const noexcept override {
    if (taken() == 0) return 0;
    const Index frames = framing_.frame_count(taken()) + schedule_.estimator_delay;
    return ceil_div(frames, schedule_.frames_per_call) - calls_after(taken());
  }

  void frames_for(Block<const T> block, Index call, FrameBlock<T> frames) noexcept override {
    const FlushSubnormals flush;
    input_.read(block, (calls_after(taken()) + call) * schedule_.frames_per_call, frames);
  }

  void process(Block<const T> block, FrameBlock<const T> estimates,
               Block<T> sources) noexcept override {
    const FlushSubnormals flush;
    const Index origin = estimated();
    for (Index i = 0; i < block.length; i += stream_chunk) {
      const Index count = std::min(stream_chunk, block.length - i);
      const Index first_frame = estimated(), first_sample = taken() - latency_;
      input_.history.append(block.part(i, count));
      separate({first_frame, estimated()}, estimates, origin);
      write(first_sample, sources.part(i, count));
    }
  }

  void flush(FrameBlock<const T> estimates, Block<T> sources) noexcept override {
    const FlushSubnormals flush;
    if (taken() > 0) separate({estimated(), framing_.frame_count(taken())}, estimates, estimated());
    for (auto& channel : channels_) channel.finish(taken());
    write(taken() - latency_, sources);
    reset();
  }

 private:
  Index calls_after(Index samples) const noexcept {
    return input_.complete(samples) / schedule_.frames_per_call;
  }

  /// The frame that the next estimate is about. The first few are about frames before the signal.
  Index estimated() const noexcept {
    return calls_after(taken()) * schedule_.frames_per_call - schedule_.estimator_delay;
  }

  /// `estimates` starts with that of frame `origin`.
  void separate(Range frames, FrameBlock<const T> estimates, Index origin) noexcept {
    for (Index c = 0; c < std::ssize(channels_); ++c) {
      for (Index t = std::max<Index>(frames.begin, 0); t < frames.end; ++t) {
        input_.read(c, t, channels_[c].mixture());
        channels_[c].push(estimates, t - origin, c);
      }
    }
  }

  /// The samples from position `first`, which is negative until the latency has passed.
  void write(Index first, Block<T> sources) noexcept {
    for (Index i = 0, count; i < sources.length; i += count) {
      const Index position = first + i;
      count = std::min({stream_chunk, sources.length - i, position < 0 ? -position : stream_chunk});
      const Block<T> part = sources.part(i, count);
      for (Index c = 0; c < std::ssize(channels_); ++c) {
        if (position < 0) {
          for (Index j = 0; j < sources_; ++j) part.write(silence_.data(), c, j);
        } else {
          const T* mixture =
              input_.history.signal(c).view({position, position + count}, chunk_.data());
          channels_[c].read(position, mixture, part, c);
        }
      }
    }
  }

  const Framing<T>& framing_;
  Schedule schedule_;
  std::vector<ChannelSeparator<T>> channels_;
  Index sources_, latency_;
  InputFrames<T> input_;
  Buffer<T> chunk_, silence_;
};

}  // namespace

template <class T>
std::unique_ptr<SeparatorStream<T>> SeparatorStream<T>::make(const Framing<T>& framing,
                                                             Index channels, Index sources,
                                                             bool residual, const Method<T>& method,
                                                             Schedule schedule) {
  const Index backlog = Separator<T>::lag(framing, schedule) + stream_chunk;
  auto separators = channel_separators(framing, channels, sources, residual, method, backlog);
  return std::make_unique<Separator<T>>(framing, std::move(separators), sources, schedule);
}

template class SeparatorStream<float>;
template class SeparatorStream<double>;

}  // namespace phasefast
