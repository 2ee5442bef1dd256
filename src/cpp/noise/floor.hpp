// The level under which a signal has not fallen for seconds, as far as that is noise.
#pragma once

#include <array>
#include <span>

#include "noise/survey.hpp"

namespace phasefast {

/// Takes each bin's least bound over a span of glimpses, as in Martin's minimum statistics (2001).
/// That is trusted as far as the span has been heard, and as the signal rests on it: speech does in
/// its pauses, and music does not.
///
/// With lookahead, a moment's floor is the highest of those of all the spans that hold it. One of
/// them lies clear of any fade or quiet passage nearby. Without, it is the highest of a few spans
/// that end now.
template <class T>
class NoiseFloor {
  using V = Vec<T>;

  /// Speech pauses within a span. Its glimpses are bounded for hops that are longer than a step.
  static constexpr double span_seconds = 2.5;
  static constexpr Index shortest_span = 4, longest_span = 64;

  /// The least of fewer glimpses than a span's is higher, by their share to minus this power.
  static constexpr T bias_of_few = T(0.06);

  /// Without lookahead, the last half and quarter of the span count too, so as to follow a rise.
  static constexpr Index halvings = 2;

  /// Each band is judged by itself, so that hiss is found above music.
  static constexpr std::array band_edges{1000.0, 2500.0, 5000.0};
  static constexpr Index bands = band_edges.size() + 1;

  /// A band rests on its floor if one glimpse in ten is within 2 dB of it. Each dB more takes 4 dB
  /// off that floor. The worst band takes as much off them all, up to 10 dB.
  static constexpr Index glimpses_per_rest = 10;
  static constexpr T resting_ratio = T(1.26), least_shared_trust = T(0.316);

  /// A span that is only partly heard is trusted in proportion, unless all bands rest in about this
  /// many of its glimpses: half a second, which no consonant lasts.
  static constexpr Index convincing_rest = 7;

  /// Hum stands out of the floor throughout a span, is as low in one half of it as in the other,
  /// and lies 6 dB under some other sound. A held note has nothing louder beside it. Noise by
  /// itself peaks at up to `noise_crest` times its floor.
  static constexpr T hum_prominence = T(1.5), hum_drift = T(1.4), hum_contrast = 2;
  static constexpr T noise_crest = T(2.5);

  /// The first rows have a column for each glimpse of the span.
  enum Row {
    was_heard = NoiseSurvey<T>::state_rows,
    band_levels,
    hum = band_levels + bands,
    rings
  };
  enum ScratchRow { least, newer, older, loudest, candidate, scratch_rows };

 public:
  NoiseFloor(Index bins, double sample_rate, Index hop_length, bool look_ahead)
      : survey_(bins, sample_rate, hop_length),
        bins_(bins),
        span_(std::clamp<Index>(
            std::llround(span_seconds * sample_rate / (double(survey_.step) * double(hop_length))),
            shortest_span, longest_span)),
        look_ahead_(look_ahead),
        floors_(look_ahead ? span_ + 1 : 1),
        scratch_(scratch_rows, bins) {
    for (Index b = 1; b < bands; ++b) edges_[b] = survey_.bins_under(band_edges[b - 1]);
    edges_[bands] = bins;
  }

  Index state_rows() const noexcept { return rings + 2 * span_ + floors_; }
  Index state_columns() const noexcept { return std::max(bins_, span_); }

  /// In frames.
  Index delay() const noexcept { return look_ahead_ ? floors_ * survey_.step : 0; }

  /// The floor of frame `t - delay()`, until frame `t` is added.
  const T* floor(StateRows<T> state, Index t) const noexcept {
    return floors(state)[t / survey_.step % floors_];
  }

  /// Adds frame `t`, whose magnitudes are `levels`.
  void add(StateRows<T> state, Index t, Spectrum<T> frame, const T* levels) noexcept {
    survey_.add(state, t, frame, levels);
    if ((t + 1) % survey_.step != 0) return;
    const Index step = t / survey_.step, now = step % span_;
    state[was_heard][now] = survey_.finish(state, means(state)[now], bounds(state)[now]);
    for (Index b = 0; b < bands; ++b) state[band_levels + b][now] = level_of(means(state)[now], b);

    Index heard[longest_span], count = 0;  // the newest first
    Index counts[halvings + 1]{};
    for (Index age = 0; age < span_; ++age) {
      const Index glimpse = (now + span_ - age) % span_;
      if (state[was_heard][glimpse] > 0) heard[count++] = glimpse;
      for (Index h = 0; h <= halvings; ++h) counts[h] = age < span_ >> h ? count : counts[h];
    }

    std::fill_n(floors(state)[step % floors_], bins_, T{0});
    for (Index h = 0; h <= (look_ahead_ ? 0 : halvings) && counts[h] > 0; ++h) {
      const std::span<const Index> glimpses(heard, counts[h]);
      fold(bounds(state), glimpses, scratch_[least], lower);
      scale(scratch_[least], {0, bins_}, std::pow(T(counts[h]) / T(span_), bias_of_few));
      if (h == 0) find_hum(state, glimpses);
      raise_floors(state, glimpses);
    }
  }

 private:
  static constexpr auto lower = [](V a, V b) PF_LAMBDA { return min(a, b); };
  static constexpr auto higher = [](V a, V b) PF_LAMBDA { return max(a, b); };

  StateRows<T> means(StateRows<T> state) const noexcept { return state + rings; }
  StateRows<T> bounds(StateRows<T> state) const noexcept { return state + (rings + span_); }
  StateRows<T> floors(StateRows<T> state) const noexcept { return state + (rings + 2 * span_); }

  T level_of(const T* row, Index band) const noexcept {
    return rms_of(row + edges_[band], edges_[band + 1] - edges_[band]);
  }

  static void scale(T* row, Range range, T factor) noexcept {
    for (Index k = range.begin; k < range.end; ++k) row[k] *= factor;
  }

  template <class Choose>
  void combine(const T* from, T* to, Choose choose) const noexcept {
    for (Index k = 0; k < bins_; k += lanes<V>) store(to + k, choose(load(to + k), load(from + k)));
  }

  template <class Choose>
  void fold(StateRows<T> ring, std::span<const Index> glimpses, T* to, Choose choose) noexcept {
    std::copy_n(ring[glimpses[0]], bins_, to);
    for (const Index glimpse : glimpses.subspan(1)) combine(ring[glimpse], to, choose);
  }

  /// Hum that has been found stays known for as long as it sounds, also when nothing else does.
  void find_hum(StateRows<T> state, std::span<const Index> glimpses) noexcept {
    fold(means(state), glimpses.first((glimpses.size() + 1) / 2), scratch_[newer], lower);
    fold(means(state), glimpses.subspan(glimpses.size() / 2), scratch_[older], lower);
    fold(means(state), glimpses, scratch_[loudest], higher);
    T *tones = scratch_[candidate], *others = scratch_[loudest], *steady = scratch_[older];
    for (Index k = 0; k < bins_; k += lanes<V>) {
      const V a = load(scratch_[newer] + k), b = load(scratch_[older] + k), lowest = min(a, b);
      const V floor = load(scratch_[least] + k), zero(T{0});
      const auto is_tone = lowest > hum_prominence * floor;
      store(tones + k, select(is_tone, lowest, zero));
      store(others + k, select(is_tone, zero, max(load(others + k) - noise_crest * floor, zero)));
      store(steady + k, select(is_tone & (max(a, b) < hum_drift * lowest), lowest, zero));
      store(state[hum] + k, min(load(state[hum] + k), lowest));
    }
    if (std::ssize(glimpses) == span_ &&
        rms_of(others, bins_) > hum_contrast * rms_of(tones, bins_)) {
      combine(steady, state[hum], higher);
    }
  }

  void raise_floors(StateRows<T> state, std::span<const Index> glimpses) noexcept {
    T* floor = scratch_[least];
    combine(state[hum], floor, higher);
    T ceilings[bands], trusts[bands];
    for (Index b = 0; b < bands; ++b) {
      ceilings[b] = resting_ratio * level_of(floor, b);
      const T rest = resting_level(state[band_levels + b], glimpses);
      const T fit = ceilings[b] < rest ? ceilings[b] / rest : 1;
      trusts[b] = (fit * fit) * (fit * fit);
    }
    const auto resting = std::ranges::count_if(glimpses, [&](Index glimpse) {
      bool rests = true;
      for (Index b = 0; b < bands; ++b) rests &= state[band_levels + b][glimpse] <= ceilings[b];
      return rests;
    });
    const T rested = std::min(T(resting) / T(convincing_rest), T{1});
    const T evidence = std::max(T(glimpses.size()) / T(span_), rested * rested * rested);
    const T shared = std::max(std::ranges::min(trusts), least_shared_trust) * evidence;
    for (Index b = 0; b < bands; ++b) scale(floor, {edges_[b], edges_[b + 1]}, trusts[b] * shared);
    for (Index i = 0; i < floors_; ++i) combine(floor, floors(state)[i], higher);
  }

  static T resting_level(const T* levels, std::span<const Index> glimpses) noexcept {
    T sorted[longest_span];
    const Index count = std::ssize(glimpses), rank = count / glimpses_per_rest;
    // A restored state may hold NaN, which must not reach a sort.
    for (Index i = 0; i < count; ++i) sorted[i] = std::max(T{0}, levels[glimpses[i]]);
    std::nth_element(sorted, sorted + rank, sorted + count);
    return sorted[rank];
  }

  NoiseSurvey<T> survey_;
  Index bins_, span_;
  bool look_ahead_;
  Index floors_;  // one for each step that waits for its floor
  Index edges_[bands + 1]{};
  Rows<T> scratch_;
};

}  // namespace phasefast
