// The Hilbert transform of whole signals, and the rotation and analytic signal that it gives.
#pragma once

#include <complex>
#include <memory>

#include "runtime/job.hpp"
#include "runtime/views.hpp"

namespace phasefast {

template <class T>
class Convolution;

/// An immutable plan for signals of one length. Input and output must not overlap.
template <class T>
class HilbertTransform {
 public:
  HilbertTransform(Job& job, Index length);
  ~HilbertTransform();

  Index length() const noexcept { return length_; }
  Index bytes() const noexcept;

  /// Turns the phase of each row by its angle in radians, leaving DC and Nyquist as they are.
  /// Returns false, and leaves `rotated` unfinished, if a row's sum is not finite.
  bool rotate(Job& job, Signals<const T> signals, const double* angles, Signals<T> rotated) const;

  /// x + i H(x). A row whose sum is not finite becomes NaN.
  void analytic(Job& job, Signals<const T> signals, Signals<std::complex<T>> result) const;

 private:
  template <class MakeOutput>
  void apply(Job& job, Signals<const T> signals, const MakeOutput& make_output) const;

  Index length_;
  std::unique_ptr<const Convolution<T>> convolution_;
};

}  // namespace phasefast
