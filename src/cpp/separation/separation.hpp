// The arrays of one offline call to a separator.
#pragma once

#include "frames/offline.hpp"

namespace phasefast {

/// The signal is the mixture, and the outputs are its sources, in its own form. The framing pads
/// with zeros or not at all, since only then is STFT after inverse STFT a projection.
template <class T>
struct Separation : Problem<T> {
  Index sources() const noexcept { return this->outputs(); }
  /// Whether there is one more source, for what the given ones leave unexplained.
  bool residual() const noexcept { return this->outputs() > this->given(); }
};

}  // namespace phasefast
