// The likeliest values of missing samples, given a model of the signal's spectrogram.
#pragma once

#include <cstdint>

#include "runtime/job.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// One iteration of `declick`. It minimises the sum of `|S|^2 / v` over the samples at the rising
/// positions `missing`, where `S` runs over a long and a short STFT and `v` is the smoothed `|S|^2`
/// of `signal` as it is. The new values go to `restored`.
template <class T>
void refine_gaps(Job& job, const Framing<double>& long_frames, const Framing<double>& short_frames,
                 std::span<const T> signal, std::span<const std::int64_t> missing,
                 std::span<T> restored);

}  // namespace phasefast
