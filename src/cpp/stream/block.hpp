// What goes into a stream or comes out of it in one call.
#pragma once

#include <algorithm>
#include <complex>

#include "runtime/views.hpp"

namespace phasefast {

/// Rows of `length` steps in time, each a sample or a contiguous frame. The rows are the `channels`
/// of each source in turn. Strides count values of T, and an axis that an array lacks has stride 0.
template <class T>
struct Block {
  T* data = nullptr;
  Index length = 0, stride = 1;
  Index channels = 1, channel_stride = 0, source_stride = 0;
  bool is_complex = false;

  T* at(Index row, Index step = 0) const noexcept {
    return data + row / channels * source_stride + row % channels * channel_stride + step * stride;
  }

  ComplexOf<T>* spectrum(Index row, Index t) const noexcept {
    return reinterpret_cast<ComplexOf<T>*>(at(row, t));
  }

  /// `count` of the steps, from `first`.
  Block part(Index first, Index count) const noexcept {
    Block part = *this;
    part.data += first * stride;
    part.length = count;
    return part;
  }

  /// A row of samples.
  void read(Index row, std::remove_const_t<T>* to) const noexcept {
    const T* from = at(row);
    if (stride == 1) return void(std::copy_n(from, length, to));
    for (Index i = 0; i < length; ++i) to[i] = from[i * stride];
  }

  void write(Index row, const T* from) const noexcept {
    T* to = at(row);
    if (stride == 1) return void(std::copy_n(from, length, to));
    for (Index i = 0; i < length; ++i) to[i * stride] = from[i];
  }

  operator Block<const T>() const noexcept {
    return {data, length, stride, channels, channel_stride, source_stride, is_complex};
  }
};

}  // namespace phasefast
