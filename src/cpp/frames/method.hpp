// What a frame-by-frame method says of itself, before anything is allocated for it.
#pragma once

#include <functional>
#include <memory>

#include "runtime/settings.hpp"
#include "transform/framing.hpp"

namespace phasefast {

template <class T>
class FrameProcessor;

/// What an array holds for each step in time.
struct Layout {
  Index rows = 0;
  Index size = 0;  ///< the values in a row's frame, or 0 if the steps are samples
  /// Real frames are magnitudes, and never negative.
  bool may_be_real = true, may_be_complex = false;

  static Layout spectra(Index rows, Index bins) noexcept { return {rows, bins, false, true}; }
};

/// `process_offline` and `method_stream` run any method from this. They cut a signal's channels
/// into groups of `channels`, and make a processor for each group.
template <class T>
struct Method {
  const Framing<T>& framing;
  std::function<std::unique_ptr<FrameProcessor<T>>(Index group)> make;
  /// About how many real numbers a processor holds.
  double values_held = 0;

  Index channels = 1;
  /// Whether it reads the channels' spectra.
  bool analyses = true;
  /// The rows that its caller gives it with each frame, such as the sources' magnitudes.
  Layout given = {};
  /// The spectra that it gives for each frame.
  Index outputs = 1;
  /// Whether those are only magnitudes, in their real parts. Then no waveform is made of them.
  bool gives_magnitudes = false;

  /// The frames that must follow a frame before it is popped, unless the signal ends first.
  Index delay = 0;
  /// If its analysis has a hop of its own (see `FrameProcessor::position`), the longest.
  Index longest_own_hop = 0;
  /// The losses in its trace.
  Index iterations = 0;

  /// Whether its frames go on into silence until they cover the output, as an effect's do.
  /// Otherwise they are those of `stft`, and an end with less than `weak_coverage` is damped.
  bool ends_in_silence = false;
  double weak_coverage = weak_for_transforms;
  /// Whether its waveforms then share out what they lack of its one channel.
  bool sums_to_input = false;
};

/// The method that `methods/NAME.cpp` defines as `NAME_method`, for a signal of `channels`.
template <class T>
Method<T> method_named(std::string_view name, const Framing<T>& framing, Index channels,
                       const Settings& settings);

/// The last line of such a file.
#define PF_METHOD(name)                                                                \
  template Method<float> name##_method(const Framing<float>&, Index, const Settings&); \
  template Method<double> name##_method(const Framing<double>&, Index, const Settings&);

}  // namespace phasefast
