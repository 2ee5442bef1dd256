// An estimator of speech and noise that needs no model.
#pragma once

#include "stream/streams.hpp"

namespace phasefast {

/// Follows the noise level of each bin, weighted by the probability that it holds no speech
/// (Gerkmann and Hendriks, 2012), and splits the mixture by a decision-directed Wiener gain
/// (Ephraim and Malah, 1984). Its state is amplitudes and their ratios, never powers, so it works
/// at any level.
template <class T>
class NoiseTracker final : public Stream {
 public:
  NoiseTracker(Index channels, Index bins, double hop_seconds);

  Index taken() const noexcept override { return frames_; }
  void reset() noexcept override;

  /// Writes the magnitudes of the speech and of the noise.
  void process(FrameBlock<const T> mixture, FrameBlock<T> magnitudes) noexcept;

  /// All that it remembers is `state_rows` rows of `bins`, the same for any width of vector.
  Index state_rows() const noexcept;
  Index bins() const noexcept { return bins_; }
  void save(Signals<T> state) const noexcept;
  void restore(Signals<const T> state) noexcept;

 private:
  Index channels_, bins_, frames_ = 0;
  T warm_up_frames_, noise_rate_, presence_rate_, speech_rate_;
  Rows<T> state_;
};

}  // namespace phasefast
