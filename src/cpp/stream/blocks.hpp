// What goes into a stream and comes out of it in one call. Strides count values of T, and an axis
// that an array lacks has stride 0.
#pragma once

#include <algorithm>
#include <complex>

#include "runtime/views.hpp"

namespace phasefast {

/// Samples of each channel, and perhaps of each source, with any strides.
template <class T>
struct Block {
  T* data = nullptr;
  Index length = 0, stride = 1, channel_stride = 0, source_stride = 0;

  T* row(Index channel, Index source = 0) const noexcept {
    return data + channel * channel_stride + source * source_stride;
  }

  /// `count` of the samples, from `first`.
  Block part(Index first, Index count) const noexcept {
    return {data + first * stride, count, stride, channel_stride, source_stride};
  }

  void read(Index channel, std::remove_const_t<T>* to) const noexcept {
    const T* from = row(channel);
    if (stride == 1) return void(std::copy_n(from, length, to));
    for (Index i = 0; i < length; ++i) to[i] = from[i * stride];
  }

  void write(const T* from, Index channel, Index source = 0) const noexcept {
    T* to = row(channel, source);
    if (stride == 1) return void(std::copy_n(from, length, to));
    for (Index i = 0; i < length; ++i) to[i * stride] = from[i];
  }
};

/// Frames of each channel, and perhaps of each source, real or complex. Each is contiguous.
template <class T>
struct FrameBlock {
  T* data = nullptr;
  bool is_complex = true;
  Index count = 0, stride = 0, channel_stride = 0, source_stride = 0;

  T* values(Index t, Index channel, Index source = 0) const noexcept {
    return data + t * stride + channel * channel_stride + source * source_stride;
  }

  ComplexOf<T>* spectrum(Index t, Index channel, Index source = 0) const noexcept {
    return reinterpret_cast<ComplexOf<T>*>(values(t, channel, source));
  }

  operator FrameBlock<const T>() const noexcept {
    return {data, is_complex, count, stride, channel_stride, source_stride};
  }
};

}  // namespace phasefast
