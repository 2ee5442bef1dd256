// The gradient of a spectrogram. The spectra are computed again, so that none has to be kept.
#pragma once

#include "runtime/job.hpp"
#include "transform/spectrogram.hpp"

namespace phasefast {

/// From the gradient of `spectrogram`'s result, in any strides, to that of its signals. A bin that
/// is zero passes none. The features must take no logarithm.
template <class T>
void spectrogram_gradient(Job& job, const Framing<T>& framing, Features<T> features,
                          Signals<const T> signals, Spectrograms<const T> of_result,
                          Signals<T> of_signals);

}  // namespace phasefast
