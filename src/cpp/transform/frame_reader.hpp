// Contiguous frames from a spectrogram in any memory order.
#pragma once

#include "fft/simd.hpp"
#include "runtime/views.hpp"
#include "transform/analysis.hpp"

namespace phasefast {

/// Copies frames `first` to `first + count - 1` of a row, so that each is contiguous.
template <class Element>
void gather_frames(Spectrograms<const Element> from, Index row, Index first, Index count,
                   Element* to, Index to_stride) noexcept {
  // A complex64 moves as one 64-bit lane. A complex128 moves alone, in squares of a cache line.
  using Lane = std::conditional_t<sizeof(Element) == sizeof(float), float, double>;
  constexpr Index line = cache_line / sizeof(Element);
  constexpr Index ahead = 16;  // bins, to hide the memory's latency
  constexpr Index L = sizeof(Element) == sizeof(Lane) ? lanes<Vec<Lane>> : line;
  const Element* source = from.frame(row, first);
  const Index bin_stride = from.bin_stride;
  const Index transposed_bins = from.frame_stride == 1 && count >= L ? from.bins / L * L : 0;
  for (Index k = 0; k < transposed_bins; k += L) {
    for (Index next = k + ahead; next < std::min(k + ahead + L, from.bins); ++next) {
      for (Index t = 0; t <= count; t += line) {
        __builtin_prefetch(source + next * bin_stride + std::min(t, count - 1));
      }
    }
    for (Index block = 0; block < count; block += L) {
      const Index t = std::min(block, count - L);
      const Element* corner = source + k * bin_stride + t;
      const auto frame = [&](Index i) PF_LAMBDA { return to + (t + i) * to_stride + k; };
      if constexpr (sizeof(Element) == sizeof(Lane)) {
        Vec<Lane> square[L];
        unroll<L>([&](auto i) PF_LAMBDA {
          std::memcpy(&square[i].data, corner + i * bin_stride, sizeof(Vec<Lane>));
        });
        transpose(square);
        unroll<L>([&](auto i) PF_LAMBDA {
          std::memcpy(static_cast<void*>(frame(i)), &square[i].data, sizeof(Vec<Lane>));
        });
      } else {
        unroll<L * L>([&](auto i) PF_LAMBDA {
          std::memcpy(frame(i / L) + i % L, corner + i % L * bin_stride + i / L, sizeof(Element));
        });
      }
    }
  }
  constexpr Index strip = 32;  // bins whose cache lines stay put while their frames are taken
  for (Index begin = transposed_bins; begin < from.bins; begin += strip) {
    const Index end = std::min(begin + strip, from.bins);
    for (Index t = 0; t < count; ++t) {
      const Element* frame = source + t * from.frame_stride;
      for (Index k = begin; k < end; ++k) to[t * to_stride + k] = frame[k * bin_stride];
    }
  }
}

/// The frames to gather at once: enough to use whole cache lines, few enough to stay in the cache.
template <class Element>
Index frames_per_tile(Index bins) noexcept {
  constexpr Index line = cache_line / sizeof(Element);
  constexpr Index tile_bytes = 128 << 10, fewest_lines = 2, most_lines = 8;
  const Index lines = std::clamp(tile_bytes / (bins * cache_line), fewest_lines, most_lines);
  return std::max(lines * line, max_batch);
}

/// Reads frames in rising order, in place if they are contiguous and otherwise a tile at a time.
template <class Element>
class FrameReader {
 public:
  explicit FrameReader(Spectrograms<const Element> source)
      : source_(source),
        tile_frames_(std::min(frames_per_tile<Element>(source.bins), source.frames)),
        stride_(padded<Element>(source.bins)),
        tile_(Buffer<Element>::uninitialized(source.bin_stride == 1 ? 0 : tile_frames_ * stride_)) {
  }

  /// Frame `t`. The `count` from it, at most 16, follow `stride()` apart.
  const Element* operator()(Index row, Index t, Index count = 1) noexcept {
    if (source_.bin_stride == 1) return source_.frame(row, t);
    if (row != row_ || t < first_ || t + count > first_ + tile_frames_) {
      row_ = row;
      first_ = t;
      gather_frames(source_, row, t, std::min(tile_frames_, source_.frames - t), tile_.data(),
                    stride_);
    }
    return &tile_[(t - first_) * stride_];
  }

  Index stride() const noexcept { return source_.bin_stride == 1 ? source_.frame_stride : stride_; }

 private:
  Spectrograms<const Element> source_;
  Index tile_frames_, stride_, row_ = -1, first_ = 0;
  Buffer<Element> tile_;
};

}  // namespace phasefast
