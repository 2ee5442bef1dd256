// The caller's arrays, as the kernels see them. Leading axes are flattened into rows, and strides
// count elements.
#pragma once

#include <complex>
#include <span>

#include "runtime/buffer.hpp"

namespace phasefast {

/// numpy's complex type for `T`, and as constant as `T` is.
template <class T>
using ComplexOf = std::conditional_t<std::is_const_v<T>, const std::complex<std::remove_const_t<T>>,
                                     std::complex<std::remove_const_t<T>>>;

/// Waveforms of one length, each contiguous.
template <class T>
struct Signals {
  T* data;
  Index rows, length, row_stride;

  std::span<T> operator[](Index row) const noexcept {
    return {data + row * row_stride, static_cast<std::size_t>(length)};
  }
  operator Signals<const T>() const noexcept { return {data, rows, length, row_stride}; }
};

/// Spectrograms of one shape. Unless a kernel says otherwise, it needs a `bin_stride` of 1.
template <class Element>
struct Spectrograms {
  Element* data;
  Index rows, bins, frames;
  Index row_stride, bin_stride, frame_stride;

  Element* frame(Index row, Index t) const noexcept {
    return data + row * row_stride + t * frame_stride;
  }

  /// The same, for a reader that will want the next frame soon.
  Element* frame_in_turn(Index row, Index t) const noexcept {
    prefetch(frame(row, t), frame_stride, bins);
    return frame(row, t);
  }
};

}  // namespace phasefast
