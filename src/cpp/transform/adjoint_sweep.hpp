// The two steps that every gradient of a transform is made of, a few frames at a time.
#pragma once

#include <functional>

#include "runtime/job.hpp"
#include "transform/analysis.hpp"

namespace phasefast {

/// Successive frames of a row, at most `batch_size` of them.
struct FrameBatch {
  Index row, first, count;
  /// Whether another task has these frames too, and is the one to write what else they give.
  bool borrowed = false;
};

/// Writes the gradient of each frame's spectrum to the first `count` of the spectra.
template <class T>
using GradientRule =
    std::function<void(FrameBatch, SpectrumSpan<T> spectra, typename FrameFft<T>::Scratch&)>;

/// Carries the gradients that a rule makes back through the STFT, so that none has to be stored.
template <class T>
struct AdjointSweep {
  const Framing<T>& framing;
  Index frames;
  Signals<T> output;
  /// The transforms of each frame, the rule's included. It only sets the number of threads.
  Index transforms = 1;

  /// Calls `make_rule` once on each thread. The result does not depend on their number.
  void run(Job& job, const std::function<GradientRule<T>()>& make_rule) const;

  /// The same, with a `Rule` that each thread makes from the framing and these arguments.
  template <class Rule, class... Arguments>
  void run_with(Job& job, const Arguments&... arguments) const {
    run(job, [&]() -> GradientRule<T> {
      return std::bind_front(&Rule::operator(), std::make_shared<Rule>(framing, arguments...));
    });
  }
};

/// Scales the bins that are their own mirror image, DC and Nyquist, and leaves them real. The
/// inverse FFT counts every other bin twice.
template <class T>
void scale_real_bins(Spectrum<T> spectrum, Index n_fft, T factor) noexcept {
  spectrum.re[0] *= factor, spectrum.im[0] = 0;
  if (n_fft % 2 == 0) spectrum.re[n_fft / 2] *= factor, spectrum.im[n_fft / 2] = 0;
}

template <class T>
void scale_real_bins(std::complex<T>* spectrum, Index n_fft, T factor) noexcept {
  spectrum[0] = spectrum[0].real() * factor;
  if (n_fft % 2 == 0) spectrum[n_fft / 2] = spectrum[n_fft / 2].real() * factor;
}

/// One thread's part in the adjoint of the linear inverse: it analyses signals over their coverage.
template <class T>
class SynthesisAdjoint {
 public:
  SynthesisAdjoint(const Framing<T>& framing, Signals<const T> signals, Index frames);

  template <class Span>
  void operator()(FrameBatch batch, Span spectra, typename FrameFft<T>::Scratch& scratch) noexcept {
    if (batch.row != row_ || batch.first < first_ || batch.first + batch.count > first_ + tile_) {
      weigh(batch.row, batch.first);
    }
    const T* frames[max_batch];
    for (Index i = 0; i < batch.count; ++i) {
      frames[i] = &weighted_[(batch.first + i - first_) * framing_.hop_length];
    }
    framing_.fft().forward(frames, batch.count, framing_.synthesis_window(), spectra, scratch);
    for (Index i = 0; i < batch.count; ++i) scale_real_bins(spectra[i], framing_.n_fft, T{0.5});
  }

 private:
  /// Fills `weighted_` for the tile of frames from `first`, with twice the samples times their
  /// gains.
  void weigh(Index row, Index first) noexcept;

  const Framing<T>& framing_;
  Signals<const T> signals_;
  Index frames_, tile_, row_ = -1, first_ = 0;
  Buffer<T> weighted_, gains_;
};

}  // namespace phasefast
