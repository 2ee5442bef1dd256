// Block-by-block processing, for any number of channels.
//
// A stream allocates when it is made and never after, and takes no lock. Its caller checks a block
// and asks for the size of the result first. `process` and `flush` then cannot fail, so a call that
// does fail has changed nothing. `flush` also resets.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "stream/blocks.hpp"
#include "transform/framing.hpp"

namespace phasefast {

template <class T>
class FrameProcessor;

template <class T>
struct TrackerSettings;

/// A way to separate frame by frame: makes the processor for one channel.
template <class T>
struct Method {
  std::function<std::unique_ptr<FrameProcessor<T>>(const Framing<T>&, Index sources)> make;
  /// Whether the waveforms share out what they lack of the mixture.
  bool sums_to_mixture = true;
};

class Stream {
 public:
  virtual ~Stream() = default;

  /// The samples or frames that it has taken since it was reset.
  virtual Index taken() const noexcept = 0;
  virtual void reset() noexcept = 0;
};

template <class T>
class StftStream : public Stream {
 public:
  static std::unique_ptr<StftStream> make(const Framing<T>& framing, Index channels);

  virtual Index frames_from(Index samples) const noexcept = 0;
  virtual void process(Block<const T> block, FrameBlock<T> frames) noexcept = 0;

  virtual Index frames_left() const noexcept = 0;
  virtual void flush(FrameBlock<T> frames) noexcept = 0;
};

/// Frames in, samples out: the inverse STFT of one signal, or the sources of a mixture.
template <class T>
class SynthesisStream : public Stream {
 public:
  static std::unique_ptr<SynthesisStream> inverse(const Framing<T>& framing, Index channels);

  /// `sources` counts the residual, if there is one.
  static std::unique_ptr<SynthesisStream> separating(const Framing<T>& framing, Index channels,
                                                     Index sources, bool residual,
                                                     const Method<T>& method);

  /// The samples that it has given since it was reset.
  virtual Index given() const noexcept = 0;

  virtual Index samples_from(Index frames) const noexcept = 0;
  /// An inverse does not read `sources`.
  virtual void process(FrameBlock<const T> frames, FrameBlock<const T> sources,
                       Block<T> samples) noexcept = 0;

  /// The signal ends after `samples`.
  virtual void flush(Block<T> samples) noexcept = 0;
};

/// When an estimator is called, and what it answers about.
struct Schedule {
  Index frames_per_call;
  Index estimator_delay;  ///< the frames by which its answers lag
};

/// Samples in, and as many of each source out, `latency` later. The caller shows the estimator the
/// frames of each call that is due, and hands its answers to `process` or `flush`.
template <class T>
class SeparatorStream : public Stream {
 public:
  /// The framing must be centred, with zeros. `sources` counts the residual, if there is one.
  static std::unique_ptr<SeparatorStream> make(const Framing<T>& framing, Index channels,
                                               Index sources, bool residual,
                                               const Method<T>& method, Schedule schedule);

  virtual Index latency() const noexcept = 0;

  virtual Index calls_from(Index samples) const noexcept = 0;
  virtual Index calls_left() const noexcept = 0;

  /// The frames for one of the calls that `block` makes due, or with an empty block, that are left.
  /// This changes nothing.
  virtual void frames_for(Block<const T> block, Index call, FrameBlock<T> frames) noexcept = 0;

  /// `estimates` has the answers to those calls, joined.
  virtual void process(Block<const T> block, FrameBlock<const T> estimates,
                       Block<T> sources) noexcept = 0;
  virtual void flush(FrameBlock<const T> estimates, Block<T> sources) noexcept = 0;
};

/// Samples in, and as many out, `latency` later.
template <class T>
class FilterStream : public Stream {
 public:
  virtual Index latency() const noexcept = 0;

  /// `filtered` may be `block` itself.
  virtual void process(Block<const T> block, Block<T> filtered) noexcept = 0;
  virtual void flush(Block<T> filtered) noexcept = 0;
};

/// Rotation by a linear-phase Hilbert filter, beside a delay that matches it.
template <class T>
class RotatorStream : public FilterStream<T> {
 public:
  /// `taps` has an odd size. A change of angle is spread over `glide` samples.
  static std::unique_ptr<RotatorStream> make(std::span<const double> taps, Index channels,
                                             Index glide);

  /// Any thread may call this at any time.
  virtual void set_angle(double radians) noexcept = 0;
};

/// The speech that a `NoiseTracker` estimates, under the mixture's phase.
template <class T>
class DenoiserStream : public FilterStream<T> {
 public:
  /// The framing must be centred, with zeros.
  static std::unique_ptr<DenoiserStream> make(const Framing<T>& framing, Index channels,
                                              const TrackerSettings<T>& settings);
};

}  // namespace phasefast
