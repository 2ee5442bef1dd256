// Where a stretcher takes each frame from, and at what pitch it plays it.
#pragma once

#include <cmath>

#include "runtime/settings.hpp"

namespace phasefast {

/// The limits of the speed, and of the ratio of frequencies.
inline constexpr double least_ratio = 0.25, greatest_ratio = 4;

/// A speed and a pitch that are steady until they are set again, or else a table of either with an
/// entry for each frame.
class Course {
 public:
  /// The tables must outlive it.
  Course(const Settings& settings, Index hop)
      : hop_(double(hop)),
        rate_(settings.number("rate", least_ratio, greatest_ratio)),
        pitch_(settings.number("pitch", least_ratio, greatest_ratio)),
        positions_(settings.values("positions")),
        pitches_(settings.values("pitches")) {
    for (Index t = 0; t < std::ssize(positions_); ++t) {
      require(t ? is_ratio((positions_[t] - positions_[t - 1]) / hop_) : positions_[t] == 0,
              "positions that rise from 0 at a speed within its limits");
    }
    require(std::ranges::all_of(pitches_, is_ratio), "pitches within their limits");
    reset();
  }

  void reset() noexcept {
    anchor_frame_ = std::max<Index>(std::ssize(positions_) - 1, 0);
    anchor_ = positions_.empty() ? 0 : positions_.back();
  }

  /// The input's sample at the centre of frame `t`.
  double position(Index t) const noexcept {
    return t < std::ssize(positions_) ? positions_[t]
                                      : anchor_ + double(t - anchor_frame_) * (hop_ * rate_);
  }

  /// The speed from frame `t` to the next.
  double rate(Index t) const noexcept {
    return t + 1 < std::ssize(positions_) ? (positions_[t + 1] - positions_[t]) / hop_ : rate_;
  }

  double pitch(Index t) const noexcept {
    return pitches_.empty() ? pitch_ : pitches_[std::min(t, std::ssize(pitches_) - 1)];
  }

  /// Halves go to the even side, as in Python.
  Index output_length(Index samples) const noexcept {
    return Index(
        std::nearbyint(double(anchor_frame_) * hop_ + (double(samples) - anchor_) / rate_));
  }

  /// It holds from frame `t` on, unless there is a table.
  void set_rate(double rate, Index t) noexcept {
    if (rate == rate_ || !is_ratio(rate) || !positions_.empty()) return;
    anchor_ = position(t);
    anchor_frame_ = t;
    rate_ = rate;
  }

  void set_pitch(double pitch) noexcept {
    if (is_ratio(pitch)) pitch_ = pitch;
  }

  bool keeps_speed() const noexcept { return rate_ == 1 && positions_.empty(); }
  bool keeps_pitch() const noexcept { return pitch_ == 1 && pitches_.empty(); }

 private:
  static bool is_ratio(double ratio) noexcept {
    constexpr double rounding = 1 + 1e-4;
    return ratio >= least_ratio / rounding && ratio <= greatest_ratio * rounding;
  }

  double hop_, rate_, pitch_;
  std::span<const double> positions_, pitches_;
  Index anchor_frame_ = 0;  // from which the speed is steady
  double anchor_ = 0;       // its position
};

}  // namespace phasefast
