#include "stream/noise_tracker.hpp"

#include "runtime/subnormals.hpp"
#include "stream/noise_floor.hpp"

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

/// After these come the magnitudes of the frames that wait, and then the floor's rows.
enum TrackerRow { noise_level, last_speech, waiting_levels };

template <class T>
T rate_for(double time_constant, const TrackerSettings<T>& settings) {
  return T(-std::expm1(-double(settings.hop_length) / settings.sample_rate / time_constant));
}

}  // namespace

template <class T>
NoiseTracker<T>::NoiseTracker(Index channels, Index bins, const TrackerSettings<T>& settings)
    : channels_(channels),
      bins_(bins),
      floor_(settings.known_floor.rows > 0
                 ? nullptr
                 : std::make_unique<NoiseFloor<T>>(bins, settings.sample_rate, settings.hop_length,
                                                   settings.look_ahead)),
      delay_(floor_ ? floor_->delay() : 0),
      channel_rows_(waiting_levels + delay_ + (floor_ ? floor_->state_rows() : 0)),
      columns_(floor_ ? floor_->state_columns() : bins),
      noise_rate_(rate_for(noise_time, settings)),
      speech_rate_(rate_for(speech_time, settings)),
      least_gain_(settings.least_gain),
      known_floor_(settings.known_floor.rows, bins),
      state_(allocation_size(channels, channel_rows_), columns_),
      levels_(1, bins) {
  for (Index c = 0; c < settings.known_floor.rows; ++c) {
    std::copy_n(settings.known_floor[c].data(), bins, known_floor_[c]);
  }
}

template <class T>
NoiseTracker<T>::~NoiseTracker() = default;

template <class T>
void NoiseTracker<T>::reset() noexcept {
  frames_ = 0;
  state_.clear();
}

template <class T>
void NoiseTracker<T>::process(FrameBlock<const T> mixture, FrameBlock<T> magnitudes) noexcept {
  const FlushSubnormals flush;
  T* levels = levels_[0];
  for (Index c = 0; c < channels_; ++c) {
    const StateRows<T> state{state_[c * channel_rows_], state_.stride()};
    const StateRows<T> floor_state = state + (waiting_levels + delay_);
    for (Index i = 0, t = frames_; i < mixture.count; ++i, ++t) {
      const std::complex<T>* frame = mixture.spectrum(i, c);
      for_each_vector<T>(bins_, [&](Index k, Index n) PF_LAMBDA {
        store(levels + k, magnitude_of(load(frame + k, n)));
      });
      T* due = delay_ > 0 ? state[waiting_levels + t % delay_] : levels;
      split(due, floor_ ? floor_->floor(floor_state, t) : known_floor_[c], state[noise_level],
            state[last_speech], magnitudes.values(i, c, 0), magnitudes.values(i, c, 1));
      if (delay_ > 0) std::copy_n(levels, bins_, due);
      if (floor_) floor_->add(floor_state, t, frame, levels);
    }
  }
  frames_ += mixture.count;
}

template <class T>
void NoiseTracker<T>::split(const T* levels, const T* floor, T* noises, T* speeches, T* kept,
                            T* removed) const noexcept {
  using V = Vec<T>;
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
  for_each_vector<T>(bins_, [&](Index k, Index n) PF_LAMBDA {
    const V level = load(levels + k), noise = load(noises + k);
    const V recent = snr(load(speeches + k), noise), now = max(snr(level, noise) - one, zero);
    const V prior = max(recent + speech_rate_ * (now - recent), V(T(least_snr)));
    const V rest = level / (one + prior);
    const V speech = min(rest * prior, level);
    store(speeches + k, speech);
    store(kept + k, max(speech, level * least_gain_), n);
    store(removed + k, min(rest, level * (1 - least_gain_)), n);
  });
}

template <class T>
void NoiseTracker<T>::save(Signals<T> state) const noexcept {
  for (Index i = 0; i < state.rows; ++i) std::copy_n(state_[i], columns_, state[i].data());
}

template <class T>
void NoiseTracker<T>::restore(Signals<const T> state, Index taken) noexcept {
  for (Index i = 0; i < state.rows; ++i) std::copy_n(state[i].data(), columns_, state_[i]);
  frames_ = taken;
}

template class NoiseTracker<float>;
template class NoiseTracker<double>;

}  // namespace phasefast
