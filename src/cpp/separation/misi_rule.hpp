// What MISI does to one frame. The offline and the online method share it.
#pragma once

#include "phase/mismatch.hpp"
#include "separation/appraisal.hpp"
#include "separation/mixing.hpp"

namespace phasefast {

/// The classic step gives each source its target magnitude V and shares the mixing error equally.
/// It trusts V fully, and falls behind a plain Wiener filter once V is a few dB off.
///
/// The default step measures how far the magnitudes A of the consistent estimates still are from V,
///
///     doubt = sqrt(sum (A - V)^2 / sum (A^2 + V^2))    over the frame's given sources and bins,
///
/// and aims for V^2 / (V + caution * doubt * total of V): that is V itself when the targets can be
/// met, and otherwise less for the weaker sources, as in a Wiener filter. It overshoots that aim,
/// to converge faster, and never lets a bin grow by more than the same factor.
///
/// A residual has no target. It takes the whole mixing error, and only the output is cautious.
///
/// Where the targets look like a mask's there is nothing to find, and the output goes back to the
/// estimator's own.
template <class T>
class MisiRule {
  using V = Vec<T>;

 public:
  MisiRule(Index sources, Index bins, bool classic, bool live = false)
      : classic_(classic),
        live_(live),
        reached_(sources, bins),
        own_(classic ? 0 : sources, bins),
        parts_(sources) {}

  /// How far each estimate is extrapolated past the one before. With the overshoot, iterations are
  /// stable while (overshoot - 1) (1 + 2 momentum) < 1.
  static constexpr T momentum(bool classic) noexcept { return classic ? T{0} : T(0.7); }

  /// Complex estimates that sum to the mixture already are best left as they are.
  static bool is_settled(const MixtureFrame<T>& frame) noexcept {
    if (!frame.has_estimates()) return false;
    if (frame.has_residual()) return true;
    const V scale = normalizer(V(frame.peak()));
    V missed(T{0}), energy(T{0});
    for (Index k = 0; k < frame.bins(); k += lanes<V>) {
      Complex<V> error = load(frame.mixture() + k);
      energy += norm(error * scale);
      for (Index j = 0; j < frame.sources(); ++j) error = error - load(frame.estimate(j) + k);
      missed += norm(error * scale);
    }
    return xsimd::reduce_add(missed) < settled * xsimd::reduce_add(energy);
  }

  Shares start_shares() const noexcept { return classic_ ? Shares::equal : Shares::power; }

  /// The first estimates: the estimator's own, or else the Wiener filter's.
  void start(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) const noexcept {
    const bool from_own = classic_ || frame.has_estimates() || frame.has_residual();
    mix_given(frame, start_shares(), sources, [&](Index j, Index k) PF_LAMBDA -> Complex<V> {
      return from_own ? own_output(frame, j, k) : Complex<V>{T{0}, T{0}};
    });
  }

  /// From the spectra of waveforms that sum to the mixture, to better ones that sum to its frame.
  void step(const MixtureFrame<T>& frame, const Verdict<T>& verdict,
            SpectrumSpan<T> sources) noexcept {
    if (classic_) return project(frame, sources);
    const Fit fit = measure(frame, sources);
    const auto gain = gain_to_aim(frame, frame.total(), fit, frame.has_residual() ? 0 : caution);
    mix_given(frame, Shares::equal, sources, [=](Index j, Index k) PF_LAMBDA {
      return load(sources[j] + k) * min(overshoot * gain(j, k) + (1 - overshoot), V(overshoot));
    });
    if (frame.has_residual()) draw_to_mixture(frame, verdict.boosts.data(), sources, fit.scale);
  }

  /// The step whose result is the output.
  void last_step(const MixtureFrame<T>& frame, const Verdict<T>& verdict,
                 SpectrumSpan<T> sources) noexcept {
    if (classic_) return project(frame, sources);
    const Fit fit = measure(frame, sources);
    const T pull =
        verdict.like_a_mask > 0 ? verdict.like_a_mask * miss_share(frame, sources, fit) : 0;
    const auto gain = gain_to_aim(frame, given_total(frame), fit, last_caution);
    const auto hedged = [=](Index j, Index k)
                            PF_LAMBDA { return load(sources[j] + k) * min(gain(j, k), V(T{1})); };
    const SpectrumSpan<T> own = own_.from(0);
    const auto pulled = [=](Complex<V> y, Index j, Index k) PF_LAMBDA {
      return pull > 0 ? y * V(1 - pull) + load(own[j] + k) * V(pull) : y;
    };
    if (frame.has_residual()) {
      const T hedge = T(ramp(fit.doubt, doubts[0], doubts[1]));
      return finish_beside_residual(frame, verdict.boosts.data(), hedge, sources, hedged, pulled);
    }
    mix(frame, Shares::power, sources,
        [=](Index j, Index k) PF_LAMBDA { return pulled(hedged(j, k), j, k); });
  }

 private:
  static constexpr T overshoot = T(1.3);
  /// How much a weak source gives way for each unit of doubt, in the iterations and in the output.
  static constexpr T caution = T(0.5), last_caution = T(1.5);
  /// Beside a residual, the output is hedged from the first doubt, and in full from the second.
  /// Exact magnitudes end near the first, and ones that are 3 dB off past the second.
  static constexpr double doubts[] = {0.005, 0.05};
  /// The weight of what a mask's magnitudes are still missed by, against how far the sources moved.
  static constexpr T miss_weight = 1000;
  /// The weight of the residual's power against the sources' in a bin.
  static constexpr T rest_weight = 30;
  /// The most that a lone live source is drawn to the mixture in a step. Without that, the phase of
  /// a long note drifts away, since each frame goes on from the errors of the last.
  static constexpr T anchor = T(0.1);
  /// Estimates sum to the mixture if they miss it by less than this share of its energy.
  static constexpr T settled = T(1e-10);
  static constexpr T least = std::numeric_limits<T>::min();

  /// How near the given sources are to their targets, with both multiplied by `scale`.
  struct Fit {
    T scale, missed, doubt;
  };

  static void project(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    const T* magnitudes = frame.magnitudes(0);
    const Index stride = frame.stride();
    mix_given(frame, Shares::equal, sources, [=](Index j, Index k) PF_LAMBDA {
      return with_magnitude(load(sources[j] + k), load(magnitudes + j * stride + k));
    });
  }

  /// Also leaves A, times the scale, in `reached_`.
  PF_INLINE Fit measure(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    const Fit fit = measure_under(frame.peak(), frame, sources);
    if (!std::isnan(fit.doubt)) [[likely]] {
      return fit;
    }
    T peak = 0;  // the estimates are far above the targets
    for (Index j = 0; j < frame.given(); ++j) {
      peak = std::max(peak, greatest_part(sources[j], frame.bins()));
    }
    return measure_under(peak, frame, sources);
  }

  /// The doubt is NaN if the squares come near to overflowing.
  Fit measure_under(T peak, const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
    const V scale = normalizer(V(peak));
    V error(T{0}), energy(T{0});
    for (Index j = 0, bins = frame.bins(); j < frame.given(); ++j) {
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
    const T missed = xsimd::reduce_add(error), all = xsimd::reduce_add(energy);
    if (!(all < T(0x1p80))) return {0, 0, std::numeric_limits<T>::quiet_NaN()};
    return {scale.get(0), missed, all > 0 ? std::sqrt(missed / all) : T{0}};
  }

  /// The sum of the given magnitudes. The residual's row of `reached_` is free to hold it.
  const T* given_total(const MixtureFrame<T>& frame) noexcept {
    if (!frame.has_residual()) return frame.total();
    for (Index k = 0; k < frame.bins(); k += lanes<V>) {
      V total(T{0});
      for (Index j = 0; j < frame.given(); ++j) total += load(frame.magnitudes(j) + k);
      store(reached_[frame.given()] + k, total);
    }
    return reached_[frame.given()];
  }

  /// A function of a source and a bin: the factor that takes it from A to its aim.
  PF_INLINE auto gain_to_aim(const MixtureFrame<T>& frame, const T* total, Fit fit,
                             T wariness) const noexcept {
    const V scale(fit.scale), hedge(wariness * fit.doubt);
    const T *magnitudes = frame.magnitudes(0), *reached = reached_[0];
    return [=, stride = frame.stride()](Index j, Index k) PF_LAMBDA {
      const V target = load(magnitudes + j * stride + k) * scale;
      const V hedged = target + hedge * (load(total + k) * scale);
      return target * target / max(hedged * load(reached + j * stride + k), V(least));
    };
  }

  /// Sources take back a share of what they leave where that is small beside them, since it is then
  /// more likely their phases' error than a residual: much where they overlap, and in a live signal
  /// a little anywhere.
  void draw_to_mixture(const MixtureFrame<T>& frame, const T* boosts, SpectrumSpan<T> sources,
                       V scale) noexcept {
    if (frame.given() == 1 && !live_) return;
    T* parts = parts_.data();
    for (Index j = 0; j < frame.given(); ++j) parts[j] = 1 / (T(frame.given()) * boosts[j]);
    const Index bins = frame.bins(), stride = frame.stride();
    const Spectrum<T> mixture = frame.mixture();
    const T* magnitudes = frame.magnitudes(0);
    const auto run = [=, live = live_](auto given) PF_LAMBDA {
      const auto left = [=](Index k) PF_LAMBDA {  // at the mixture's level
        Complex<V> rest = load(mixture + k);
        for_each_source(
            given, [&](Index j) PF_LAMBDA { rest = rest - load(sources[j] + k) * V(boosts[j]); });
        return rest;
      };
      V sum(T{0});
      for (Index k = 0; given > 1 && k < bins; k += lanes<V>) sum += norm(left(k) * scale);
      const V mean(rest_weight * xsimd::reduce_add(sum) / T(bins) + least);
      for (Index k = 0; k < bins; k += lanes<V>) {
        V total(T{0}), power(T{0}), cross_terms(T{0});
        for_each_source(given, [&](Index j) PF_LAMBDA {
          const V target = load(magnitudes + j * stride + k) * scale * boosts[j];
          power += target * target;
          cross_terms += (target + target) * total;
          total += target;
        });
        const Complex<V> error = left(k);
        V share(T{0});
        if (live) share = anchor * power / max(power + rest_weight * norm(error * scale), V(least));
        if (given > 1) share = max(share, cross_terms / (cross_terms + mean));
        Complex<V> rest = load(sources[given] + k);
        for_each_source(given, [&](Index j) PF_LAMBDA {
          const Complex<V> taken = error * (share * parts[j]);
          store(sources[j] + k, load(sources[j] + k) + taken);
          rest = rest - taken;
        });
        store(sources[given] + k, rest);
      }
    };
    frame.given() == 1 ? run(constant<1>) : run(frame.given());
  }

  /// Near 1, unless the sources have come much nearer to their targets than they have moved from
  /// the estimator's own output. That is left in `own_`, made to sum to the mixture if it must.
  T miss_share(const MixtureFrame<T>& frame, SpectrumSpan<T> sources, Fit fit) noexcept {
    const Index given = frame.given();
    V moved(T{0});
    for (Index k = 0, bins = frame.bins(); k < bins; k += lanes<V>) {
      Complex<V> error = load(frame.mixture() + k);
      for (Index j = 0; j < given; ++j) {
        const Complex<V> own = own_output(frame, j, k);
        store(own_[j] + k, own);
        error = error - own;
      }
      const V total = load(frame.total() + k);
      for (Index j = 0; j < given; ++j) {
        if (!frame.has_residual()) {
          const V share = load(frame.magnitudes(j) + k) / max(total, V(least));
          const V equal(T{1} / T(given));
          store(own_[j] + k, load(own_[j] + k) + error * select(total > V(0), share, equal));
        }
        moved += norm((load(sources[j] + k) - load(own_[j] + k)) * V(fit.scale));
      }
    }
    const T missed = miss_weight * fit.missed, both = missed + xsimd::reduce_add(moved);
    return both > 0 ? missed / both : 1;
  }

  /// Goes by `hedge` from the targets under the new phases, to the `hedged` sources with their
  /// Wiener shares of the mixing error. Those shares are taken at the mixture's level, against the
  /// least magnitude that the residual can have there.
  template <class Hedged, class Pulled>
  PF_INLINE static void finish_beside_residual(const MixtureFrame<T>& frame, const T* boosts,
                                               T hedge, SpectrumSpan<T> sources,
                                               const Hedged& hedged,
                                               const Pulled& pulled) noexcept {
    const Index given = frame.given();
    for (Index k = 0, bins = frame.bins(); k < bins; k += lanes<V>) {
      const auto raised = [&](Index j)
                              PF_LAMBDA { return load(frame.magnitudes(j) + k) * boosts[j]; };
      Complex<V> rest = load(frame.mixture() + k), error = rest;
      V total(T{0});
      for (Index j = 0; j < given; ++j) {
        total += raised(j);
        error = error - hedged(j, k) * V(boosts[j]);
      }
      const V unexplained = max(magnitude_of(rest) - total, V(T{0}));
      const auto weight = [&](Index j) PF_LAMBDA { return j < given ? raised(j) : unexplained; };
      for_each_power_share(given + 1, total + unexplained, weight, [&](Index j, V share) PF_LAMBDA {
        if (j == given) return store(sources[j] + k, rest);
        const Complex<V> found =
            with_magnitude(load(sources[j] + k), load(frame.magnitudes(j) + k));
        const Complex<V> safe = hedged(j, k) + error * (share * (1 / boosts[j]));
        const Complex<V> source = pulled(found * V(1 - hedge) + safe * V(hedge), j, k);
        store(sources[j] + k, source);
        rest = rest - source;
      });
    }
  }

  bool classic_, live_;
  Rows<T> reached_;
  Spectra<T> own_;
  Buffer<T> parts_;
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
  for (Index j = 0; j < frame.given(); ++j) {
    sum = sum + mismatch(sources[j], frame.magnitudes(j), n_fft);
  }
  return sum;
}

}  // namespace phasefast
