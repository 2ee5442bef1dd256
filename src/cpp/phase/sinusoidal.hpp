// The sinusoidal model, run over whole spectrograms.
#pragma once

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Cycles per sample. `magnitudes` may have any strides.
template <class T>
void sinusoidal_frequencies(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                            Spectrograms<T> frequencies);

/// Radians, unwrapped from frame to frame. With `keep_given`, only the NaNs in `phases` are filled
/// in, and unwrapping goes on from the other values. `magnitudes` may have any strides.
template <class T>
void sinusoidal_phase(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                      Spectrograms<T> phases, bool keep_given);

}  // namespace phasefast
