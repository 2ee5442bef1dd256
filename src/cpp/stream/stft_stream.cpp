#include "runtime/subnormals.hpp"
#include "stream/input_frames.hpp"
#include "stream/streams.hpp"

namespace phasefast {
namespace {

template <class T>
class Stft final : public StftStream<T> {
 public:
  Stft(const Framing<T>& framing, Index channels)
      : framing_(framing), input_(framing, channels, 0) {}

  Index taken() const noexcept override { return input_.history.size(); }
  void reset() noexcept override { input_.history.reset(); }

  Index frames_from(Index samples) const noexcept override {
    return input_.complete(taken() + samples) - input_.complete(taken());
  }

  void process(Block<const T> block, FrameBlock<T> frames) noexcept override {
    const FlushSubnormals flush;
    input_.read(block, input_.complete(taken()), frames);
    input_.history.append(block);
  }

  Index frames_left() const noexcept override {
    return framing_.frame_count(taken()) - input_.complete(taken());
  }

  void flush(FrameBlock<T> frames) noexcept override {
    process({}, frames);
    reset();
  }

 private:
  const Framing<T>& framing_;
  InputFrames<T> input_;
};

}  // namespace

template <class T>
std::unique_ptr<StftStream<T>> StftStream<T>::make(const Framing<T>& framing, Index channels) {
  return std::make_unique<Stft<T>>(framing, channels);
}

template class StftStream<float>;
template class StftStream<double>;

}  // namespace phasefast
