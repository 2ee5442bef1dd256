#include "runtime/subnormals.hpp"
#include "stream/input_frames.hpp"
#include "stream/stream.hpp"
#include "transform/feature_analysis.hpp"

namespace phasefast {
namespace {

template <class T>
class StftStream : public Stream<T> {
 public:
  StftStream(const Framing<T>& framing, Layout output)
      : Stream<T>({.input = {output.rows}, .output = output}),
        framing_(framing),
        input_(framing, output.rows, 0) {}

  Index taken() const noexcept override { return input_.history.size(); }
  void reset() noexcept override { input_.history.reset(); }

  Index length_from(Index samples) const noexcept override {
    return input_.complete(taken() + samples) - input_.complete(taken());
  }

  void process(Block<const T> samples, Block<const T>, Block<T> frames) noexcept override {
    const FlushSubnormals flush;
    read(input_, samples, input_.complete(taken()), frames);
    input_.history.append(samples);
  }

  Index length_left() const noexcept override {
    return framing_.frame_count(taken()) - input_.complete(taken());
  }

  void flush(Block<const T>, Block<T> frames) noexcept override {
    process({}, {}, frames);
    reset();
  }

 private:
  virtual void read(InputFrames<T>& input, Block<const T> next, Index first,
                    Block<T> frames) noexcept {
    input.read(next, first, frames);
  }

  const Framing<T>& framing_;
  InputFrames<T> input_;
};

template <class T>
class SpectrogramStream final : public StftStream<T> {
 public:
  SpectrogramStream(const Framing<T>& framing, Features<T> features, Index channels)
      : StftStream<T>(framing, {channels, features.size(framing)}), analysis_(framing, features) {}

 private:
  void read(InputFrames<T>& input, Block<const T> next, Index first,
            Block<T> frames) noexcept override {
    for (Index c = 0; frames.length > 0 && c < this->shape.input.rows; ++c) {
      analysis_(input.history.signal(c, next), first, frames.length, frames.at(c), frames.stride);
    }
  }

  FeatureAnalysis<T> analysis_;
};

}  // namespace

template <class T>
std::unique_ptr<Stream<T>> stft_stream(const Framing<T>& framing, Index channels,
                                       const MemoryCheck& check) {
  check(sizeof(T) * InputFrames<T>::values_held(framing, channels, 0));
  return std::make_unique<StftStream<T>>(framing, Layout::spectra(channels, framing.bins));
}

template <class T>
std::unique_ptr<Stream<T>> spectrogram_stream(const Framing<T>& framing, Features<T> features,
                                              Index channels, const MemoryCheck& check) {
  check(sizeof(T) * InputFrames<T>::values_held(framing, channels, 0));
  return std::make_unique<SpectrogramStream<T>>(framing, features, channels);
}

template decltype(stft_stream<float>) stft_stream;
template decltype(stft_stream<double>) stft_stream;
template decltype(spectrogram_stream<float>) spectrogram_stream;
template decltype(spectrogram_stream<double>) spectrogram_stream;

}  // namespace phasefast
