// The one loop under every offline STFT method: analyse, apply a rule, overlap-add, a few frames at
// a time while they are in the cache.
#pragma once

#include <functional>
#include <vector>

#include "fft/complex.hpp"
#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Reads and rewrites the spectra of frame `t` of a row.
template <class T>
using FrameRule = std::function<void(Index row, Index t, SpectrumSpan<T> spectra)>;

template <class T>
struct Sweep {
  const Framing<T>& framing;
  Index rows, frames;

  /// The spectra that the rule sees. The first come from `inputs`, and the first go to `outputs`.
  Index spectra = 1;
  std::vector<Signals<const T>> inputs = {};
  std::vector<Signals<T>> outputs = {};

  /// If not zero, edges with less coverage than this are damped (see `Edge`). That is not linear,
  /// so it is for results and not for iterations.
  double weak_coverage = 0;

  /// The rule sees a row's frames in order, each once. Otherwise threads may share a row, and the
  /// frames at their borders are seen twice.
  bool in_order = false;

  /// If given, one for each output y. The output becomes y + momentum (y - previous), and y is
  /// left in `previous`.
  std::vector<Signals<T>> previous = {};
  T momentum = 0;

  /// Calls `make_rule` once on each thread. Every sample is summed by one thread in the order of
  /// its frames, so the result does not depend on the number of threads.
  void run(Job& job, const std::function<FrameRule<T>()>& make_rule) const;

  /// With no rule: the frames of the one output are these, which may have any strides. Returns
  /// false if a value is not finite, or large enough to overflow.
  bool invert(Job& job, Spectrograms<const std::complex<T>> spectrograms) const;
};

}  // namespace phasefast
