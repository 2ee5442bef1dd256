// Keeps the inverse STFT from spiking at the ends of a signal.
#pragma once

#include "fft/frame_fft.hpp"
#include "transform/framing.hpp"

namespace phasefast {

enum class Side { head, tail };

/// The least-squares inverse divides by the coverage D, which fades to nothing at the outer end of
/// the first and of the last window. Unless the spectrogram is consistent, that amplifies its error
/// without bound. Where D is weak, this divides by D + lambda instead. Lambda grows with the
/// mismatch between the edge frame's inverse FFT and the windowed result, which a true STFT lacks.
template <class T>
class Edge {
 public:
  /// Whether that side of a signal is to be damped.
  static bool is_weak(const Framing<T>& framing, Side side, Index frames, Index length) noexcept;

  Edge(const Framing<T>& framing, Side side, double weak_coverage);

  /// Takes the first or the last frame, from the start of a span.
  template <class Span>
  void keep(Span spectrum, typename FrameFft<T>::Scratch& scratch) noexcept {
    frame_.clear();
    T* frame = frame_.data();
    framing_.fft().add_backward(spectrum, 1, framing_.flat_window(), &frame, scratch);
  }

  /// Damps the least-squares inverse of `frames` frames. `samples` starts at position `first` of
  /// the signal, and must be complete under the edge frame.
  void damp(Index frames, std::span<T> samples, Index first = 0) noexcept;

 private:
  const Framing<T>& framing_;
  Side side_;
  double weak_coverage_;
  Buffer<T> frame_, gains_;
};

}  // namespace phasefast
