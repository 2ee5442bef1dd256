#include "stream/methods.hpp"
#include "stream/noise_tracker.hpp"

namespace phasefast {
namespace {

/// A separator of one source, which is given a hop at a time, and so has at most one call due.
template <class T>
class Denoiser final : public DenoiserStream<T> {
 public:
  Denoiser(const Framing<T>& framing, Index channels, const TrackerSettings<T>& settings)
      : hop_(framing.hop_length),
        channels_(channels),
        tracker_(channels, framing.bins, settings),
        separator_(SeparatorStream<T>::make(framing, channels, 1, false, Methods<T>::own_output(),
                                            {1, tracker_.delay()})),
        frame_(channels, 2 * framing.bins),
        magnitudes_(2 * channels, framing.bins),
        silence_(hop_) {}

  Index latency() const noexcept override { return separator_->latency(); }
  Index taken() const noexcept override { return separator_->taken(); }

  void reset() noexcept override {
    separator_->reset();
    tracker_.reset();
  }

  void process(Block<const T> block, Block<T> cleaned) noexcept override {
    for (Index i = 0; i < block.length; i += hop_) {
      const Index count = std::min(hop_, block.length - i);
      process_hop(block.part(i, count), cleaned.part(i, count));
    }
  }

  void flush(Block<T> cleaned) noexcept override {
    for (Index i = 0; i < cleaned.length; i += hop_) {
      const Index count = std::min(hop_, cleaned.length - i);
      process_hop({silence_.data(), count}, cleaned.part(i, count));
    }
    reset();
  }

 private:
  void process_hop(Block<const T> block, Block<T> cleaned) noexcept {
    const Index due = separator_->calls_from(block.length), stride = magnitudes_.stride();
    const FrameBlock<T> frame{frame_[0], true, due, 0, frame_.stride()};
    const FrameBlock<T> magnitudes{magnitudes_[0], false, due, 0, stride, channels_ * stride};
    if (due > 0) {
      separator_->frames_for(block, 0, frame);
      tracker_.process(frame, magnitudes);
    }
    separator_->process(block, magnitudes, cleaned);
  }

  Index hop_, channels_;
  NoiseTracker<T> tracker_;
  std::unique_ptr<SeparatorStream<T>> separator_;
  Rows<T> frame_, magnitudes_;
  Buffer<T> silence_;
};

}  // namespace

template <class T>
std::unique_ptr<DenoiserStream<T>> DenoiserStream<T>::make(const Framing<T>& framing,
                                                           Index channels,
                                                           const TrackerSettings<T>& settings) {
  return std::make_unique<Denoiser<T>>(framing, channels, settings);
}

template class DenoiserStream<float>;
template class DenoiserStream<double>;

}  // namespace phasefast
