#include "phase/griffinlim.hpp"

#include "phase/iterates.hpp"
#include "phase/mismatch.hpp"

namespace phasefast {

template <class T>
void griffinlim(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                std::optional<Spectrograms<const T>> phases, Index n_iter, T momentum,
                const Progress& progress, Signals<T> signals) {
  using V = Vec<T>;
  const auto start = [&](Index row, Index t, SpectrumSpan<T> spectra) {
    const T* target = magnitudes.frame(row, t);
    for_each_vector<T>(framing.bins, [&](Index k, Index n) PF_LAMBDA {
      const Complex<V> unit =
          phases ? phasor(load(phases->frame(row, t) + k, n)) : Complex<V>{T{1}, T{0}};
      store(spectra[0] + k, unit * load(target + k, n));
    });
  };
  const auto project = [&](Index row, Index t, SpectrumSpan<T> spectra) {
    const T* target = magnitudes.frame(row, t);
    const Spectrum<T> z = spectra[0];
    for_each_vector<T>(framing.bins, [&](Index k, Index n) PF_LAMBDA {
      store(z + k, with_magnitude(load(z + k), load(target + k, n)));
    });
  };
  const auto measure = [&](Index row, Index t, SpectrumSpan<T> spectra) {
    return mismatch(spectra[0], magnitudes.frame(row, t), framing.n_fft);
  };

  Iterates<T> estimate(n_iter > 0 ? 1 : 0, signals.rows, signals.length, momentum);
  Sweep<T> sweep{.framing = framing, .rows = signals.rows, .frames = magnitudes.frames};
  FrameRule<T> rule = start;
  for (Index i = 0; i < n_iter; ++i) {
    estimate.update(job, sweep, [&] { return rule; });
    if (progress) {
      sweep.inputs = estimate.latest();
      progress(i, spectral_convergence(job, sweep, [&] { return measure; }));
    }
    sweep.inputs = estimate.ahead();
    rule = project;
  }
  sweep.outputs = {signals};
  sweep.weak_coverage = weak_for_transforms;
  sweep.run(job, [&] { return rule; });
}

#define PF_INSTANTIATE(T)                                                                   \
  template void griffinlim(Job&, const Framing<T>&, Spectrograms<const T>,                  \
                           std::optional<Spectrograms<const T>>, Index, T, const Progress&, \
                           Signals<T>);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
