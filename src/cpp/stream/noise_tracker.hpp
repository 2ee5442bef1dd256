// An estimator of speech and noise that needs no model.
#pragma once

#include "stream/streams.hpp"

namespace phasefast {

template <class T>
class NoiseFloor;

template <class T>
struct TrackerSettings {
  double sample_rate;
  Index hop_length;
  T least_gain = 0;
  /// Whether its answers wait for some seconds of what follows.
  bool look_ahead = false;
  /// Each channel's floor, to be used instead of looking for one; or no rows.
  Signals<const T> known_floor{};
};

/// Follows the noise level of each bin, just above its `NoiseFloor`, weighted by the probability
/// that it holds no speech (Gerkmann and Hendriks, 2012). It splits the mixture by a
/// decision-directed Wiener gain (Ephraim and Malah, 1984). Its state is amplitudes, never powers,
/// so it works at any level.
template <class T>
class NoiseTracker final : public Stream {
 public:
  NoiseTracker(Index channels, Index bins, const TrackerSettings<T>& settings);
  ~NoiseTracker() override;

  Index taken() const noexcept override { return frames_; }
  void reset() noexcept override;

  /// The frames by which its answers lag.
  Index delay() const noexcept { return delay_; }

  /// Writes the magnitudes of the speech and of the noise.
  void process(FrameBlock<const T> mixture, FrameBlock<T> magnitudes) noexcept;

  /// All that it remembers is `taken` and a matrix, the same for any width of vector.
  Index state_rows() const noexcept { return channels_ * channel_rows_; }
  Index state_columns() const noexcept { return columns_; }
  void save(Signals<T> state) const noexcept;
  void restore(Signals<const T> state, Index taken) noexcept;

 private:
  void split(const T* levels, const T* floor, T* noises, T* speeches, T* kept,
             T* removed) const noexcept;

  Index channels_, bins_, frames_ = 0;
  std::unique_ptr<NoiseFloor<T>> floor_;  // none if the floor is known
  Index delay_, channel_rows_, columns_;
  T noise_rate_, speech_rate_, least_gain_;
  Rows<T> known_floor_, state_, levels_;
};

}  // namespace phasefast
