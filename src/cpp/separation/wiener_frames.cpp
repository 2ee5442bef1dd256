#include "separation/wiener_frames.hpp"

#include "separation/mixing.hpp"
#include "separation/whole_signals.hpp"

namespace phasefast {

template <class T>
void wiener_filter(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
  using V = Vec<T>;
  if (frame.has_estimates()) {
    return mix(frame, Shares::power, sources,
               [&](Index j, Index k) PF_LAMBDA { return load(frame.estimate(j) + k); });
  }
  const Index count = frame.sources(), bins = frame.bins(), stride = frame.stride();
  const Spectrum<T> mixture = frame.mixture();
  const T *magnitudes = frame.magnitudes(0), *total = frame.total();
  for (Index k = 0; k < bins; k += lanes<V>) {
    const Complex<V> x = load(mixture + k);
    for_each_power_share(
        count, load(total + k),
        [&](Index j) PF_LAMBDA { return load(magnitudes + j * stride + k); },
        [&](Index j, V share) PF_LAMBDA { store(sources[j] + k, x * share); });
  }
}

template <class T>
FrameRule<T> wiener_rule(const Separation<T>& problem) {
  const auto frame = std::make_shared<MixtureFrame<T>>(make_frame(problem));
  return [&problem, frame](Index row, Index t, SpectrumSpan<T> spectra) {
    read_frame(problem, row, t, spectra[0], *frame);
    wiener_filter(*frame, spectra);
  };
}

template <class T>
AnisotropicFilter<T>::AnisotropicFilter(const Framing<T>& framing, Index sources,
                                        AnisotropicSettings settings)
    : sources_(sources),
      bins_(framing.bins),
      settings_(settings),
      model_(framing.n_fft, framing.hop_length),
      latest_(sources, bins_),
      locations_(sources, bins_),
      covariances_(sources) {}

template <class T>
void AnisotropicFilter<T>::locate(const MixtureFrame<T>& frame, Index j, bool is_onset) noexcept {
  const Index bins = bins_;
  const T* magnitudes = frame.magnitudes(j);
  const Spectrum<T> before = latest_[j], locations = locations_[j];
  const auto fill = [&](const auto& location) PF_LAMBDA {
    for (Index k = 0; k < bins; k += lanes<V>) store(locations + k, location(k));
  };
  if (frame.has_estimates()) {
    return fill([&](Index k) PF_LAMBDA {
      const V length = select(load(magnitudes + k) > V(0), V(1), V(0));
      return with_magnitude(load(frame.estimate(j) + k), length);
    });
  }
  if (is_onset) return fill([](Index) { return Complex<V>{T{0}, T{0}}; });
  const Spectrum<T> rotations = model_.rotations(magnitudes);
  const V least(std::numeric_limits<T>::min());
  fill([&](Index k) PF_LAMBDA {
    const Complex<V> z = load(before + k);
    const V magnitude = load(magnitudes + k);
    const V scale = normalizer(max(magnitude, max(abs(z.re), abs(z.im))));
    const Complex<V> prediction = z * scale * load(rotations + k);
    const V scaled = magnitude * scale;
    return prediction * ((scaled + scaled) / max(scaled * scaled + norm(prediction), least));
  });
}

template <class T>
void AnisotropicFilter<T>::apply(const MixtureFrame<T>& frame, RowOnsets<T> onsets, Index t,
                                 SpectrumSpan<T> outputs) noexcept {
  for (Index j = 0; j < sources_; ++j) locate(frame, j, onsets.is_marked(j, t));
  const PhasePrior<V> prior(settings_);
  const Index count = sources_, bins = bins_, stride = frame.stride();
  const SpectrumSpan<T> sources = latest_.from(0), locations = locations_.from(0);
  const Spectrum<T> mixture = frame.mixture();
  const T *magnitudes = frame.magnitudes(0), *total = frame.total();
  const bool has_estimates = frame.has_estimates();
  Anisotropic<V>* covariances = covariances_.data();
  for (Index k = 0; k < bins; k += lanes<V>) {
    const BinScale<V> bin(load(total + k));
    for (Index j = 0; j < count; ++j) {
      const V magnitude = load(magnitudes + j * stride + k);
      const Complex<V> location = load(locations[j] + k);
      covariances[j] = prior.covariance(bin.power(magnitude), location);
      store(sources[j] + k,
            has_estimates ? load(frame.estimate(j) + k) : prior.mean(magnitude, location));
    }
    condition(sources, covariances, count, k, load(mixture + k));
  }
  // A narrow covariance magnifies rounding, so the sum is made good once more.
  mix(frame, Shares::power, sources,
      [=](Index j, Index k) PF_LAMBDA { return load(sources[j] + k); });
  for (Index j = 0; j < count; ++j) copy(sources[j], bins, outputs[j]);
}

#define PF_INSTANTIATE(T)                                                        \
  template void wiener_filter(const MixtureFrame<T>&, SpectrumSpan<T>) noexcept; \
  template class AnisotropicFilter<T>;                                           \
  template FrameRule<T> wiener_rule(const Separation<T>&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
