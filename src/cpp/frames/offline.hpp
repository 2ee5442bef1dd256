// The offline driver: runs a frame-by-frame method over whole signals.
#pragma once

#include <optional>

#include "frames/method.hpp"
#include "frames/onsets.hpp"
#include "phase/progress.hpp"
#include "runtime/job.hpp"

namespace phasefast {

/// The arrays of one offline call. Its `rows` are independent, and each has `frames` frames.
template <class T>
struct Problem {
  const Framing<T>& framing;
  Index rows = 0, frames = 0;

  /// The signal is at most one of these two. The channels of a row follow one another.
  std::optional<Signals<const T>> waveform = {};
  std::optional<Spectrograms<const std::complex<T>>> stft = {};

  /// At most one of these two has an entry for each row that is given with a frame.
  std::vector<Spectrograms<const T>> magnitudes = {};
  std::vector<Spectrograms<const std::complex<T>>> estimates = {};

  /// One of these two has an entry for each output.
  std::vector<Signals<T>> output_waveforms = {};
  std::vector<Spectrograms<std::complex<T>>> output_stfts = {};

  Index given() const noexcept { return std::ssize(magnitudes) + std::ssize(estimates); }
  Index outputs() const noexcept { return std::ssize(output_waveforms) + std::ssize(output_stfts); }
};

/// `problem` must fit the method. `progress` is called at the end, with each iteration's loss over
/// all frames.
template <class T>
void process_offline(Job& job, const Method<T>& method, const Problem<T>& problem,
                     const Onsets<T>& onsets, const Progress& progress);

}  // namespace phasefast
