// What the offline separators share: reading frames and writing sources.
#pragma once

#include "frames/outputs.hpp"
#include "separation/mixture_frame.hpp"
#include "separation/separation.hpp"
#include "transform/analysis.hpp"

namespace phasefast {

template <class T>
MixtureFrame<T> make_frame(const Separation<T>& problem) {
  return {{problem.sources(), problem.residual()}, problem.framing.bins};
}

/// Fills `frame`. `analysed` is the mixture's spectrum; it is not read if the mixture is an STFT.
/// The given sources are multiplied by their `gains`, if there are any.
template <class T>
void read_frame(const Separation<T>& problem, Index row, Index t, Spectrum<T> analysed,
                MixtureFrame<T>& frame, const T* gains = nullptr) noexcept;

/// Reads frames outside a sweep. They are analysed a `batch` at a time, so a run of frames must be
/// read in order and start at a multiple of that.
template <class T>
class MixtureReader {
 public:
  MixtureReader(const Separation<T>& problem, Index batch)
      : problem_(problem),
        frame_(make_frame(problem)),
        batch_(batch),
        analysis_(problem.framing, batch),
        analysed_(batch, problem.framing.bins),
        scratch_(problem.framing.fft().make_scratch()) {}

  const MixtureFrame<T>& operator()(Index row, Index t) noexcept {
    if (problem_.waveform && t % batch_ == 0) {
      const Index count = std::min(batch_, problem_.frames - t);
      analysis_((*problem_.waveform)[row], t, count, analysed_.from(0), scratch_);
    }
    read_frame(problem_, row, t, analysed_[t % batch_], frame_);
    return frame_;
  }

 private:
  const Separation<T>& problem_;
  MixtureFrame<T> frame_;
  Index batch_;
  Analysis<T> analysis_;
  Spectra<T> analysed_;
  typename FrameFft<T>::Scratch scratch_;
};

/// The mixture as waveforms. Those of an STFT are made in `storage`.
template <class T>
Signals<const T> mixture_waveforms(Job& job, const Separation<T>& problem, Buffer<T>& storage);

/// Runs `sweep`, whose rule leaves the sources in its spectra. Waveforms then sum to the mixture.
template <class T>
void write_sources(Job& job, const Separation<T>& problem, Sweep<T> sweep,
                   const std::function<FrameRule<T>()>& make_rule) {
  sweep.weak_coverage = weak_for_sources;
  write_outputs(job, problem, std::move(sweep), make_rule, true);
}

}  // namespace phasefast
