// Windowed real FFTs of any size, with every lane at work.
#pragma once

#include <memory>

#include "fft/complex.hpp"

namespace phasefast {

/// Evenly spaced rows for the length of each bin, or for its square. They need no padding.
template <class T>
struct LengthSpan {
  T* first;
  Index stride;
  bool squared;

  T* operator[](Index i) const noexcept { return first + i * stride; }
};

/// An immutable plan. Its transforms allocate nothing, and a frame's result does not depend on the
/// frames beside it. A window is a `padded` row with a weight for each sample of a frame.
template <class T>
class FrameFft {
 public:
  using Scratch = Buffer<Vec<T>>;

  /// Picks the better of the two ways to fill the lanes for this size.
  static std::unique_ptr<const FrameFft> make(Index size);

  virtual ~FrameFft() = default;

  /// Transforms are most efficient on a multiple of this many frames.
  virtual Index batch() const noexcept = 0;

  virtual Scratch make_scratch() const = 0;

  /// `spectra[i] = rfft(window * frames[i])`
  virtual void forward(const T* const* frames, Index count, const T* window,
                       SpectrumSpan<T> spectra, Scratch& scratch) const noexcept = 0;

  /// The same, straight into numpy's layout.
  virtual void forward(const T* const* frames, Index count, const T* window,
                       InterleavedSpan<T> spectra, Scratch& scratch) const noexcept = 0;

  /// The same, of which only the lengths are kept. They come from the squares, so they have half
  /// the range of exponents that the bins have.
  virtual void forward(const T* const* frames, Index count, const T* window, LengthSpan<T> lengths,
                       Scratch& scratch) const noexcept = 0;

  /// `frames[i] += window * size * irfft(spectra[i])`, in order of `i`. Frames may overlap if
  /// each starts after the one before.
  virtual void add_backward(SpectrumSpan<T> spectra, Index count, const T* window, T* const* frames,
                            Scratch& scratch) const noexcept = 0;

  /// The same, straight from numpy's layout. It returns false if a bin is not finite, or if their
  /// sums overflow.
  virtual bool add_backward(InterleavedSpan<const T> spectra, Index count, const T* window,
                            T* const* frames, Scratch& scratch) const noexcept = 0;
};

}  // namespace phasefast
