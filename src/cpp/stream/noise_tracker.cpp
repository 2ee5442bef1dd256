#include "stream/noise_tracker.hpp"

#include <cmath>

#include "phase/phasor.hpp"
#include "runtime/subnormals.hpp"

namespace phasefast {
namespace {

// In seconds: the start that is taken for noise, and three time constants.
constexpr double warm_up_time = 0.1, noise_time = 0.2, presence_time = 0.5, speech_time = 0.1;

// Power ratios: that of speech where it is present, the least assumed of it, and a cap that keeps
// squares in range.
constexpr double typical_snr = 31.6, least_snr = 0.003, greatest_snr = 1e12;

/// A bin that has seemed to be speech for long is doubted, so that a rise in the noise is followed:
/// one of 40 dB within three seconds.
constexpr double greatest_presence = 0.8;

enum TrackerRow { heard_frames, noise_level, mean_presence, last_speech, tracker_rows };

}  // namespace

template <class T>
NoiseTracker<T>::NoiseTracker(Index channels, Index bins, double hop_seconds)
    : channels_(channels),
      bins_(bins),
      warm_up_frames_(T(std::ceil(warm_up_time / hop_seconds))),
      noise_rate_(T(-std::expm1(-hop_seconds / noise_time))),
      presence_rate_(T(-std::expm1(-hop_seconds / presence_time))),
      speech_rate_(T(-std::expm1(-hop_seconds / speech_time))),
      state_(channels * tracker_rows, bins) {}

template <class T>
void NoiseTracker<T>::reset() noexcept {
  frames_ = 0;
  state_.clear();
}

template <class T>
void NoiseTracker<T>::process(FrameBlock<const T> mixture, FrameBlock<T> magnitudes) noexcept {
  using V = Vec<T>;
  const FlushSubnormals flush;
  const V one(T{1}), least_level(std::numeric_limits<T>::min()), cap = T(greatest_presence);
  const auto snr = [&](V level, V noise) PF_LAMBDA {
    const V ratio = min(level / max(noise, least_level), V(T(std::sqrt(greatest_snr))));
    return ratio * ratio;
  };
  for (Index c = 0; c < channels_; ++c) {
    for (Index t = 0; t < mixture.count; ++t) {
      for_each_vector<T>(bins_, [&](Index k, Index n) PF_LAMBDA {
        const auto state = [&](TrackerRow row)
                               PF_LAMBDA { return state_[c * tracker_rows + row] + k; };
        const V level = magnitude_of(load(mixture.spectrum(t, c) + k, n));
        const auto heard = level > V(0);  // digital silence says nothing about the noise
        const V count = load(state(heard_frames));
        const auto warm = count >= V(warm_up_frames_);
        V noise = select(count == V(0), level, load(state(noise_level)));

        const V before = snr(level, noise);
        V presence =
            one / (one + T(1 + typical_snr) * exp(before * T(-typical_snr / (1 + typical_snr))));
        V mean = load(state(mean_presence));
        mean = select(heard & warm, mean + presence_rate_ * (presence - mean), mean);
        presence = select(mean > cap, min(presence, cap), presence);
        const V rate = select(warm, noise_rate_ * (one - presence), one / (count + one));
        noise = select(heard, noise * sqrt((one - rate) + rate * before), noise);

        const V recent = snr(load(state(last_speech)), noise),
                now = max(snr(level, noise) - one, V(0));
        const V prior = max(recent + speech_rate_ * (now - recent), V(T(least_snr)));
        const V rest = level / (one + prior), speech = rest * prior;

        store(state(heard_frames), select(heard & ~warm, count + one, count));
        store(state(noise_level), noise);
        store(state(mean_presence), mean);
        store(state(last_speech), speech);
        store(magnitudes.values(t, c, 0) + k, speech, n);
        store(magnitudes.values(t, c, 1) + k, rest, n);
      });
    }
  }
  frames_ += mixture.count;
}

template <class T>
Index NoiseTracker<T>::state_rows() const noexcept {
  return channels_ * tracker_rows;
}

template <class T>
void NoiseTracker<T>::save(Signals<T> state) const noexcept {
  for (Index row = 0; row < state.rows; ++row) std::copy_n(state_[row], bins_, state[row].data());
}

template <class T>
void NoiseTracker<T>::restore(Signals<const T> state) noexcept {
  for (Index row = 0; row < state.rows; ++row) std::copy_n(state[row].data(), bins_, state_[row]);
}

template class NoiseTracker<float>;
template class NoiseTracker<double>;

}  // namespace phasefast
