// The recent input of a stream, by its position since the stream began.
#pragma once

#include <bit>

#include "stream/block.hpp"
#include "transform/framing.hpp"

namespace phasefast {

template <class T>
class History {
 public:
  /// Keeps at least the last `samples` of each channel.
  History(Index channels, Index samples)
      : channels_(channels),
        capacity_(static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(samples)))),
        rings_(channels, capacity_) {}

  /// All the samples so far, kept or not.
  Index size() const noexcept { return size_; }

  void reset() noexcept { size_ = 0; }

  void append(Block<const T> block) noexcept {
    for (Index done = std::max<Index>(block.length - capacity_, 0); done < block.length;) {
      const Index at = slot(size_ + done), count = std::min(block.length - done, capacity_ - at);
      for (Index c = 0; c < channels_; ++c) block.part(done, count).read(c, rings_[c] + at);
      done += count;
    }
    size_ += block.length;
  }

  /// One channel followed by a block that has not been appended, for `Analysis` to read.
  struct Signal {
    const History& history;
    Index channel;
    Block<const T> next;

    Index size() const noexcept { return history.size_ + next.length; }

    T operator[](Index i) const noexcept {
      if (i < history.size_) return history.rings_[channel][history.slot(i)];
      return *next.at(channel, i - history.size_);
    }

    const T* view(Range range, T* spare) const noexcept {
      const Index kept = std::clamp(history.size_, range.begin, range.end) - range.begin;
      const Index at = history.slot(range.begin), to_wrap = std::min(kept, history.capacity_ - at);
      const T* ring = history.rings_[channel];
      if (to_wrap == range.size()) return ring + at;
      std::copy_n(ring + at, to_wrap, spare);
      std::copy_n(ring, kept - to_wrap, spare + to_wrap);
      if (kept == range.size()) return spare;
      const auto rest = next.part(range.begin + kept - history.size_, range.size() - kept);
      if (kept == 0 && rest.stride == 1) return rest.at(channel);
      rest.read(channel, spare + kept);
      return spare;
    }
  };

  Signal signal(Index channel, Block<const T> next = {}) const noexcept {
    return {*this, channel, next};
  }

 private:
  Index slot(Index position) const noexcept { return position & (capacity_ - 1); }

  Index channels_, capacity_, size_ = 0;
  Rows<T> rings_;
};

}  // namespace phasefast
