// The Hilbert transform of whole signals, and the rotation and analytic signal that it gives.
#pragma once

#include <complex>
#include <memory>

#include "runtime/job.hpp"
#include "runtime/views.hpp"

namespace phasefast {

template <class T>
class Convolution;

/// The part of a signal in the DC and Nyquist bins, which have no phase to turn. It takes one value
/// at even positions and one at odd positions.
template <class T>
struct Unturned {
  T even, odd;
};

/// An immutable plan for signals of one length. Input and output must not overlap.
template <class T>
class HilbertTransform {
 public:
  HilbertTransform(Job& job, Index length);
  ~HilbertTransform();

  Index length() const noexcept { return length_; }
  Index bytes() const noexcept;

  /// Turns the phase of each row by its angle in radians. DC and Nyquist stay as they are, or are
  /// removed. Returns false if a row's sum is not finite, and then neither is that row's result.
  bool rotate(Job& job, Signals<const T> signals, const double* angles, bool keep_unturned,
              Signals<T> rotated) const;

  /// H(x), and each row's unturned part: with x, they give every rotation. Returns as `rotate`.
  bool split(Job& job, Signals<const T> signals, Signals<T> hilbert, Unturned<T>* unturned) const;

  /// x + i H(x). A row whose sum is not finite becomes NaN.
  void analytic(Job& job, Signals<const T> signals, Signals<std::complex<T>> result) const;

 private:
  template <class MakeOutput>
  void apply(Job& job, Signals<const T> signals, const MakeOutput& make_output) const;

  Index length_;
  std::unique_ptr<const Convolution<T>> convolution_;
};

}  // namespace phasefast
