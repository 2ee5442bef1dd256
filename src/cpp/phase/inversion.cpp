#include "phase/inversion.hpp"

#include "phase/band_fit.hpp"
#include "phase/iterates.hpp"
#include "phase/mismatch.hpp"
#include "phase/proximal.hpp"
#include "runtime/row_parts.hpp"

namespace phasefast {
namespace {

/// Synthesises the start, then analyses, applies a rule and synthesises again, `n_iter` times. Each
/// thread has its rule from `make_step(iteration)`, and its loss from `make_measure()`.
template <class T, class MakeStep, class MakeMeasure>
void iterate_rule(Job& job, const Inversion<T>& problem, Index n_iter, T momentum,
                  const Progress& progress, const MakeStep& make_step,
                  const MakeMeasure& make_measure) {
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

  const Signals<T> signals = problem.signals;
  Iterates<T> estimate(n_iter > 0 ? 1 : 0, signals.rows, signals.length, momentum);
  Sweep<T> sweep{.framing = framing, .rows = signals.rows, .frames = problem.magnitudes.frames};
  std::function<FrameRule<T>()> make_rule = [&] { return start; };
  for (Index i = 0; i < n_iter; ++i) {
    estimate.update(job, sweep, make_rule);
    if (progress) {
      sweep.inputs = estimate.latest();
      progress(i, spectral_convergence(job, sweep, make_measure));
    }
    sweep.inputs = estimate.ahead();
    make_rule = [&make_step, i] { return make_step(i); };
  }
  sweep.outputs = {signals};
  sweep.weak_coverage = weak_for_transforms;
  sweep.run(job, make_rule);
}

/// The same towards the problem's own magnitudes, by `step(iteration, row, t, spectrum)`.
template <class T, class Step>
void iterate_signal(Job& job, const Inversion<T>& problem, Index n_iter, T momentum,
                    const Progress& progress, const Step& step) {
  const auto make_step = [&](Index i) {
    return [&, i](Index row, Index t, SpectrumSpan<T> spectra) { step(i, row, t, spectra[0]); };
  };
  const auto measure = [&](Index row, Index t, SpectrumSpan<T> spectra) {
    return mismatch(spectra[0], problem.magnitudes.frame(row, t), problem.framing.n_fft);
  };
  iterate_rule(job, problem, n_iter, momentum, progress, make_step, [&] { return measure; });
}

}  // namespace

template <class T>
void descend(Job& job, const Inversion<T>& problem, Index n_iter, const Descent& descent,
             const Progress& progress) {
  const Index bins = problem.framing.bins;
  const GradientStep<T> gradient(descent);
  const auto step = [&](Index, Index row, Index t, Spectrum<T> z) {
    gradient.apply(problem.magnitudes.frame_in_turn(row, t), bins, z);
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

template <class T>
void spread_bands(Job& job, const Bands<T>& bands, Spectrograms<T> magnitudes) {
  constexpr double transforms_per_frame = 4;  // about what its steps cost
  const RowParts parts{magnitudes.rows, magnitudes.frames, ceil_div(1 << 15, magnitudes.bins)};
  const double values = double(magnitudes.rows) * double(magnitudes.frames * magnitudes.bins);
  job.run(job.threads_for(2 * transforms_per_frame * values), parts.count(), [&](Tasks& tasks) {
    BandFit<T> fit(bands.filterbank, bands.power);
    while (const auto task = tasks.next()) {
      const auto [row, begin, end] = parts[*task];
      for (Index t = begin; t < end; ++t) {
        fit.spread(bands.values.frame(row, t), magnitudes.frame(row, t));
      }
    }
  });
}

template <class T>
void fit_bands(Job& job, const Inversion<T>& problem, const Bands<T>& bands, Index n_iter,
               const Descent& descent, const Progress& progress) {
  // Shared, because a `FrameRule` must be one that can be copied.
  const auto make_fit = [&] { return std::make_shared<BandFit<T>>(bands.filterbank, bands.power); };
  const auto make_step = [&](Index) {
    return [&, fit = make_fit()](Index row, Index t, SpectrumSpan<T> spectra) {
      fit->step(bands.values.frame_in_turn(row, t), spectra[0], T(descent.step));
    };
  };
  const auto make_measure = [&] {
    return [&, fit = make_fit()](Index row, Index t, SpectrumSpan<T> spectra) {
      return fit->mismatch(bands.values.frame(row, t), spectra[0]);
    };
  };
  iterate_rule(job, problem, n_iter, T(descent.momentum), progress, make_step, make_measure);
}

#define PF_INSTANTIATE(T)                                                                   \
  template decltype(spread_bands<T>) spread_bands;                                          \
  template decltype(fit_bands<T>) fit_bands;                                                \
  template void descend(Job&, const Inversion<T>&, Index, const Descent&, const Progress&); \
  template void admm(Job&, const Inversion<T>&, Index, int, T, const Progress&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
