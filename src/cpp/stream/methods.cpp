#include "stream/methods.hpp"

#include "separation/online_misi.hpp"
#include "separation/pu_iter_processor.hpp"
#include "separation/wiener_processors.hpp"

namespace phasefast {
namespace {

template <template <class> class Processor, class T, class Settings>
auto maker(Settings settings) {
  return [settings](const Framing<T>& framing, Index sources) {
    return std::make_unique<Processor<T>>(framing, sources, settings);
  };
}

/// A method that needs nothing but the frame at hand.
template <class T>
class Memoryless final : public FrameProcessor<T> {
 public:
  using Rule = void (*)(const MixtureFrame<T>&, SpectrumSpan<T>) noexcept;

  Memoryless(const Framing<T>& framing, Index sources, Rule rule)
      : rule_(rule), sources_(sources), bins_(framing.bins), latest_(sources, bins_) {}

  Index delay() const noexcept override { return 0; }
  void push(const MixtureFrame<T>& frame) noexcept override { rule_(frame, latest_.from(0)); }
  void pop(SpectrumSpan<T> sources) noexcept override {
    for (Index j = 0; j < sources_; ++j) copy(latest_[j], bins_, sources[j]);
  }
  void reset() noexcept override {}

 private:
  Rule rule_;
  Index sources_, bins_;
  Spectra<T> latest_;
};

template <class T>
void pass_on(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
  leave_rest(frame, sources, [&](Index j, Index k) PF_LAMBDA { return own_output(frame, j, k); });
}

}  // namespace

template <class T>
Method<T> Methods<T>::own_output() {
  return {.make = maker<Memoryless, T>(pass_on<T>), .sums_to_mixture = false};
}

template <class T>
Method<T> Methods<T>::online_misi(OnlineMisiSettings settings) {
  return {maker<OnlineMisi, T>(settings)};
}

template <class T>
Method<T> Methods<T>::wiener() {
  return {maker<Memoryless, T>(wiener_filter<T>)};
}

template <class T>
Method<T> Methods<T>::anisotropic_wiener(AnisotropicSettings settings) {
  return {maker<AnisotropicWiener, T>(settings)};
}

template <class T>
Method<T> Methods<T>::pu_iter(PuIterSettings settings) {
  return {.make = maker<PuIter, T>(settings), .sums_to_mixture = false};
}

template struct Methods<float>;
template struct Methods<double>;

}  // namespace phasefast
