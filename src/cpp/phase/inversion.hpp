// The iterative ways from one magnitude spectrogram to its signal.
#pragma once

#include <optional>

#include "phase/divergence.hpp"
#include "phase/progress.hpp"
#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/filterbank.hpp"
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

/// `filterbank @ |stft| ** power` for each frame, such as a mel spectrogram.
template <class T>
struct Bands {
  const Filterbank<T>& filterbank;
  T power;
  Spectrograms<const T> values;
};

/// Fills `magnitudes` with smooth ones that have about these bands.
template <class T>
void spread_bands(Job& job, const Bands<T>& bands, Spectrograms<T> magnitudes);

/// As `descend`, but the problem's magnitudes are only the start, and each step moves the
/// estimate's own to fit the bands. So consistency chooses among the magnitudes that have them.
template <class T>
void fit_bands(Job& job, const Inversion<T>& problem, const Bands<T>& bands, Index n_iter,
               const Descent& descent, const Progress& progress);

}  // namespace phasefast
