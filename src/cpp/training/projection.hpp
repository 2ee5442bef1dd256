// One step of Griffin-Lim, from waveform to waveform, and its gradients. MISI is a few of them.
#pragma once

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// `result = istft(magnitudes * unit(stft(signals)))`, with the linear inverse.
template <class T>
struct Projection {
  const Framing<T>& framing;
  Signals<const T> signals;
  Spectrograms<const T> magnitudes;

  void run(Job& job, Signals<T> result) const;

  /// A phase passes a gradient that grows as the wanted magnitude over the one it had. Where that
  /// is over 1 / sqrt(epsilon), it passes none, since a few steps in a row would overflow.
  void gradients(Job& job, Signals<const T> of_result, Signals<T> of_signals,
                 Spectrograms<T> of_magnitudes) const;
};

}  // namespace phasefast
