// What MISI does to one frame. The offline and the online method share it.
#pragma once

#include "phase/mismatch.hpp"
#include "separation/mixing.hpp"

namespace phasefast {

/// The classic step gives each source its target magnitude V and shares the mixing error equally.
/// It trusts V fully, and falls behind a plain Wiener filter once V is a few dB off.
///
/// The default step measures how far the magnitudes A of the consistent estimates still are from V,
///
///     doubt = sqrt(sum (A - V)^2 / sum (A^2 + V^2))    over the frame's sources and bins,
///
/// and aims for V^2 / (V + caution * doubt * total of V): that is V itself when the targets can be
/// met, and otherwise less for the weaker sources, as in a Wiener filter. It overshoots that aim,
/// to converge faster, and never lets a bin grow by more than the same factor.
template <class T>
class MisiRule {
  using V = Vec<T>;

 public:
  MisiRule(Index sources, Index bins, bool classic) : classic_(classic), reached_(sources, bins) {}

  /// How far each estimate is extrapolated past the one before. With the overshoot, iterations are
  /// stable while (overshoot - 1) (1 + 2 momentum) < 1.
  static constexpr T momentum(bool classic) noexcept { return classic ? T{0} : T(0.7); }

  Shares start_shares() const noexcept { return classic_ ? Shares::equal : Shares::power; }

  /// The first estimates: the caller's, or else ones with the mixture's phase.
  void start(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) const noexcept {
    mix(frame, start_shares(), sources, [&](Index j, Index k) PF_LAMBDA -> Complex<V> {
      if (frame.has_estimates()) return load(frame.estimate(j) + k);
      if (!classic_) return {T{0}, T{0}};  // all is left to the shares: the Wiener filter
      return with_magnitude(load(frame.mixture() + k), load(frame.magnitudes(j) + k));
    });
  }

  /// From the spectra of waveforms that sum to the mixture, to better ones that sum to its frame.
  void step(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    classic_ ? project(frame, sources) : approach(frame, sources, {1.3, 0.5, Shares::equal});
  }

  /// The step whose result is the output.
  void last_step(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    classic_ ? project(frame, sources) : approach(frame, sources, {1.0, 1.5, Shares::power});
  }

 private:
  struct Settings {
    double overshoot, caution;
    Shares shares;
  };

  static void project(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    const T* magnitudes = frame.magnitudes(0);
    const Index stride = frame.stride();
    mix(frame, Shares::equal, sources, [=](Index j, Index k) PF_LAMBDA {
      return with_magnitude(load(sources[j] + k), load(magnitudes + j * stride + k));
    });
  }

  PF_INLINE void approach(const MixtureFrame<T>& frame, SpectrumSpan<T> sources,
                          Settings settings) noexcept {
    V scale = normalizer(V(frame.peak()));
    T doubt = measure_doubt(frame, sources, scale);
    if (std::isnan(doubt))
        [[unlikely]] {  // the estimates are so far above the targets as to overflow
      scale = normalizer(V(peak(frame, sources)));
      doubt = measure_doubt(frame, sources, scale);
    }
    const V hedge(T(settings.caution) * doubt);
    const V overshoot(T(settings.overshoot)), least(std::numeric_limits<T>::min());
    const T *magnitudes = frame.magnitudes(0), *total = frame.total(), *reached = reached_[0];
    const Index stride = reached_.stride();
    mix(frame, settings.shares, sources, [=](Index j, Index k) PF_LAMBDA {
      const V target = load(magnitudes + j * stride + k) * scale;
      const V hedged = target + hedge * (load(total + k) * scale);
      const V gain = target * target / max(hedged * load(reached + j * stride + k), least);
      return load(sources[j] + k) * min(overshoot * gain + (T{1} - overshoot), overshoot);
    });
  }

  static T peak(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    V peak(T{0});
    for (Index j = 0; j < frame.sources(); ++j) {
      for (Index k = 0; k < frame.bins(); k += lanes<V>) {
        const Complex<V> z = load(sources[j] + k);
        peak = max(peak, max(abs(z.re), abs(z.im)));
      }
    }
    return xsimd::reduce_max(peak);
  }

  /// Also leaves A, times `scale`, in `reached_`. NaN if a square overflows.
  T measure_doubt(const MixtureFrame<T>& frame, SpectrumSpan<T> sources, V scale) noexcept {
    V error(T{0}), energy(T{0});
    for (Index j = 0, bins = frame.bins(); j < frame.sources(); ++j) {
      const T* magnitudes = frame.magnitudes(j);
      T* reached = reached_[j];
      for (Index k = 0; k < bins; k += lanes<V>) {
        const V power = norm(load(sources[j] + k) * scale), target = load(magnitudes + k) * scale;
        const V magnitude = sqrt(power);
        store(reached + k, magnitude);
        error += (magnitude - target) * (magnitude - target);
        energy += fma(target, target, power);
      }
    }
    const T all = xsimd::reduce_add(energy);
    if (!std::isfinite(all)) return std::numeric_limits<T>::quiet_NaN();
    return all > 0 ? std::sqrt(xsimd::reduce_add(error) / all) : T{0};
  }

  bool classic_;
  Rows<T> reached_;
};

/// The waveforms sum to the mixture's and the STFT is linear, so the last source needs no
/// transforms of its own: its spectrum is `whole`, that of the sum, less the others. `whole` may be
/// that source.
template <class T>
void infer_last_source(const MixtureFrame<T>& frame, Spectrum<T> whole,
                       SpectrumSpan<T> sources) noexcept {
  const Index last = frame.sources() - 1, bins = frame.bins();
  for (Index j = 0; j < last; ++j, whole = sources[last]) {
    const Spectrum<T> other = sources[j], rest = sources[last];
    for (Index k = 0; k < bins; k += lanes<Vec<T>>)
      store(rest + k, load(whole + k) - load(other + k));
  }
}

template <class T>
Mismatch mismatch(const MixtureFrame<T>& frame, SpectrumSpan<T> sources, Index n_fft) noexcept {
  Mismatch sum;
  for (Index j = 0; j < frame.sources(); ++j) {
    sum = sum + mismatch(sources[j], frame.magnitudes(j), n_fft);
  }
  return sum;
}

}  // namespace phasefast
