// The angle by which a stretcher turns each bin, so that frames join although they have been moved.
//
// Průša and Holighaus, "Phase Vocoder Done Right" (2017): a bin takes its phase from the frame
// before or from a neighbour, by whichever path is loudest. Here it is the change of phase that is
// passed on, which is the same for all channels, and zero if no frame has moved.
#pragma once

#include "stretch/angles.hpp"

namespace phasefast {

/// How far a frame is from the one before, in lengths of the narrow frame, on the input's clock.
struct Move {
  double taken;   ///< in the input
  double played;  ///< in the output
  double rate;    ///< their ratio, but for the rounding of `taken` to samples
};

/// Works on cells: the lowest `bass_bins` bins of the long frame, then the rest of the narrow one.
template <class T>
class Turns {
 public:
  /// They reach to about 86 Hz. Any higher, and the long frame would blur low voices.
  static constexpr Index bass_bins = 16;
  /// Bin `j` of the narrow frame is cell `j + shift`, unless it is in the bass.
  static constexpr Index shift = bass_bins / 2;
  /// The zeros that cells need beyond either end.
  static constexpr Index margin = 16;

  enum Row {
    frequencies,  // in bins of the narrow frame
    sizes,
    last_sizes,
    background,  // the recent sizes, which an onset stands out from
    slopes,      // the phase of a cell less that of the one under it: minus the time of its energy
    bends,
    steps,  // what the angle gains from the cell under it
    turns,
    path_below,  // the loudness of the best path by way of the cell under it
    path_above,
    follows_below,  // 1 or 0
    follows_above,
    upward,  // what to add to the angle that is passed on, and then the sum
    downward,
    row_count,
  };

  Turns(Index channels, Index cells)
      : channels_(channels), cells_(cells), rows_(row_count, cells + 3 * margin) {
    for (Index k = 0; k < cells_; ++k) {
      table()[frequencies][k] = k < bass_bins ? T(k) / 2 : T(k - shift);
    }
  }

  void reset() noexcept {
    for (const Row each : {sizes, background, turns}) std::fill_n(table()[each], cells_, T{0});
    onset_ = {};
  }

  /// In turns, for each cell.
  const T* angles() noexcept { return table()[turns]; }
  /// The length of each cell over all channels.
  const T* magnitudes() noexcept { return table()[sizes]; }

  /// Takes each channel's cells as they are `now` and were `before`.
  void advance(SpectrumSpan<T> now, SpectrumSpan<T> before, Move move) noexcept {
    measure(now, before, move);
    follow_onset(move);
    find_bends();
    find_steps(move);
    find_paths();
    link();
    integrate();
  }

 private:
  using V = Vec<T>;
  using Mask = typename V::batch_bool_type;

  /// Up to the first of these bends a cell is part of a click. From the second it is part of a
  /// partial, even one that glides by several octaves a second.
  static constexpr T click_bend = T(0.05), partial_bend = T(0.2);
  /// A click's cell counts as at most this much of its size in the frame before, so that it follows
  /// its neighbours as it fades. By itself it would go on round the frame, and come back as an
  /// echo.
  static constexpr T click_past = T(0.9);
  /// A cell belongs to an onset if it is this many times its background. With less, onsets take in
  /// partials that were already sounding, and break them.
  static constexpr T onset_rise = 3;
  /// The share of all cells that must rise, and agree on the time, to make an onset.
  static constexpr double onset_quorum = 0.2;
  /// The background's time constant, in narrow frames.
  static constexpr double memory = 0.5;
  /// In narrow frames, an onset is followed from this far ahead to this far behind, and for as long
  /// as it can be heard if that is longer: this many hops from the centre of the output's frame.
  static constexpr double onset_ahead = 0.25, onset_behind = 0.125, heard_hops = 2;
  /// But not where the window hides it, nor where its delay would take it round the frame.
  static constexpr double farthest_seen = 0.4, farthest_moved = 0.7;

  /// A loop works on its own copy of this. It would read a member again after every store.
  struct Table {
    T* first;
    Index stride;

    T* operator[](Row row) const noexcept { return first + row * stride; }
    PF_INLINE V operator()(Row row, Index k) const noexcept { return load((*this)[row] + k); }
    PF_INLINE void set(Row row, Index k, V value) const noexcept { store((*this)[row] + k, value); }

    PF_INLINE Mask has_risen(Index k) const noexcept {
      return (*this)(sizes, k) > (*this)(background, k) * onset_rise;
    }
  };

  Table table() noexcept { return {rows_[0] + margin, rows_.stride()}; }

  template <class Body>
  PF_INLINE void for_cells(const Body& body) noexcept {
    const Table at = table();
    for (Index k = 0, cells = cells_; k < cells; k += lanes<V>) body(at, k);
  }

  /// Also carries each angle on in time, at the cell's own frequency.
  void measure(SpectrumSpan<T> now, SpectrumSpan<T> before, Move move) noexcept {
    const Index channels = channels_;
    T peak = 0;
    for (Index c = 0; c < channels; ++c) peak = std::max(peak, greatest_part(now[c], cells_));
    const V last_scale(scale_), scale = normalizer(V(peak)), level = T{1} / scale;
    scale_ = scale.get(0);
    // In three passes, since one long chain of operations would leave the processor idle. Until
    // their phases are taken, the products lie in rows that are not yet in use.
    for_cells([&](Table at, Index k) PF_LAMBDA {
      V power(0);
      Complex<V> in_time{V(0), V(0)}, in_frequency = in_time;
      for (Index c = 0; c < channels; ++c) {
        const Complex<V> z = load(now[c] + k) * scale;
        power += norm(z);
        in_time = in_time + times_conj(z, load(before[c] + k) * last_scale);
        in_frequency = in_frequency + times_conj(z, load(now[c] + (k - 1)) * scale);
      }
      at.set(last_sizes, k, at(sizes, k));
      at.set(sizes, k, sqrt(power) * level);
      store(Spectrum<T>{at[slopes], at[bends]} + k, in_frequency);
      store(Spectrum<T>{at[upward], at[downward]} + k, in_time);
    });
    for_cells([&](Table at, Index k) PF_LAMBDA {
      at.set(slopes, k, turns_of(Complex<V>{at(slopes, k), at(bends, k)}));
    });
    const V taken(T(move.taken)), gap(T(move.played - move.taken));
    const V per_turn(T(move.taken > 0 ? 1 / move.taken : 0));
    for_cells([&](Table at, Index k) PF_LAMBDA {
      const V centre = at(frequencies, k);
      const V advance = turns_of(Complex<V>{at(upward, k), at(downward, k)});
      const V frequency = centre + wrapped(advance - centre * taken) * per_turn;
      at.set(turns, k, wrapped(at(turns, k) + frequency * gap));
    });
  }

  /// An onset is many cells that rise at once and agree on the time of their energy.
  void follow_onset(Move move) noexcept {
    if (onset_.is_near) {
      onset_.time -= move.taken;
      onset_.delay += move.taken - move.played;
      const double moved = onset_.time + onset_.delay;
      const bool is_recent = onset_.time > -onset_behind || moved > -heard_hops * move.played;
      if (is_recent && moved > -farthest_moved) return;
      onset_.is_near = false;
      std::copy_n(table()[sizes], cells_, table()[background]);
    }
    const double quorum = onset_quorum * double(cells_);
    Index risen = 0;
    for_cells([&](Table at, Index k) PF_LAMBDA { risen += std::popcount(at.has_risen(k).mask()); });
    if (double(risen) > quorum) {
      Complex<V> votes{V(0), V(0)};
      for_cells([&](Table at, Index k) PF_LAMBDA {
        const V weight = select(at.has_risen(k), V(T(k >= bass_bins)), V(0));
        votes = votes + phasor_of_turns(at(slopes, k)) * weight;
      });
      const std::complex<double> sum(reduce_add(votes.re), reduce_add(votes.im));
      const double time = -std::arg(sum) / radians_per_turn<double>;
      const double earliest = -move.played - 1e-3;  // the first frame may be right on it
      const double latest = std::min({std::max(onset_ahead, (heard_hops + 1) * move.taken),
                                      farthest_seen, farthest_moved * move.rate});
      if (std::abs(sum) > quorum && time > earliest && time < latest) {
        onset_ = {true, time, time / move.rate - time};
        return;
      }
    }
    const V share(T(-std::expm1(-move.taken / memory)));
    for_cells([&](Table at, Index k) PF_LAMBDA {
      at.set(background, k, at(background, k) + share * (at(sizes, k) - at(background, k)));
    });
  }

  /// A bend is the size of the second difference of the spectrum's complex logarithm. It is 0 for a
  /// click, and 1.3 on the lobe of a steady partial.
  void find_bends() noexcept {
    const V scale(scale_), least(std::numeric_limits<T>::min());
    for_cells([&](Table at, Index k) PF_LAMBDA {
      const auto size = [&](Index i) PF_LAMBDA { return at(sizes, i) * scale; };
      const V square = size(k) * size(k), around = size(k - 1) * size(k + 1);
      const V of_level = 2 * (around - square) / (around + square + least);
      const V of_phase = wrapped(at(slopes, k + 1) - at(slopes, k)) * radians_per_turn<T>;
      at.set(bends, k, sqrt(norm(Complex<V>{of_level, of_phase})));
    });
  }

  /// Energy that lies at one moment is moved to its place. A partial's lobe is turned as a whole.
  void find_steps(Move move) noexcept {
    const V slowing(T(1 / move.rate)), delay(T(onset_.delay)), half(T{0.5});
    for_cells([&](Table at, Index k) PF_LAMBDA {
      const V bend = max(at(bends, k), at(bends, k - 1)), slope = at(slopes, k);
      const V weight = clip((partial_bend - bend) * (1 / (partial_bend - click_bend)), V(0), V(1));
      at.set(steps, k, weight * (clip(slope * slowing, -half, half) - slope));
      const V last = at(last_sizes, k);
      at.set(last_sizes, k,
             select(bend < V(click_bend), min(last, at(sizes, k) * click_past), last));
    });
    if (!onset_.is_near) return;
    for_cells([&](Table at, Index k) PF_LAMBDA {
      const Mask risen = at.has_risen(k);
      const V centre = at(frequencies, k);
      at.set(steps, k, select(risen, delay * (at(frequencies, k - 1) - centre), at(steps, k)));
      at.set(turns, k, select(risen, wrapped(-delay * centre), at(turns, k)));
      // Where it is a click it leads, rather than take an angle from a partial beside it.
      const Mask leads = risen & (max(at(bends, k), at(bends, k - 1)) < V(click_bend));
      at.set(last_sizes, k, select(leads, 2 * at(sizes, k), at(last_sizes, k)));
    });
  }

  /// The loudest path from the frame before to each cell, by way of those below and of those above.
  /// A path is as loud as its quietest cell. This does the work of the paper's heap.
  void find_paths() noexcept {
    const Table at = table();
    const T *size = at[sizes], *last = at[last_sizes];
    T *below = at[path_below], *above = at[path_above];
    T rising = 0, falling = 0;
#pragma GCC unroll 4
    for (Index k = 0, j = cells_ - 1; j >= 0; ++k, --j) {
      below[k] = rising;
      above[j] = falling;
      rising = std::min(size[k], std::max(rising, last[k]));
      falling = std::min(size[j], std::max(falling, last[j]));
    }
  }

  /// Decides where each cell takes its angle from. The paper leaves a fading cell to itself, which
  /// tears the trailing flank off a glide, so here it follows a louder neighbour.
  void link() noexcept {
    for_cells([&](Table at, Index k) PF_LAMBDA {
      // Ties go to the cell below, so that a flat spectrum has just one cell that leads.
      const auto is_below = [&](Index i) PF_LAMBDA {
        return at(path_below, i) >= max(at(path_above, i), at(last_sizes, i));
      };
      const auto is_above = [&](Index i) PF_LAMBDA {
        return at(path_above, i) > max(at(path_below, i), at(last_sizes, i));
      };
      const V size = at(sizes, k), under = at(sizes, k - 1), over = at(sizes, k + 1);
      const Mask by_below = is_below(k), by_above = is_above(k);
      // No cell follows one that follows it.
      const Mask bars_under = by_above | is_above(k - 1), bars_over = by_below | is_below(k + 1);
      const Mask below = by_below | ((under > max(size, over)) & !bars_under);
      const Mask above = by_above | ((over > max(size, under)) & !bars_over);
      at.set(follows_below, k, select(below, V(1), V(0)));
      at.set(follows_above, k, select(above, V(1), V(0)));
      at.set(upward, k, select(below, at(steps, k), at(turns, k)));
      at.set(downward, k, select(above, -at(steps, k + 1), at(turns, k)));
    });
    // A constant cannot be turned.
    for (const Row row : {follows_above, upward, downward}) *table()[row] = 0;
  }

  void integrate() noexcept {
    const Table rows = table();
    const T *below = rows[follows_below], *above = rows[follows_above];
    T *up = rows[upward], *down = rows[downward];
    T rising = 0, falling = 0;
#pragma GCC unroll 4
    for (Index k = 0, j = cells_ - 1; j >= 0; ++k, --j) {
      up[k] = rising = below[k] * rising + up[k];
      down[j] = falling = above[j] * falling + down[j];
    }
    for_cells([&](Table at, Index k) PF_LAMBDA {
      const Mask is_up = at(follows_below, k) > V(0);
      at.set(turns, k, wrapped(select(is_up, at(upward, k), at(downward, k))));
    });
  }

  /// While an onset is near, all its cells get one delay, which keeps its waveform.
  struct Onset {
    bool is_near = false;
    double time = 0;   // after the centre of the frame
    double delay = 0;  // which brings it to its place in the output
  };

  Index channels_, cells_;
  Rows<T> rows_;
  T scale_ = 1;  // which brings the frame's peak near 1, so that its products can be taken
  Onset onset_;
};

}  // namespace phasefast
