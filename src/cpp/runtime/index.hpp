// Sizes, positions and cache lines.
#pragma once

#include <cstddef>

namespace phasefast {

/// Sizes and positions: signed, so that a position may lie before a signal, and 64 bits wide.
using Index = std::ptrdiff_t;

inline constexpr Index cache_line = 64;

constexpr Index ceil_div(Index a, Index b) noexcept {
  return (a + b - 1) / b;
}

constexpr Index round_up(Index a, Index multiple) noexcept {
  return ceil_div(a, multiple) * multiple;
}

/// The distance between rows of `size` values, such that each row starts on a cache line. No
/// vector is wider than that, so a kernel may run over such a row in whole vectors.
template <class T>
constexpr Index padded(Index size) noexcept {
  return round_up(size, cache_line / Index{sizeof(T)});
}

/// Asks for `count` values from `offset` on, which need not exist. Kernels read memory in short
/// bursts with long pauses between them, which the processor's own prefetcher does not get ahead
/// of.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* values, Index offset, Index count) noexcept {
  const Index first = reinterpret_cast<Index>(values) + offset * Index{sizeof(T)};
  for (Index byte = 0; byte < count * Index{sizeof(T)}; byte += cache_line) {
    __builtin_prefetch(reinterpret_cast<const void*>(first + byte), 0, 2);
  }
}

}  // namespace phasefast
