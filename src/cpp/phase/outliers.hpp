// The few samples of a short stretch that, set free, account for its prediction errors.
#pragma once

#include <vector>

#include "phase/predictor.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// What freeing a sample must gain, in variances of the error, when none, one or both of its
/// neighbours are free. `reference/_suspects.py` gives the reason for each constant of the search.
inline constexpr double outlier_prices[] = {4.5 * 4.5, 2.5 * 2.5, 1};

/// Stepwise regression on a tile of samples. Only the errors within the tile count, so a click just
/// after it has no effect.
class OutlierSearch {
  using V = dense::V;
  static constexpr Index width = dense::width;
  // `reference/_suspects.py` gives the reason for this, and for the most that a tile may lose.
  static constexpr double offset_variance = 4;

 public:
  /// Each array starts at the tile's first sample.
  struct Tile {
    Index size;
    Index unpredicted;        ///< the samples at the start that have no error
    const double* errors;     ///< of the prediction
    const double* slopes;     ///< the errors, correlated with the taps
    const double* variances;  ///< of the errors
    const char* suspected;    ///< the samples to start from
  };

  explicit OutlierSearch(Index tile)
      : most_(tile * 3 / 5),
        slopes_(tile + width),
        curvatures_(tile + width),
        weights_(tile + width),
        merits_(tile + width),
        offsets_(tile),
        steps_(most_),
        values_(most_ + width),
        free_(tile + 2),
        factor_(most_, tile),
        inverse_(most_, most_),
        covariance_(most_, most_) {
    chosen_.reserve(most_);
  }

  void run(const Predictor& predictor, const Tile& tile) noexcept {
    start(predictor, tile);
    for (Index i = 0; i < tile.size && count() < most_; ++i) {
      if (tile.suspected[i] && curvatures_[i] > 0) add(predictor, tile, i);
    }
    for (Index i; count() < most_ && (i = best(tile.size)) >= 0;) add(predictor, tile, i);
    invert();
    prune(tile);
    for (Index k = 0; k < count(); ++k) offsets_[chosen_[k].sample] = values_[k];
  }

  bool is_free(Index i) const noexcept { return free_[i + 1]; }
  /// By how much a free sample is off.
  double offset(Index i) const noexcept { return offsets_[i]; }

 private:
  struct Choice {
    Index sample;
    Range reach;  ///< the whole vectors outside which its row of the factor is zero
  };

  Index count() const noexcept { return std::ssize(chosen_); }

  void start(const Predictor& predictor, const Tile& tile) noexcept {
    const Index order = predictor.order, size = tile.size;
    const double *taps = predictor.taps(), full = predictor.overlaps()[0];
    chosen_.clear();
    free_.clear();
    for (Index i = 0; i < size; ++i) {
      slopes_[i] = tile.slopes[i], curvatures_[i] = full;
      weights_[i] = 1 / (outlier_prices[0] * tile.variances[i]);
    }
    // The errors beyond the tile are left out of the last samples' sums.
    const Index tail = std::max<Index>(size - order, 0);
    std::fill(&slopes_[tail], &slopes_[size], 0.0);
    for (Index n = tail; n < size; ++n) {
      const double* reaching = predictor.reversed_taps() + order - (n - tail);
      dense::add_scaled(&slopes_[tail], tile.errors[n], reaching, n - tail + 1);
    }
    double sum = 0;
    for (Index i = size - 1; i >= tail; --i) {
      curvatures_[i] = sum += taps[size - 1 - i] * taps[size - 1 - i];
    }
    for (Index i = 0; i < tile.unpredicted; ++i) {
      const double* first = taps + tile.unpredicted - i;
      curvatures_[i] = dense::dot(first, first, std::min(order + 1 + i, size) - tile.unpredicted);
    }
    for (Index i = 0; i < size; ++i) curvatures_[i] += tile.variances[i] / offset_variance;
    std::fill_n(&curvatures_[size], width, 0.0);
    std::fill_n(&slopes_[size], width, 0.0);
    stale_ = {0, round_up(size, width)};
  }

  /// The sample that gains most for its price, or -1 if none is worth it.
  Index best(Index size) noexcept {
    for (Index i = stale_.begin; i < stale_.end; i += width) {
      const V slope = load(&slopes_[i]), curvature = load(&curvatures_[i]);
      const V merit = slope * slope * load(&weights_[i]) / curvature;
      store(&merits_[i], xsimd::select(curvature > 0.0, merit, V(0.0)));
    }
    stale_ = {size, 0};
    V peaks(0.0);
    for (Index i = 0; i < size; i += width) peaks = xsimd::max(peaks, load(&merits_[i]));
    const double peak = xsimd::reduce_max(peaks);
    if (!(peak > 1)) return -1;
    for (Index i = 0; i < size; i += width) {
      const auto found = (load(&merits_[i]) == peak).mask();
      if (found) return i + std::countr_zero(found) < size ? i + std::countr_zero(found) : -1;
    }
    return -1;
  }

  /// Frees sample `j`, with one more step of Cholesky's factorisation.
  void add(const Predictor& predictor, const Tile& tile, Index j) noexcept {
    const Index order = predictor.order, size = tile.size;
    const Range own{std::max<Index>(j - order, 0), std::min(j + order + 1, size)};
    Range reach{own.begin / width * width, round_up(own.end, width)};
    double* row = factor_[count()];
    std::fill_n(row, round_up(size, width), 0.0);
    if (j >= tile.unpredicted && j + order < size) {
      std::copy_n(predictor.overlaps() + (own.begin - j), own.size(), row + own.begin);
    } else {
      for (Index n = std::max(j, tile.unpredicted); n < own.end; ++n) {
        const Index first = std::max<Index>(n - order, 0);
        dense::add_scaled(row + first, predictor.taps()[n - j],
                          predictor.reversed_taps() + order - (n - first), n - first + 1);
      }
    }
    for (Index k = 0; k < count(); ++k) {
      const double* earlier = factor_[k];
      if (earlier[j] == 0) continue;
      const Range other = chosen_[k].reach;
      const V share(earlier[j]);
      for (Index i = other.begin; i < other.end; i += width) {
        store(row + i, xsimd::fnma(share, load(earlier + i), load(row + i)));
      }
      reach = {std::min(reach.begin, other.begin), std::max(reach.end, other.end)};
    }
    const double scale = 1 / std::sqrt(curvatures_[j]), step = slopes_[j] * scale;
    double *slopes = slopes_.data(), *curvatures = curvatures_.data();
    for (Index i = reach.begin; i < reach.end; i += width) {
      const V value = load(row + i) * scale;
      store(row + i, value);
      store(slopes + i, xsimd::fnma(V(step), value, load(slopes + i)));
      store(curvatures + i, xsimd::fnma(value, value, load(curvatures + i)));
    }
    row[j] = scale;  // the diagonal is kept inverted
    steps_[count()] = step;
    chosen_.push_back({j, reach});
    stale_ = {std::min(stale_.begin, reach.begin), std::max(stale_.end, reach.end)};
    free_[j + 1] = true, curvatures_[j] = 0;
    for (const Index i : {j - 1, j + 1}) {
      if (i >= 0 && i < size) weights_[i] = 1 / (outlier_prices[1] * tile.variances[i]);
    }
  }

  /// `to += gain * from`, over whole vectors.
  static void add_row(double* to, double gain, const double* from, Index begin,
                      Index end) noexcept {
    for (Index i = begin / width * width; i < end; i += width) {
      store(to + i, xsimd::fma(V(gain), load(from + i), load(to + i)));
    }
  }

  /// The offsets of the chosen samples, and their covariance.
  void invert() noexcept {
    const Index size = round_up(count(), width);
    std::fill_n(values_.data(), size, 0.0);
    for (Index k = 0; k < count(); ++k) {
      const Index sample = chosen_[k].sample;
      double* row = inverse_[k];
      std::fill_n(row, size, 0.0);
      std::fill_n(covariance_[k], size, 0.0);
      const double scale = row[k] = factor_[k][sample];
      for (Index j = 0; j < k; ++j) {
        const double share = factor_[j][sample];
        if (share != 0) add_row(row, -scale * share, inverse_[j], 0, j + 1);
      }
      add_row(values_.data(), steps_[k], row, 0, k + 1);
      for (Index j = 0; j <= k; ++j) {
        if (row[j] != 0) add_row(covariance_[j], row[j], row, 0, k + 1);
      }
    }
  }

  /// Pins the sample that gains least for its price, until each is worth it.
  void prune(const Tile& tile) noexcept {
    while (true) {
      Index worst = -1;
      double least = 1;
      for (Index k = 0; k < count(); ++k) {
        const Index i = chosen_[k].sample;
        const double price = outlier_prices[is_free(i - 1) + is_free(i + 1)] * tile.variances[i];
        const double square = values_[k] * values_[k], needed = covariance_[k][k] * price;
        if (is_free(i) && square < least * needed) least = square / needed, worst = k;
      }
      if (worst < 0) return;
      free_[chosen_[worst].sample + 1] = false;
      const double *row = covariance_[worst], scale = 1 / row[worst];
      for (Index k = 0; k < count(); ++k) {
        if (!is_free(chosen_[k].sample) || row[k] == 0) continue;
        values_[k] -= row[k] * scale * values_[worst];
        add_row(covariance_[k], -row[k] * scale, row, 0, count());
      }
    }
  }

  Index most_;
  Buffer<double> slopes_, curvatures_, weights_, merits_, offsets_, steps_, values_;
  Buffer<bool> free_;
  Rows<double> factor_, inverse_, covariance_;
  std::vector<Choice> chosen_;
  Range stale_{};
};

}  // namespace phasefast
