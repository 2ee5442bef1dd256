// PU-Iter, one frame at a time.
#pragma once

#include "phase/mismatch.hpp"
#include "phase/sinusoidal_model.hpp"
#include "separation/frame_processor.hpp"
#include "separation/pu_iter.hpp"

namespace phasefast {

/// Repeats Y_j = V_j unit(Y_j + V_j^2 / sum(V^2) (X - sum(Y))) in each bin. The result has the
/// magnitudes V, so it does not quite sum to the mixture X, and its waveforms are not to be made
/// to.
///
/// Phases are held as unit phasors, measured from the mixture's. Sources that all have the
/// mixture's phase are at a saddle point, which rounding would tip one way or the other; measured
/// so, they are exactly real and stay so.
template <class T>
class PuIter final : public FrameProcessor<T> {
  using V = Vec<T>;

 public:
  PuIter(const Framing<T>& framing, Index sources, PuIterSettings settings);

  /// For offline calls: lets `job` stop the iterations, and adds each one's mixing error to
  /// `trace`, unless that is empty.
  void attach(Job& job, OnsetCursor<T> onsets, std::span<Mismatch> trace) noexcept {
    job_ = &job;
    onsets_ = onsets;
    trace_ = trace;
  }

  Index delay() const noexcept override { return 0; }
  void push(const MixtureFrame<T>& frame) noexcept override;
  void pop(SpectrumSpan<T> sources) override;
  void reset() noexcept override;

 private:
  void start_phases(const MixtureFrame<T>& frame, Index j) noexcept;
  void prepare_iterations(const MixtureFrame<T>& frame) noexcept;
  void iterate(Range bins) noexcept;
  Mismatch mixing_error(Range bins) noexcept;

  Index sources_, bins_;
  PuIterSettings settings_;
  Job* job_ = nullptr;
  OnsetCursor<T> onsets_;
  std::span<Mismatch> trace_;
  SinusoidalModel<T> model_;

  Spectra<T> phasors_, latest_;  // the frame in hand, and the result for the one before
  Rows<T> magnitudes_;
  Spectra<T> mixture_phasors_;
  Buffer<T> turns_;

  // These are times `scales_`, which keep each bin's squares in range.
  Buffer<T> scales_, mixture_lengths_;
  Rows<T> lengths_, gains_;  // V, and V / sum(V^2)
  Spectra<T> errors_;
};

}  // namespace phasefast
