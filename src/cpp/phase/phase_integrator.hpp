// The heart of PGHI: the phases of a few frames from their magnitudes, offline or in a stream.
#pragma once

#include <cmath>

#include "phase/flood.hpp"
#include "phase/phasor.hpp"

namespace phasefast {

/// The Gaussian exp(-pi (n - centre)^2 / gamma) whose energy lies in time as the window's does.
struct GaussianFit {
  double centre, gamma;

  template <class T>
  static GaussianFit of(const Framing<T>& framing) noexcept {
    double energy = 0, first = 0, second = 0;
    for (Index n = 0; n < framing.n_fft; ++n) {
      const double weight = framing.analysis_window()[n], square = weight * weight;
      energy += square;
      first += square * double(n);
      second += square * double(n) * double(n);
    }
    if (energy == 0) return {0, 1};
    const double centre = first / energy, variance = second / energy - centre * centre;
    return {centre, std::max(4 * std::numbers::pi * variance, 1.0)};
  }
};

/// Integrates a tile of frames at a time, so that the walk through it stays in the cache. Phases
/// are in turns, and measured from the window's centre, which keeps the steps between bins small.
template <class T>
class PhaseIntegrator {
  using V = Vec<T>;

 public:
  /// `sharpness` is as for `pghi`.
  PhaseIntegrator(const Framing<T>& framing, Spectrograms<const T> magnitudes, double sharpness)
      : magnitudes_(magnitudes),
        bins_(framing.bins),
        stride_(padded<T>(bins_ + 2)),
        tile_(std::min(tile_frames(bins_), magnitudes.frames)),
        roots_(cells()),
        slopes_(2 * cells()),
        turns_(cells()),
        weights_(cells()),
        bin_advances_(stride_),
        centring_(stride_),
        flood_(cells(), stride_) {
    std::fill_n(roots_.data(), cells(), T{1});  // whole vectors reach into the border
    const auto [centre, gamma] = GaussianFit::of(framing);
    const double size = double(framing.n_fft), aspect = double(framing.hop_length) * size / gamma;
    // `slope` is low by this factor on a sinusoid's peak, whose logarithm has this curvature.
    const double curvature = radians_per_turn<double> * gamma / (size * size);
    time_gain_ =
        T(sharpness * (1 + std::exp(curvature / 4)) / 2 * aspect / radians_per_turn<double>);
    bin_gain_ = T(-sharpness / (aspect * radians_per_turn<double>));
    for (Index k = 0; k < bins_; ++k) {
      bin_advances_[k] = T(k * framing.hop_length % framing.n_fft) / T(framing.n_fft);
      const double delay = double(k) * centre / size;
      centring_[k] = T(std::floor(delay) - delay);
    }
  }

  /// Longer tiles are slower, and no more accurate.
  static Index tile_frames(Index bins) noexcept { return std::max<Index>((1 << 14) / bins, 32); }

  /// Reads the tile that starts at frame `first`, and finds the order of the walk through it.
  /// Returns the number of its frames.
  Index prepare(Index row, Index first) noexcept {
    count_ = std::min(tile_, magnitudes_.frames - first);
    const Range tile{cell(0), cell(count_)};
    read(row, first, count_);
    differentiate(count_);
    const Index seed = first > 0 ? tile.begin : flood_.loudest(tile);
    seeds_ = {seed, seed + (first > 0 ? bins_ : 1)};
    order_ = flood_.run(tile, seeds_);
    return count_;
  }

  /// `latest` is a padded row with the turns of the tile's first frame, or zeros if that is frame
  /// 0. It is left with those of the last.
  void integrate(T* latest) noexcept {
    std::copy_n(latest, seeds_.size(), &turns_[seeds_.begin]);
    walk(seeds_, order_);
    for (Index k = 0; k < bins_; k += lanes<V>) {
      store(latest + k, wrapped(load(&turns_[cell(count_ - 1) + k])));
    }
  }

  /// The turns of a spectrum, for `integrate` to go on from.
  void read_turns(Spectrum<T> spectrum, T* turns) const noexcept {
    for (Index k = 0; k < bins_; k += lanes<V>) {
      const Complex<V> z = with_magnitude(load(spectrum + k), V(T{1}));
      store(turns + k, atan2(z.im, z.re) / radians_per_turn<T> - load(&centring_[k]));
    }
  }

  /// The phases of the tile's frame `i`.
  void write(Index i, T* radians) const noexcept {
    for_each_vector<T>(bins_, [&](Index k, Index n) PF_LAMBDA {
      const V turns = load(&turns_[cell(i) + k]) + load(&centring_[k]);
      store(radians + k, wrapped(turns) * radians_per_turn<T>, n);
    });
  }

 private:
  /// The first cell of the tile's frame `i`. A border of cells with no grade lies all around.
  Index cell(Index i) const noexcept { return (i + 2) * stride_; }
  Index cells() const noexcept { return cell(tile_ + 2); }

  /// Grades the tile, and takes the square roots of its magnitudes and of a border around them.
  void read(Index row, Index first, Index count) noexcept {
    const auto frame = [&](Index i) {
      return magnitudes_.frame(row, std::clamp<Index>(first + i, 0, magnitudes_.frames - 1));
    };
    const Index bins = bins_;
    V peak(std::numeric_limits<T>::min());
    for (Index i = -1; i <= count; ++i) {
      for_each_vector<T>(bins, [&, from = frame(i)](Index k, Index n)
                                   PF_LAMBDA { peak = max(peak, load(from + k, n)); });
    }
    peak = V(xsimd::reduce_max(peak));
    for (Index i = -1; i <= count; ++i) {
      T* roots = &roots_[cell(i)];
      for_each_vector<T>(bins, [&, from = frame(i)](Index k, Index n) PF_LAMBDA {
        store(roots + k, sqrt(max(load(from + k, n) / peak, V(T(Flood::least * Flood::least)))));
      });
      if (i >= 0 && i < count) flood_.grade(cell(i), roots, bins);
    }
    for (Index i = -1; i <= count; ++i) {  // the spectrum is mirrored at both ends
      roots_[cell(i) - 1] = roots_[cell(i) + 1];
      roots_[cell(i) + bins] = roots_[cell(i) + bins - 2];
    }
  }

  /// Half the slope of the log magnitude. Unlike a difference of logarithms, it stays bounded
  /// beside the spectrogram's zeros.
  PF_INLINE static V slope(const T* at, Index step) noexcept {
    const V before = load(at - step), middle = load(at), after = load(at + step);
    return (after - before) / (T{0.5} * (before + after) + middle);
  }

  /// For a Gaussian window, the phase's slope in time follows from the log magnitude's in
  /// frequency, and the other way round. Leaves the steps from each cell to the later and to the
  /// higher one.
  void differentiate(Index count) noexcept {
    T *in_time = &slopes_[0], *in_bins = &slopes_[cells()];
    const T *roots = roots_.data(), *advances = bin_advances_.data();
    const Index stride = stride_, begin = cell(0), end = cell(count);
    const V time_gain(time_gain_), bin_gain(bin_gain_);
    for (Index c = begin; c < end; c += lanes<V>) {
      store(in_time + c, time_gain * slope(roots + c, 1));
      store(in_bins + c, bin_gain * slope(roots + c, stride));
    }
    for (Index frame = begin; frame < end; frame += stride) {
      for (Index k = 0, c = frame; k < stride; k += lanes<V>, c += lanes<V>) {
        store(in_time + c, load(in_time + c) + load(in_time + c + stride) + load(advances + k));
        store(in_bins + c, load(in_bins + c) + load(in_bins + c + 1));
      }
    }
  }

  /// Gives each cell, in the flood's order, the mean of what its finished neighbours predict,
  /// weighted by their magnitudes.
  void walk(Range seeds, std::span<const Flood::Entry> order) noexcept {
    const Index stride = stride_;
    const T *roots = roots_.data(), *in_time = &slopes_[0], *in_bins = &slopes_[cells()];
    T *turns = turns_.data(), *weights = weights_.data();
    weights_.clear();
    for (Index c = seeds.begin; c < seeds.end; ++c) weights[c] = roots[c] * roots[c];

    const Index offsets[] = {-stride, -1, stride, 1};
    const Index slope_offsets[] = {-stride, cells() - 1, 0, cells()};
    constexpr T signs[] = {1, 1, -1, -1};
    for (const Flood::Entry entry : order) {
      const Index c = Flood::cell_of(entry), from = Flood::origin_of(entry);
      const T first = turns[c + offsets[from]] + signs[from] * in_time[c + slope_offsets[from]];
      T sum = 0, total = 0;
      const auto add = [&](Index neighbour, T step) PF_LAMBDA {
        sum += weights[neighbour] * within_half_a_turn(turns[neighbour] + step - first);
        total += weights[neighbour];
      };
      add(c - stride, in_time[c - stride]);
      add(c - 1, in_bins[c - 1]);
      add(c + stride, -in_time[c]);
      add(c + 1, -in_bins[c]);
      turns[c] = within_half_a_turn(first) + sum / total;
      weights[c] = roots[c] * roots[c];
    }
  }

  /// Rounds by adding a number with no bits to spare for a fraction: SSE2 has no instruction for
  /// it.
  PF_INLINE static T within_half_a_turn(T turns) noexcept {
    constexpr T large = T{1.5} / std::numeric_limits<T>::epsilon();
    return turns - ((turns + large) - large);
  }

  Spectrograms<const T> magnitudes_;
  Index bins_, stride_, tile_;
  T time_gain_, bin_gain_;
  Buffer<T> roots_, slopes_, turns_, weights_, bin_advances_, centring_;
  Flood flood_;

  // The tile in hand.
  Index count_ = 0;
  Range seeds_{};
  std::span<const Flood::Entry> order_;
};

}  // namespace phasefast
