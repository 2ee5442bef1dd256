// Making sources sum to their mixture.
#pragma once

#include "separation/mixture_frame.hpp"

namespace phasefast {

/// How the mixing error is divided among the sources.
enum class Shares {
  equal,
  power,  ///< in proportion to the squared magnitudes, as by a Wiener filter
};

/// Calls `take(j, share)` with shares that sum to 1 and are in proportion to `weight(j)` squared,
/// or equal where all are zero. `bound` is at least the greatest weight and not far above it.
template <class V, class Weight, class Take>
PF_INLINE void for_each_power_share(Index count, V bound, const Weight& weight,
                                    const Take& take) noexcept {
  using T = Scalar<V>;
  const V scale = normalizer(bound), silent = select(bound == V(0), V(1), V(0));
  const auto power = [&](Index j) PF_LAMBDA {
    const V scaled = weight(j) * scale;
    return scaled * scaled + silent;
  };
  V sum(T{0});
  for (Index j = 0; j < count; ++j) sum += power(j);
  const V reciprocal = T{1} / sum;
  for (Index j = 0; j < count; ++j) take(j, power(j) * reciprocal);
}

/// Sets the sources to `propose(j, k)`, which may read what it replaces, plus their shares of what
/// those proposals leave of the mixture.
template <class T, class Propose>
PF_INLINE void mix(const MixtureFrame<T>& frame, Shares shares, SpectrumSpan<T> sources,
                   const Propose& propose) noexcept {
  using V = Vec<T>;
  const Index count = frame.sources(), bins = frame.bins();
  const Spectrum<T> mixture = frame.mixture();
  const V equal_share(T{1} / T(count));
  for (Index k = 0; k < bins; k += lanes<V>) {
    Complex<V> error = load(mixture + k);
    for (Index j = 0; j < count; ++j) {
      const Complex<V> proposal = propose(j, k);
      store(sources[j] + k, proposal);
      error = error - proposal;
    }
    const auto take = [&](Index j, V share) PF_LAMBDA {
      store(sources[j] + k, load(sources[j] + k) + error * share);
    };
    if (shares == Shares::equal) {
      for (Index j = 0; j < count; ++j) take(j, equal_share);
    } else {
      const auto magnitude = [&](Index j) PF_LAMBDA { return load(frame.magnitudes(j) + k); };
      for_each_power_share(count, load(frame.total() + k), magnitude, take);
    }
  }
}

/// The last step of a separator: gives the waveforms what they lack of the mixture, which is
/// rounding, damped edges, and samples that no window covers. `source(j)` points to `count`
/// samples. Shares follow the samples' own power, so that a silent source stays silent.
template <class T, class Source>
void mix_samples(const T* mixture, Index count, Index sources, const Source& source) noexcept {
  using V = Vec<T>;
  for_each_vector<T>(count, [&](Index i, Index n) PF_LAMBDA {
    const auto sample = [&](Index j) PF_LAMBDA { return load(source(j) + i, n); };
    V error = load(mixture + i, n), peak(T{0});
    for (Index j = 0; j < sources; ++j) {
      error -= sample(j);
      peak = max(peak, abs(sample(j)));
    }
    for_each_power_share(sources, peak, sample, [&](Index j, V share) PF_LAMBDA {
      store(source(j) + i, sample(j) + error * share, n);
    });
  });
}

}  // namespace phasefast
