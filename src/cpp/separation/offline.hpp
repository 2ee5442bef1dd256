// What the offline separators share: reading frames, writing sources, and driving a processor.
#pragma once

#include "separation/frame_processor.hpp"
#include "separation/separation.hpp"
#include "transform/sweep.hpp"

namespace phasefast {

template <class T>
MixtureFrame<T> make_frame(const Separation<T>& problem) {
  return {problem.sources(), problem.framing.bins, problem.residual};
}

/// Fills `frame`. `analysed` is the mixture's spectrum; it is not read if the mixture is an STFT.
template <class T>
void read_frame(const Separation<T>& problem, Index row, Index t, Spectrum<T> analysed,
                MixtureFrame<T>& frame) noexcept;

/// The mixture as waveforms. Those of an STFT are made in `storage`.
template <class T>
Signals<const T> mixture_waveforms(Job& job, const Separation<T>& problem, Buffer<T>& storage);

/// Runs `sweep`, whose rule leaves the sources in its spectra, into the problem's outputs. With
/// `sum_to_mixture`, waveforms then share out what they lack of it.
template <class T>
void write_sources(Job& job, const Separation<T>& problem, Sweep<T> sweep,
                   const std::function<FrameRule<T>()>& make_rule, bool sum_to_mixture = true);

/// Runs a frame-by-frame method, with a processor from `make_processor(row)` for each row.
template <class T>
void separate_frame_by_frame(
    Job& job, const Separation<T>& problem,
    const std::function<std::unique_ptr<FrameProcessor<T>>(Index row)>& make_processor,
    bool sum_to_mixture = true);

}  // namespace phasefast
