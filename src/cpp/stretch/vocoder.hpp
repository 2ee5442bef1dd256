// The plain phase vocoder, on a whole spectrogram.
#pragma once

#include "runtime/job.hpp"
#include "runtime/views.hpp"

namespace phasefast {

/// Frame `t` of `out` has the magnitudes at frame `times[t]` of `spectra`, which lies from 0 up to
/// their count. Each bin's phase then advances as it does between the frames around that time.
template <class T>
void phase_vocoder(Job& job, Spectrograms<const std::complex<T>> spectra,
                   std::span<const double> times, Spectrograms<std::complex<T>> out);

}  // namespace phasefast
