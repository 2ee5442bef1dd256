// MISI with a few frames of lookahead (Magron and Virtanen, 2020).
#pragma once

#include "fft/frame_fft.hpp"
#include "phase/sinusoidal_model.hpp"
#include "separation/frame_processor.hpp"
#include "separation/misi.hpp"
#include "separation/misi_rule.hpp"

namespace phasefast {

/// Frames that were popped are final, and stay overlap-added in a buffer. The ones that wait are
/// live: each iteration adds them to that buffer, analyses them again, and takes a MISI step.
///
/// That partial sum fades towards its end, where the coverage c by known frames falls from 1 to 0.
/// A source's waveform is taken to be
///
///     (partial sum + guess * (1 - c) * share * mixture) / (c + guess * (1 - c)),
///
/// as if the missing frames held a share of the mixture, with the weight `guess`. The published
/// algorithm is a guess of 1 and equal shares. The default all but undoes the fade, and shares by
/// the sources' power in the newest frame.
template <class T>
class OnlineMisi final : public FrameProcessor<T> {
 public:
  OnlineMisi(const Framing<T>& framing, Index sources, OnlineMisiSettings settings);

  /// For offline calls: lets `job` stop the iterations, and adds each one's loss to `trace`, unless
  /// that is empty.
  void attach(Job& job, std::span<Mismatch> trace) noexcept {
    job_ = &job;
    trace_ = trace;
  }

  Index delay() const noexcept override { return settings_.lookahead; }
  void push(const MixtureFrame<T>& frame) noexcept override;
  void pop(SpectrumSpan<T> sources) override;
  void reset() noexcept override;

 private:
  using V = Vec<T>;

  SpectrumSpan<T> live(Index slot) noexcept { return live_.from(slot, slots_); }
  Range active() const noexcept;

  void start_by_unwrapping(const MixtureFrame<T>& frame, Index slot) noexcept;
  void prepare_iterations() noexcept;
  void set_guess_shares(const MixtureFrame<T>& newest) noexcept;
  void reanalyse(T momentum) noexcept;
  void retire_oldest() noexcept;

  const Framing<T>& framing_;
  OnlineMisiSettings settings_;
  Index sources_, slots_, extent_;
  Index waiting_ = 0;
  Job* job_ = nullptr;
  std::span<Mismatch> trace_;

  MisiRule<T> rule_;
  Appraisal<T> appraisal_;
  SinusoidalModel<T> model_;
  typename FrameFft<T>::Scratch scratch_;
  Rows<T> windows_;

  std::vector<MixtureFrame<T>> frames_;  // oldest first
  Spectra<T> live_;                      // each source's slots in turn
  Spectra<T> wholes_;                    // for each slot, the sum of its sources once analysed
  Spectra<T> retired_;                   // the sources of the last frame popped
  Rows<T> advances_;
  Buffer<T> guess_shares_;

  // Waveforms from the start of the oldest live frame. The last source has none: see
  // `infer_last_source`.
  Rows<T> shared_, final_sums_, partial_sums_, previous_, extrapolated_;
  std::vector<T*> synthesis_targets_;
  std::vector<const T*> analysis_sources_, mixture_frames_;
};

}  // namespace phasefast
