// The Wiener filter that expects each source's phase to go on from the frame before.
#include "separation/separator.hpp"
#include "separation/wiener_frames.hpp"

namespace phasefast {
namespace {

template <class T>
class AnisotropicWiener final : public FrameProcessor<T> {
 public:
  AnisotropicWiener(const Framing<T>& framing, Sources sources, AnisotropicSettings settings)
      : frame_(sources, framing.bins), filter_(framing, sources.count, settings) {}

  void push(const Frame<T>& frame) noexcept override {
    frame_.read(frame);
    number_ = frame.number;
  }

  void pop(SpectrumSpan<T> sources) noexcept override {
    filter_.apply(frame_, this->onsets(), number_, sources);
  }

  void reset() noexcept override { filter_.reset(); }

 private:
  MixtureFrame<T> frame_;
  AnisotropicFilter<T> filter_;
  Index number_ = 0;
};

}  // namespace

template <class T>
Method<T> anisotropic_wiener_method(const Framing<T>& framing, Index, const Settings& settings) {
  const Index rows = MixtureFrame<T>::rows_per_source + AnisotropicFilter<T>::rows_per_source;
  return separator_method<AnisotropicWiener<T>>(framing, settings, rows,
                                                AnisotropicSettings::of(settings));
}

PF_METHOD(anisotropic_wiener)

}  // namespace phasefast
