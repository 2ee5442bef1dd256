// The frames that the caller gives, as they are: the inverse STFT, and the user's own effect.
#include "frames/frame_processor.hpp"

namespace phasefast {
namespace {

template <class T>
class PassOn final : public FrameProcessor<T> {
 public:
  explicit PassOn(Index bins) : bins_(bins) {}

  void push(const Frame<T>& frame) noexcept override { given_ = frame.given_spectrum(0); }
  void pop(SpectrumSpan<T> outputs) noexcept override { copy(given_, bins_, outputs[0]); }

 private:
  Index bins_;
  const std::complex<T>* given_ = nullptr;
};

}  // namespace

template <class T>
Method<T> pass_on_method(const Framing<T>& framing, Index, const Settings&) {
  return {.framing = framing,
          .make = [&framing](Index) { return std::make_unique<PassOn<T>>(framing.bins); },
          .analyses = false,
          .given = Layout::spectra(1, framing.bins),
          .ends_in_silence = true};
}

PF_METHOD(pass_on)

}  // namespace phasefast
