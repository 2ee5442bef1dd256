// The arrays of one offline call to a separator.
#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

template <class T>
struct Separation {
  /// Pads with zeros or not at all, since only then is STFT after inverse STFT a projection.
  const Framing<T>& framing;
  Index rows = 0, frames = 0;

  /// The mixture is one of these two.
  std::optional<Signals<const T>> waveform = {};
  std::optional<Spectrograms<const std::complex<T>>> stft = {};

  /// One of these two has an entry for each given source.
  std::vector<Spectrograms<const T>> magnitudes = {};
  std::vector<Spectrograms<const std::complex<T>>> estimates = {};

  /// Whether there is one more source, for what the given ones leave unexplained.
  bool residual = false;

  /// The sources go to the one of these two that is like the mixture.
  std::vector<Signals<T>> source_waveforms = {};
  std::vector<Spectrograms<std::complex<T>>> source_stfts = {};

  Index sources() const noexcept {
    return std::ssize(magnitudes) + std::ssize(estimates) + residual;
  }
};

}  // namespace phasefast
