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
    classic_ ? project(frame, sources) : approach<Stage::iteration>(frame, sources);
  }

  /// The step whose result is the output.
  void last_step(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    classic_ ? project(frame, sources) : approach<Stage::output>(frame, sources);
  }

 private:
  enum class Stage { iteration, output };

  static void project(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    const T* magnitudes = frame.magnitudes(0);
    const Index stride = frame.stride();
    mix(frame, Shares::equal, sources, [=](Index j, Index k) PF_LAMBDA {
      return with_magnitude(load(sources[j] + k), load(magnitudes + j * stride + k));
    });
  }

  template <Stage stage>
  PF_INLINE void approach(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    constexpr bool is_output = stage == Stage::output;
    constexpr T overshoot = is_output ? 1 : T(1.3), caution = is_output ? T(1.5) : T(0.5);
    V scale = normalizer(V(frame.peak()));
    T doubt = measure_doubt(frame, sources, scale);
    if (std::isnan(doubt)) [[unlikely]] {  // the estimates are far above the targets
      scale = normalizer(V(peak(frame, sources)));
      doubt = measure_doubt(frame, sources, scale);
    }
    const V hedge(caution * doubt);
    const V kept(is_output ? 1 - pull_to_wiener(frame, sources, scale) : 1);
    const V least(std::numeric_limits<T>::min());
    const T *magnitudes = frame.magnitudes(0), *total = frame.total(), *reached = reached_[0];
    const Index stride = reached_.stride();
    mix(frame, is_output ? Shares::power : Shares::equal, sources, [=](Index j, Index k) PF_LAMBDA {
      const V target = load(magnitudes + j * stride + k) * scale;
      const V hedged = target + hedge * (load(total + k) * scale);
      const V gain = target * target / max(hedged * load(reached + j * stride + k), least);
      const V factor = min(overshoot * gain + (1 - overshoot), V(overshoot));
      return load(sources[j] + k) * (is_output ? kept * factor : factor);
    });
  }

  /// How far the output goes back to the Wiener filter. Magnitudes that sum to the mixture's, as a
  /// mask's do, say nothing about the phases. So the pull is strong if the targets look like a
  /// mask's, unless the estimates have come much nearer to them than they have moved from that
  /// filter.
  T pull_to_wiener(const MixtureFrame<T>& frame, SpectrumSpan<T> sources, V scale) const noexcept {
    V cancelled(T{0}), cancellable(T{0}), missed(T{0}), moved(T{0});
    for (Index k = 0; k < frame.bins(); k += lanes<V>) {
      const auto magnitude = [&](Index j) PF_LAMBDA { return load(frame.magnitudes(j) + k); };
      const Complex<V> mixture = load(frame.mixture() + k) * scale;
      const V total = load(frame.total() + k), in_phase = (total * scale) * (total * scale);
      V cross_terms = in_phase;
      for_each_power_share(frame.sources(), total, magnitude, [&](Index j, V share) PF_LAMBDA {
        const V target = magnitude(j) * scale, miss = load(reached_[j] + k) - target;
        cross_terms -= target * target;
        missed += miss * miss;
        moved += norm(load(sources[j] + k) * scale - mixture * share);
      });
      cancelled += abs(in_phase - norm(mixture));
      cancellable += cross_terms;
    }
    const auto ratio = [](V a, V b) {
      const T divisor = xsimd::reduce_add(b);
      return divisor > 0 ? xsimd::reduce_add(a) / divisor : T{0};
    };
    // Sources with independent phases cancel about as much as their cross terms; a mask's, not at
    // all.
    const T like_a_mask = std::clamp(3 * (1 - ratio(cancelled, cancellable)), T{0}, T{1});
    return like_a_mask * ratio(T{30} * missed, T{30} * missed + moved);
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

  /// Also leaves A, times `scale`, in `reached_`. NaN if the squares come near to overflowing.
  T measure_doubt(const MixtureFrame<T>& frame, SpectrumSpan<T> sources, V scale) noexcept {
    V error(T{0}), energy(T{0});
    for (Index j = 0, bins = frame.bins(); j < frame.sources(); ++j) {
      const T* magnitudes = frame.magnitudes(j);
      T* reached = reached_[j];
      for (Index k = 0; k < bins; k += lanes<V>) {
        const V power = norm(load(sources[j] + k) * scale), target = load(magnitudes + k) * scale;
        const V magnitude = fast_sqrt(power);
        store(reached + k, magnitude);
        error += (magnitude - target) * (magnitude - target);
        energy += fma(target, target, power);
      }
    }
    const T all = xsimd::reduce_add(energy);
    if (!(all < T(0x1p80))) return std::numeric_limits<T>::quiet_NaN();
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
