// How an FFT's size is divided into leaves and passes.
#pragma once

#include <optional>
#include <vector>

#include "fft/simd.hpp"

namespace phasefast {

/// The sizes that a step is compiled for, the best first.
template <Index... Choices>
struct Sizes {
  /// Zero if none does.
  static Index first_dividing(Index size) noexcept {
    for (const Index choice : {Choices...}) {
      if (size % choice == 0) return choice;
    }
    return 0;
  }

  /// Choices whose product is `size`, if taking the best each time gets there.
  static std::optional<std::vector<Index>> factors(Index size) {
    std::vector<Index> found;
    for (; size > 1; size /= found.back()) {
      if (found.emplace_back(first_dividing(size)) == 0) return std::nullopt;
    }
    return found;
  }

  /// Calls `body` with one of the choices as a compile-time constant.
  template <class Body>
  PF_INLINE static void with(Index choice, const Body& body) {
    (void)((choice == Choices && (body(constant<Choices>), true)) || ...);
  }
};

/// Where each leaf's results go, given the `radix` and the `stride` of each pass that joins them:
/// the place has the digits of the number of the leaf's first input, reversed.
template <class Pass>
std::vector<Index> leaf_places(const std::vector<Pass>& passes) {
  std::vector<Index> places{0};
  for (auto pass = passes.rbegin(); pass != passes.rend(); ++pass) {
    const Index known = std::ssize(places);
    for (Index i = known; i < known * pass->radix; ++i) {
      places.push_back(places[i - known] + pass->stride);
    }
  }
  return places;
}

}  // namespace phasefast
