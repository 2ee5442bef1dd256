// Making sources sum to their mixture.
#pragma once

#include "frames/sharing.hpp"
#include "separation/mixture_frame.hpp"

namespace phasefast {

/// How the mixing error is divided among the sources.
enum class Shares {
  equal,
  power,  ///< in proportion to the squared magnitudes, as by a Wiener filter
};

/// Sets the sources to `propose(j, k)`, which may read what it replaces, plus their shares of what
/// those proposals leave of the mixture.
template <class T, class Propose>
PF_INLINE void mix(const MixtureFrame<T>& frame, Shares shares, SpectrumSpan<T> sources,
                   const Propose& propose) noexcept {
  using V = Vec<T>;
  const Index bins = frame.bins(), stride = frame.stride();
  const Spectrum<T> mixture = frame.mixture();
  const T *magnitudes = frame.magnitudes(0), *total = frame.total();
  const auto run = [=](auto count) PF_LAMBDA {
    // Two sources, the usual case, wait for their shares in registers.
    constexpr bool is_pair = !std::is_same_v<decltype(count), Index>;
    const V equal_share(T{1} / T(count));
    for (Index k = 0; k < bins; k += lanes<V>) {
      Complex<V> error = load(mixture + k), pair[2] = {error, error};
      for_each_source(count, [&](Index j) PF_LAMBDA {
        const Complex<V> proposal = propose(j, k);
        is_pair ? void(pair[j] = proposal) : store(sources[j] + k, proposal);
        error = error - proposal;
      });
      const auto take = [&](Index j, V share) PF_LAMBDA {
        store(sources[j] + k, (is_pair ? pair[j] : load(sources[j] + k)) + error * share);
      };
      if (shares == Shares::equal) {
        for_each_source(count, [&](Index j) PF_LAMBDA { take(j, equal_share); });
      } else {
        const auto magnitude = [&](Index j) PF_LAMBDA { return load(magnitudes + j * stride + k); };
        for_each_power_share(count, load(total + k), magnitude, take);
      }
    }
  };
  frame.sources() == 2 ? run(constant<2>) : run(frame.sources());
}

/// Sets the given sources to `propose(j, k)`, which may read what it replaces, and the residual, if
/// there is one, to what they leave of the mixture.
template <class T, class Propose>
PF_INLINE void leave_rest(const MixtureFrame<T>& frame, SpectrumSpan<T> sources,
                          const Propose& propose) noexcept {
  using V = Vec<T>;
  const Index bins = frame.bins(), given = frame.given();
  const bool has_residual = frame.has_residual();
  const Spectrum<T> mixture = frame.mixture();
  for (Index k = 0; k < bins; k += lanes<V>) {
    Complex<V> rest = load(mixture + k);
    for (Index j = 0; j < given; ++j) {
      const Complex<V> proposal = propose(j, k);
      store(sources[j] + k, proposal);
      rest = rest - proposal;
    }
    if (has_residual) store(sources[given] + k, rest);
  }
}

/// As `mix`, but a residual is free: it takes the whole mixing error.
template <class T, class Propose>
PF_INLINE void mix_given(const MixtureFrame<T>& frame, Shares shares, SpectrumSpan<T> sources,
                         const Propose& propose) noexcept {
  frame.has_residual() ? leave_rest(frame, sources, propose) : mix(frame, shares, sources, propose);
}

/// A given source as its estimator left it: the estimate, or the magnitude with the mixture's
/// phase.
template <class T>
PF_INLINE Complex<Vec<T>> own_output(const MixtureFrame<T>& frame, Index j, Index k) noexcept {
  if (frame.has_estimates()) return load(frame.estimate(j) + k);
  return with_magnitude(load(frame.mixture() + k), load(frame.magnitudes(j) + k));
}

}  // namespace phasefast
