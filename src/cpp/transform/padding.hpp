// What lies beyond the ends of a signal.
#pragma once

#include "transform/framing.hpp"

namespace phasefast {

/// A sample of a signal, times a weight.
template <class T>
struct WeightedSample {
  Index position;
  T weight;
};

/// What `numpy.pad` puts at a position outside a signal that has samples, unless it puts zeros.
template <class T>
WeightedSample<T> padding_at(const Framing<T>& framing, Index position, Index length) noexcept {
  const Index last = length - 1;
  if (framing.padding == Padding::reflect || framing.padding == Padding::symmetric) {
    const Index repeat = framing.padding == Padding::symmetric;  // whether the end comes twice
    while (last > 0 && (position < 0 || position > last)) {
      position = position < 0 ? -position - repeat : 2 * last + repeat - position;
    }
  }
  const Index nearest = std::clamp<Index>(position, 0, last);
  if (framing.padding != Padding::linear_ramp) return {nearest, T{1}};
  const Index ramp = position < 0 ? framing.pad : framing.pad_after;
  return {nearest, T(ramp - std::abs(position - nearest)) / T(ramp)};
}

}  // namespace phasefast
