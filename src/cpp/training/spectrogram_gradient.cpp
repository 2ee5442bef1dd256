#include "training/spectrogram_gradient.hpp"

#include "training/unit.hpp"
#include "transform/adjoint_sweep.hpp"
#include "transform/frame_reader.hpp"

namespace phasefast {
namespace {

/// The gradient of |X|^p in X is p |X|^(p - 2) X.
template <class T>
class SpectrogramGradientRule {
  using V = Vec<T>;

 public:
  SpectrogramGradientRule(const Framing<T>& framing, Features<T> features, Signals<const T> signals,
                          Spectrograms<const T> of_result)
      : bins_(framing.bins),
        features_(features),
        signals_(signals),
        analysis_(framing, batch_size(framing)),
        of_result_(of_result),
        of_bins_(1, bins_) {}

  void operator()(FrameBatch batch, SpectrumSpan<T> spectra,
                  typename FrameFft<T>::Scratch& scratch) noexcept {
    const T* given = of_result_(batch.row, batch.first, batch.count);
    const Index stride = of_result_.stride();
    prefetch(given, batch.count * stride, batch.count * std::min(stride, padded<T>(bins_)));
    analysis_(signals_[batch.row], batch.first, batch.count, spectra, scratch);
    for (Index i = 0; i < batch.count; ++i) {
      const T* weights = given + i * stride;
      if (features_.filterbank) {
        features_.filterbank->apply_transposed(weights, of_bins_[0]);
        weights = of_bins_[0];
      }
      weigh(spectra[i], weights);
    }
  }

 private:
  void weigh(Spectrum<T> spectrum, const T* weights) const noexcept {
    const T power = features_.power;
    const auto for_each_bin = [=, bins = bins_](const auto& gradient) PF_LAMBDA {
      for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
        store(spectrum + k, gradient(load(spectrum + k), power * load(weights + k, n)));
      });
    };
    if (power == 2)
      return for_each_bin([](Complex<V> z, V weight) PF_LAMBDA { return z * weight; });
    for_each_bin([=](Complex<V> z, V weight) PF_LAMBDA {
      const auto [unit, inverse_length] = unit_and_inverse(z);
      if (power != 1) weight *= exp((1 - power) * log(inverse_length));
      return unit * select(inverse_length == V(0), V(0), weight);
    });
  }

  Index bins_;
  Features<T> features_;
  Signals<const T> signals_;
  Analysis<T> analysis_;
  FrameReader<T> of_result_;
  Rows<T> of_bins_;
};

}  // namespace

template <class T>
void spectrogram_gradient(Job& job, const Framing<T>& framing, Features<T> features,
                          Signals<const T> signals, Spectrograms<const T> of_result,
                          Signals<T> of_signals) {
  const AdjointSweep<T> sweep{
      .framing = framing, .frames = of_result.frames, .output = of_signals, .transforms = 2};
  sweep.template run_with<SpectrogramGradientRule<T>>(job, features, signals, of_result);
}

#define PF_INSTANTIATE(T)                                                                    \
  template void spectrogram_gradient(Job&, const Framing<T>&, Features<T>, Signals<const T>, \
                                     Spectrograms<const T>, Signals<T>);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
