// Windowed real FFTs of any size, with every lane at work.
#pragma once

#include <memory>

#include "fft/complex.hpp"

namespace phasefast {

/// A weight for each sample of a frame, in a `padded` row. All outside `[begin, end)` are zero.
template <class T>
struct Window {
  const T* weights;
  Index begin, end;
};

/// An immutable plan. Its transforms allocate nothing, and a frame's result does not depend on the
/// frames beside it.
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
  virtual void forward(const T* const* frames, Index count, Window<T> window,
                       SpectrumSpan<T> spectra, Scratch& scratch) const noexcept = 0;

  /// `frames[i] += window * size * irfft(spectra[i])`, in order of `i`: frames may overlap.
  virtual void add_backward(SpectrumSpan<T> spectra, Index count, Window<T> window,
                            T* const* frames, Scratch& scratch) const noexcept = 0;
};

}  // namespace phasefast
