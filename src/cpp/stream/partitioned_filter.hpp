// A long FIR filter with a short delay: uniformly partitioned overlap-save.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "fft/frame_fft.hpp"

namespace phasefast {

/// Filters each channel one partition of samples at a time.
template <class T>
class PartitionedFilter {
 public:
  PartitionedFilter(std::span<const double> taps, Index channels)
      : size_(partition_for(std::ssize(taps))),
        count_(ceil_div(std::ssize(taps), size_)),
        fft_(FrameFft<T>::make(2 * size_)),
        scratch_(fft_->make_scratch()),
        rows_(row_count, 2 * size_),
        responses_(count_, size_ + 1),
        inputs_(channels * count_, size_ + 1),
        sum_(1, size_ + 1) {
    std::fill_n(rows_[ones], 2 * size_, T{1});
    const T* frame = rows_[output];
    for (Index p = 0; p < count_; ++p) {
      for (Index i = 0, tap = p * size_; i < size_; ++i, ++tap) {
        rows_[output][i] = tap < std::ssize(taps) ? T(taps[tap] / (2 * size_)) : T{0};
      }
      fft_->forward(&frame, 1, rows_[ones], responses_.from(p), scratch_);
    }
  }

  Index partition() const noexcept { return size_; }

  void reset() noexcept { inputs_.clear(); }

  /// The output for a channel's partition `number`. `input` is the one before, and then it.
  const T* filter(Index channel, Index number, const T* input) noexcept {
    const SpectrumSpan<T> inputs = inputs_.from(channel * count_), responses = responses_.from(0);
    const Index count = count_, newest = number % count;
    fft_->forward(&input, 1, rows_[ones], SpectrumSpan<T>{inputs[newest]}, scratch_);
    for (Index k = 0; k <= size_; k += lanes<Vec<T>>) {
      Complex<Vec<T>> sum{T{0}, T{0}};
      for (Index p = 0, slot = newest; p < count; ++p, slot = (slot == 0 ? count : slot) - 1) {
        sum = sum + load(inputs[slot] + k) * load(responses[p] + k);
      }
      store(sum_[0] + k, sum);
    }
    T* frame = rows_[output];
    std::fill_n(frame, 2 * size_, T{0});
    fft_->add_backward(sum_.from(0), 1, rows_[ones], &frame, scratch_);
    return frame + size_;  // the first half has wrapped around
  }

 private:
  enum Row { ones, output, row_count };

  /// About 16 partitions: fewer would add to the delay, and more to the work.
  static Index partition_for(Index taps) noexcept {
    return std::clamp<Index>(std::bit_floor(static_cast<std::size_t>(taps / 16)), 32, 4096);
  }

  Index size_, count_;
  std::unique_ptr<const FrameFft<T>> fft_;
  typename FrameFft<T>::Scratch scratch_;
  Rows<T> rows_;
  Spectra<T> responses_, inputs_, sum_;
};

}  // namespace phasefast
