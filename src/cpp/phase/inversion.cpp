#include "phase/inversion.hpp"

#include "phase/iterates.hpp"
#include "phase/mismatch.hpp"
#include "phase/proximal.hpp"

namespace phasefast {
namespace {

/// Synthesises the start, then analyses, applies `step(iteration, row, t, spectrum)` and
/// synthesises again, `n_iter` times.
template <class T, class Step>
void iterate_signal(Job& job, const Inversion<T>& problem, Index n_iter, T momentum,
                    const Progress& progress, const Step& step) {
  using V = Vec<T>;
  const Framing<T>& framing = problem.framing;
  const auto start = [&](Index row, Index t, SpectrumSpan<T> spectra) {
    const T* target = problem.magnitudes.frame(row, t);
    const T* phase = problem.phases ? problem.phases->frame(row, t) : nullptr;
    for_each_vector<T>(framing.bins, [&](Index k, Index n) PF_LAMBDA {
      const Complex<V> unit = phase ? phasor(load(phase + k, n)) : Complex<V>{T{1}, T{0}};
      store(spectra[0] + k, unit * load(target + k, n));
    });
  };
  const auto measure = [&](Index row, Index t, SpectrumSpan<T> spectra) {
    return mismatch(spectra[0], problem.magnitudes.frame(row, t), framing.n_fft);
  };

  const Signals<T> signals = problem.signals;
  Iterates<T> estimate(n_iter > 0 ? 1 : 0, signals.rows, signals.length, momentum);
  Sweep<T> sweep{.framing = framing, .rows = signals.rows, .frames = problem.magnitudes.frames};
  FrameRule<T> rule = start;
  for (Index i = 0; i < n_iter; ++i) {
    estimate.update(job, sweep, [&] { return rule; });
    if (progress) {
      sweep.inputs = estimate.latest();
      progress(i, spectral_convergence(job, sweep, [&] { return measure; }));
    }
    sweep.inputs = estimate.ahead();
    rule = [&step, i](Index row, Index t, SpectrumSpan<T> spectra) { step(i, row, t, spectra[0]); };
  }
  sweep.outputs = {signals};
  sweep.weak_coverage = weak_for_transforms;
  sweep.run(job, [&] { return rule; });
}

}  // namespace

template <class T>
void descend(Job& job, const Inversion<T>& problem, Index n_iter, const Descent& descent,
             const Progress& progress) {
  const Index bins = problem.framing.bins;
  const GradientStep<T> gradient(descent);
  const auto step = [&](Index, Index row, Index t, Spectrum<T> z) {
    const T* target = problem.magnitudes.frame_in_turn(row, t);
    gradient.in_frame(target, bins, [&](const auto& move) PF_LAMBDA {
      for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
        store(z + k, move(load(z + k), load(target + k, n)));
      });
    });
  };
  iterate_signal(job, problem, n_iter, T(descent.momentum), progress, step);
}

/// With Z the STFT of the estimate and L the multipliers, an iteration is
///
///     U = prox(Z + L),    estimate = istft(U - L),    L += stft(estimate) - U.
///
/// The inverse STFT of L is always zero, so U alone is synthesised. And L is the next Z less U - L,
/// so keeping that difference makes an iteration one sweep.
template <class T>
void admm(Job& job, const Inversion<T>& problem, Index n_iter, int beta, T rho,
          const Progress& progress) {
  using V = Vec<T>;
  const Index bins = problem.framing.bins, frames = problem.magnitudes.frames;
  // A sweep may show a frame twice, so it reads one copy and writes the other.
  const Index stride = padded<T>(bins), size = 2 * stride * frames * problem.signals.rows;
  auto kept = Buffer<T>::uninitialized(n_iter > 1 ? 2 * size : 0);
  // The copy that each frame was last written to. Of two threads that see it, the first writes.
  std::vector<std::atomic<char>> written(frames * problem.signals.rows);
  const auto step = [&](Index i, Index row, Index t, Spectrum<T> z) {
    const auto frame_of = [&](Index copy) {
      T* re = kept.data() + copy * size + 2 * stride * (row * frames + t);
      return Spectrum<T>{re, re + stride};
    };
    const Spectrum<T> before = i > 0 ? frame_of(i % 2) : z;
    const char next = (i + 1) % 2;
    const bool is_first =
        written[row * frames + t].exchange(next, std::memory_order_relaxed) != next;
    const Spectrum<T> after = is_first && i + 1 < n_iter ? frame_of(next) : z;
    const T* target = problem.magnitudes.frame_in_turn(row, t);
    const auto apply = [&](const auto& prox) PF_LAMBDA {
      for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
        const Complex<V> consistent = load(z + k), multiplier = consistent - load(before + k);
        const Complex<V> u = prox(consistent + multiplier, load(target + k, n));
        store(after + k, u - multiplier);
        store(z + k, u);
      });
    };
    const Proximal<T> prox{beta, rho};
    if (beta == 2)
      return apply([prox](Complex<V> h, V v) PF_LAMBDA { return prox.euclidean(h, v); });
    apply([prox, units = FrameUnits<T>(target, bins)](Complex<V> h, V v)
              PF_LAMBDA { return prox.other(h, v, units); });
  };
  iterate_signal(job, problem, n_iter, T{0}, progress, step);
}

#define PF_INSTANTIATE(T)                                                                   \
  template void descend(Job&, const Inversion<T>&, Index, const Descent&, const Progress&); \
  template void admm(Job&, const Inversion<T>&, Index, int, T, const Progress&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
