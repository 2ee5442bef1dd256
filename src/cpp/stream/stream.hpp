// Block-by-block processing, for any number of channels.
#pragma once

#include "frames/method.hpp"
#include "stream/block.hpp"
#include "transform/spectrogram.hpp"

namespace phasefast {

/// How a method is fed.
struct Schedule {
  /// Samples, whose given rows come from an estimator; or else frames, which bring their own.
  bool takes_samples = true;
  Index frames_per_call = 1;
  Index estimator_delay = 0;  ///< the frames by which the estimator's answers lag
};

/// A stream allocates when it is made and never after, and takes no lock. Its caller checks a block
/// and asks for the length of the result first. `process` and `flush` then cannot fail, so a call
/// that does fail has changed nothing.
template <class T>
class Stream {
 public:
  struct Shape {
    Layout input, output, given = {};
    /// What an estimator is shown in one call, if the stream has one.
    Layout shown = {};
    Index frames_per_call = 0;
    /// Whether it gives a sample for each that it takes. Only then may it write over its input.
    bool in_step = false;
  };

  explicit Stream(Shape shape) noexcept : shape(shape) {}
  virtual ~Stream() = default;

  const Shape shape;

  /// The samples or frames that it has taken since it was reset.
  virtual Index taken() const noexcept = 0;
  virtual void reset() noexcept = 0;

  /// The samples by which the output is late, if the input is samples.
  virtual Index latency() const noexcept { return 0; }

  /// The length of the output for an input of `length`.
  virtual Index length_from(Index length) const noexcept = 0;
  virtual void process(Block<const T> input, Block<const T> given, Block<T> output) noexcept = 0;

  /// The length of what is held back. A stream of frames may be asked for any other.
  virtual Index length_left() const noexcept = 0;
  /// Ends the signal, and resets.
  virtual void flush(Block<const T> given, Block<T> output) noexcept = 0;

  /// The calls of the estimator that come before `process` and before `flush`. Its answers, joined,
  /// are then `given`.
  virtual Index calls_from(Index /*samples*/) const noexcept { return 0; }
  virtual Index calls_left() const noexcept { return 0; }
  /// The frames for one of those calls; before `flush`, `input` is empty. This changes nothing.
  virtual void show(Block<const T> /*input*/, Index /*call*/, Block<T> /*frames*/) noexcept {}

  /// Takes the setting that may change between blocks, if there is one.
  virtual void set_control(double) noexcept {}

  /// If the stream can be saved, all that it remembers is this, and `taken`.
  virtual std::span<T> state() noexcept { return {}; }
  virtual void resume(Index /*taken*/) noexcept {}
};

/// Is told about how many bytes a stream needs, before they are allocated, and may throw.
using MemoryCheck = std::function<void(double bytes)>;

/// Runs a method, which must outlive the stream. Samples give as many samples, `latency` later,
/// unless the method has a hop of its own. Anything else gives what it completes.
template <class T>
std::unique_ptr<Stream<T>> method_stream(const Method<T>& method, Index channels, Schedule schedule,
                                         const MemoryCheck& check);

/// Samples in, frames out. The framing must outlive the stream.
template <class T>
std::unique_ptr<Stream<T>> stft_stream(const Framing<T>& framing, Index channels,
                                       const MemoryCheck& check);

/// The same for the frames' features. Its caller refuses samples that could make one overflow.
template <class T>
std::unique_ptr<Stream<T>> spectrogram_stream(const Framing<T>& framing, Features<T> features,
                                              Index channels, const MemoryCheck& check);

/// Rotation by a linear-phase Hilbert filter, beside a delay that matches it. The settings are the
/// `sample_rate`, and `low_hz`, from where it is accurate; or any other `taps`. Its control is the
/// angle.
template <class T>
std::unique_ptr<Stream<T>> rotator_stream(const Settings& settings, Index channels,
                                          const MemoryCheck& check);

}  // namespace phasefast
