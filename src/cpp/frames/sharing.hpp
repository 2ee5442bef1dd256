// Sharing an error among sources by their power.
#pragma once

#include "phase/phasor.hpp"

namespace phasefast {

/// A loop that is unrolled if `count` is a `constant`.
template <class Count, class Body>
PF_INLINE void for_each_source(Count count, const Body& body) noexcept {
  if constexpr (std::is_integral_v<Count>) {
    for (Index j = 0; j < count; ++j) body(j);
  } else {
    unroll<Count::value>(body);
  }
}

/// Calls `take(j, share)` with shares that sum to 1 and are in proportion to `weight(j)` squared,
/// or equal where all are zero. `bound` is at least the greatest weight and not far above it.
template <class Count, class V, class Weight, class Take>
PF_INLINE void for_each_power_share(Count count, V bound, const Weight& weight,
                                    const Take& take) noexcept {
  using T = Scalar<V>;
  const V scale = normalizer(bound), silent = select(bound == V(0), V(1), V(0));
  const auto power = [&](Index j) PF_LAMBDA {
    const V scaled = weight(j) * scale;
    return scaled * scaled + silent;
  };
  V sum(T{0});
  for_each_source(count, [&](Index j) PF_LAMBDA { sum += power(j); });
  const V reciprocal = T{1} / sum;
  for_each_source(count, [&](Index j) PF_LAMBDA { take(j, power(j) * reciprocal); });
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
