// The interface of every method that separates frame by frame, in a stream or offline.
#pragma once

#include "separation/mixture_frame.hpp"

namespace phasefast {

/// Separates one channel. A processor allocates only when it is made, and checks nothing: a caller
/// analyses and checks all of its input first, which changes no state, and only then pushes it. So
/// a call that fails leaves the processor as it was.
template <class T>
class FrameProcessor {
 public:
  virtual ~FrameProcessor() = default;

  /// The frames that must follow a frame before it is popped, unless the signal ends first.
  virtual Index delay() const noexcept = 0;

  /// Takes the next frame. At most `delay()` may be waiting.
  virtual void push(const MixtureFrame<T>& frame) noexcept = 0;

  /// Gives the sources of the oldest frame that is waiting. This throws only if the processor was
  /// given a `Job`, and that is stopped.
  virtual void pop(SpectrumSpan<T> sources) = 0;

  /// Forgets the signal.
  virtual void reset() noexcept = 0;
};

}  // namespace phasefast
