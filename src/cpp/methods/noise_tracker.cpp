// An estimator of speech and noise that needs no model, and the denoiser that it makes.
#include <optional>

#include "frames/frame_processor.hpp"
#include "noise/floor.hpp"

namespace phasefast {
namespace {

/// Time constants, in seconds. With a shorter one the noise would climb into a weak voice. A longer
/// one for speech would blur its onsets, and a shorter one let peaks of the noise through as tones.
constexpr double noise_time = 0.5, speech_time = 0.08;

// Power ratios: that of speech where it is present, the least assumed of it, one at which speech is
// certain, and a cap that keeps squares in range.
constexpr double typical_snr = 31.6, least_snr = 0.003, certain_snr = 40, greatest_snr = 1e12;

/// The noise may swell to 8 dB over its floor, as wind and waves do. What is louder is signal.
constexpr double greatest_swell = 2.5;

struct TrackerSettings {
  double sample_rate;
  Index hop_length;
  double least_gain;
  /// Whether it waits for some seconds of what follows.
  bool look_ahead;
  /// Give the speech under the mixture's phase, and not the magnitudes of speech and of noise.
  bool denoise;
  /// The floor of each bin of each channel, to be used instead of looking for one; or empty.
  std::vector<double> known_floor;

  double rate_for(double time_constant) const noexcept {
    return -std::expm1(-double(hop_length) / sample_rate / time_constant);
  }
};

/// Follows the noise level of each bin, just above its `NoiseFloor`, weighted by the probability
/// that it holds no speech (Gerkmann and Hendriks, 2012). It splits the mixture by a
/// decision-directed Wiener gain (Ephraim and Malah, 1984). Its state is amplitudes, never powers,
/// so it works at any level.
template <class T>
class NoiseTracker final : public FrameProcessor<T> {
  using V = Vec<T>;

  /// A channel's state. After these come the frames that wait, and then the floor's rows.
  enum Row { noise_level, last_speech, waiting };
  enum ScratchRow { newest_levels, oldest_levels, discarded, known_floors };

 public:
  /// It has no state until it is given `channels`, so one with none can say what it would hold.
  NoiseTracker(Index bins, const TrackerSettings& settings, Index channels, Index group)
      : channels_(channels),
        bins_(bins),
        denoise_(settings.denoise),
        noise_rate_(T(settings.rate_for(noise_time))),
        speech_rate_(T(settings.rate_for(speech_time))),
        least_gain_(T(settings.least_gain)),
        scratch_(known_floors + channels, bins) {
    if (settings.known_floor.empty()) {
      floor_.emplace(bins, settings.sample_rate, settings.hop_length, settings.look_ahead);
    }
    state_ = {allocation_size(channels, state_rows()), state_columns()};
    const Index first = group * channels * bins;
    require(floor_ || first + channels * bins <= std::ssize(settings.known_floor), "each floor");
    for (Index i = 0; !floor_ && i < channels * bins; ++i) {
      scratch_[known_floors + i / bins][i % bins] =
          T(std::min<double>(settings.known_floor[first + i], std::numeric_limits<T>::max()));
    }
  }

  Index delay() const noexcept { return floor_ ? floor_->delay() : 0; }
  Index state_rows() const noexcept { return floor_row() + (floor_ ? floor_->state_rows() : 0); }
  Index state_columns() const noexcept { return floor_ ? floor_->state_columns() : bins_; }

  void push(const Frame<T>& frame) noexcept override {
    frame_ = frame;
    // Nothing is given for these frames, but the floor must hear them.
    if (frame.number < delay()) step({{scratch_[discarded], scratch_[discarded]}});
  }

  void pop(SpectrumSpan<T> outputs) noexcept override { step(outputs); }
  void reset() noexcept override { state_.clear(); }

  std::span<T> state() noexcept override {
    return {state_[0], static_cast<std::size_t>(channels_ * state_rows() * state_.stride())};
  }

 private:
  Index floor_row() const noexcept { return waiting + 2 * delay(); }

  const T* levels_of(Spectrum<T> spectrum, ScratchRow row) noexcept {
    T* levels = scratch_[row];
    for (Index k = 0; k < bins_; k += lanes<V>) store(levels + k, magnitude_of(load(spectrum + k)));
    return levels;
  }

  /// Splits the frame that is due, which before the signal is silence, and hears the newest.
  void step(SpectrumSpan<T> outputs) noexcept {
    const Index t = frame_.number, late = delay();
    for (Index c = 0; c < channels_; ++c) {
      const StateRows<T> state{state_[c * state_rows()], state_.stride()};
      const Spectrum<T> newest = frame_.spectra[c];
      const Spectrum<T> due = late > 0 ? state.spectrum(waiting + 2 * (t % late)) : newest;
      const T* levels = levels_of(newest, newest_levels);
      T* kept = outputs[c].re;
      split(late > 0 ? levels_of(due, oldest_levels) : levels,
            floor_ ? floor_->floor(state + floor_row(), t) : scratch_[known_floors + c],
            state[noise_level], state[last_speech], kept,
            denoise_ ? outputs[c].im : outputs[channels_ + c].re);
      for (Index k = 0; denoise_ && k < bins_; k += lanes<V>) {
        store(outputs[c] + k, with_magnitude(load(due + k), load(kept + k)));
      }
      if (late > 0) copy(newest, bins_, due);
      if (floor_) floor_->add(state + floor_row(), t, newest, levels);
    }
  }

  void split(const T* levels, const T* floor, T* noises, T* speeches, T* kept,
             T* removed) const noexcept;

  Index channels_, bins_;
  bool denoise_;
  T noise_rate_, speech_rate_, least_gain_;
  std::optional<NoiseFloor<T>> floor_;  // none if the floor is known
  Rows<T> state_, scratch_;
  Frame<T> frame_{};
};

template <class T>
void NoiseTracker<T>::split(const T* levels, const T* floor, T* noises, T* speeches, T* kept,
                            T* removed) const noexcept {
  const V one(T{1}), zero(T{0}), tiny(std::numeric_limits<T>::min());
  const auto snr = [&](V level, V noise) PF_LAMBDA {
    const V ratio = min(level / max(noise, tiny), V(T(std::sqrt(greatest_snr))));
    return ratio * ratio;
  };
  // Two loops, since one would be a chain too long for the processor to overlap.
  for (Index k = 0; k < bins_; k += lanes<V>) {
    const V level = load(levels + k), lowest = load(floor + k);
    const V highest = min(lowest * T(greatest_swell), V(std::numeric_limits<T>::max()));
    const V noise = min(max(load(noises + k), lowest), highest);
    const V before = min(snr(level, noise), V(T(certain_snr)));
    const V odds = T(1 + typical_snr) * exp(before * T(-typical_snr / (1 + typical_snr)));
    // Digital silence says nothing about the noise.
    const V rate = select(level > zero, noise_rate_ * odds / (one + odds), zero);
    store(noises + k, min(noise * sqrt((one - rate) + rate * before), highest));
  }
  for (Index k = 0; k < bins_; k += lanes<V>) {
    const V level = load(levels + k), noise = load(noises + k);
    const V recent = snr(load(speeches + k), noise), now = max(snr(level, noise) - one, zero);
    const V prior = max(recent + speech_rate_ * (now - recent), V(T(least_snr)));
    const V rest = level / (one + prior);
    const V speech = min(rest * prior, level);
    store(speeches + k, speech);
    store(kept + k, max(speech, level * least_gain_));
    store(removed + k, min(rest, level * (1 - least_gain_)));
  }
}

}  // namespace

template <class T>
Method<T> noise_tracker_method(const Framing<T>& framing, Index channels,
                               const Settings& settings) {
  const auto floor = settings.values("floor");
  const TrackerSettings own{settings.number("sample_rate", 1, 1e9),
                            settings.integer("hop_length", 1),
                            settings.number("least_gain", 0, 1),
                            settings.flag("look_ahead"),
                            settings.flag("denoise"),
                            {floor.begin(), floor.end()}};
  const NoiseTracker<T> empty(framing.bins, own, 0, 0);
  return {.framing = framing,
          .make =
              [own, channels, bins = framing.bins](Index group) {
                return std::make_unique<NoiseTracker<T>>(bins, own, channels, group);
              },
          .values_held = double(channels) * empty.state_rows() * padded<T>(empty.state_columns()),
          .channels = channels,
          .outputs = own.denoise ? channels : 2 * channels,
          .gives_magnitudes = !own.denoise,
          .delay = empty.delay(),
          .ends_in_silence = true};
}

PF_METHOD(noise_tracker)

}  // namespace phasefast
