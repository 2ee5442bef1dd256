#include "runtime/subnormals.hpp"
#include "stream/input_frames.hpp"
#include "stream/stream.hpp"

namespace phasefast {
namespace {

template <class T>
class StftStream final : public Stream<T> {
 public:
  StftStream(const Framing<T>& framing, Index channels)
      : Stream<T>({.input = {channels}, .output = Layout::spectra(channels, framing.bins)}),
        framing_(framing),
        input_(framing, channels, 0) {}

  Index taken() const noexcept override { return input_.history.size(); }
  void reset() noexcept override { input_.history.reset(); }

  Index length_from(Index samples) const noexcept override {
    return input_.complete(taken() + samples) - input_.complete(taken());
  }

  void process(Block<const T> samples, Block<const T>, Block<T> frames) noexcept override {
    const FlushSubnormals flush;
    input_.read(samples, input_.complete(taken()), frames);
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
  const Framing<T>& framing_;
  InputFrames<T> input_;
};

}  // namespace

template <class T>
std::unique_ptr<Stream<T>> stft_stream(const Framing<T>& framing, Index channels,
                                       const MemoryCheck& check) {
  check(sizeof(T) * InputFrames<T>::values_held(framing, channels, 0));
  return std::make_unique<StftStream<T>>(framing, channels);
}

template decltype(stft_stream<float>) stft_stream;
template decltype(stft_stream<double>) stft_stream;

}  // namespace phasefast
