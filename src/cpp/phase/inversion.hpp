// The iterative ways from one magnitude spectrogram to its signal.
#pragma once

#include <optional>

#include "phase/divergence.hpp"
#include "phase/progress.hpp"
#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// The arrays of one call.
template <class T>
struct Inversion {
  const Framing<T>& framing;
  Spectrograms<const T> magnitudes;
  /// The start, in radians. Without it, the phase starts at zero.
  std::optional<Spectrograms<const T>> phases;
  Signals<T> signals;
};

/// On the Euclidean distance between magnitudes, this is fast Griffin-Lim (Griffin and Lim, 1984;
/// Perraudin, Balazs and Sondergaard, 2013).
template <class T>
void descend(Job& job, const Inversion<T>& problem, Index n_iter, const Descent& descent,
             const Progress& progress);

/// The alternating direction method of multipliers, with the penalty `rho`. `beta` is 2, 1 or 0, as
/// in `Proximal`.
template <class T>
void admm(Job& job, const Inversion<T>& problem, Index n_iter, int beta, T rho,
          const Progress& progress);

}  // namespace phasefast
