// From a sweep's spectra to the outputs of an offline call.
#pragma once

#include "frames/offline.hpp"
#include "transform/sweep.hpp"

namespace phasefast {

/// Runs `sweep`, whose rule leaves the outputs in its spectra. With `sum_to_input`, waveforms then
/// share out what they lack of the problem's own.
template <class T>
void write_outputs(Job& job, const Problem<T>& problem, Sweep<T> sweep,
                   const std::function<FrameRule<T>()>& make_rule, bool sum_to_input);

}  // namespace phasefast
