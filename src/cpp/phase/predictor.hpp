// The linear predictor under which clicks are sought.
#pragma once

#include "phase/dense.hpp"

namespace phasefast {

/// `out[i]` is the sum of `taps[k] * in[i + k]`. Both arrays need `filter_slack` values to spare.
inline constexpr Index filter_slack = 8 * dense::width;
inline void correlate(const double* taps, Index count, const double* in, Index size,
                      double* out) noexcept {
  using dense::V, dense::width;
  for (Index i = 0; i < size; i += filter_slack) {
    V sums[8] = {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
    for (Index k = 0; k < count; ++k) {
      const V tap(taps[k]);
      const double* from = opaque(in + i + k);
      unroll<8>([&](auto j)
                    PF_LAMBDA { sums[j] = xsimd::fma(tap, load(from + j * width), sums[j]); });
    }
    unroll<8>([&](auto j) PF_LAMBDA { store(out + i + j * width, sums[j]); });
  }
}

class Predictor {
 public:
  /// `order` is a multiple of 8.
  explicit Predictor(Index order)
      : order(order),
        taps_(order + 1),
        reversed_(order + 1),
        overlaps_(2 * order + 1),
        products_(order + 1, order + 1),
        equations_(order, order),
        trial_(order + 1) {}

  const Index order;

  /// The error at `n` is the sum of `taps()[k] * y[n - k]`. The first tap is 1.
  const double* taps() const noexcept { return taps_.data(); }
  const double* reversed_taps() const noexcept { return reversed_.data(); }
  /// The taps' autocorrelation, from lag `-order` to `order`.
  const double* overlaps() const noexcept { return &overlaps_[order]; }

  /// Finds the taps with the least squared error, forwards and backwards, as if `y` held white
  /// noise of the power `floor` too. It returns that error. They are not used until `adopt`.
  double fit(const double* y, Index size, double floor) noexcept {
    const Index p = order;
    correlate_lags(y, size);
    for (Index i = 1; i <= p; ++i) {
      for (Index j = i; j <= p; ++j) {
        products_[i][j] = products_[i - 1][j - 1] + y[p - i] * y[p - j] - y[size - i] * y[size - j];
      }
    }
    const auto gram = [&](Index i, Index j) {
      return products_[i][j] + products_[p - j][p - i] + (i == j ? 2 * floor * double(size) : 0);
    };
    trial_[0] = 1;
    for (Index j = 1; j <= p; ++j) {
      trial_[j] = -gram(0, j);
      for (Index i = 1; i <= j; ++i) equations_[i - 1][j - 1] = gram(i, j);
    }
    if (!dense::solve(equations_, &trial_[1], p)) std::fill_n(&trial_[1], p, 0.0);
    double error = 0;
    for (Index j = 0; j <= p; ++j) error += trial_[j] * gram(0, j);
    return error;
  }

  void adopt() noexcept {
    for (Index k = 0; k <= order; ++k) {
      taps_[k] = reversed_[order - k] = trial_[k];
      overlaps_[order + k] = overlaps_[order - k] =
          dense::dot(&trial_[0], &trial_[k], order + 1 - k);
    }
  }

 private:
  /// The first row of `products_`, eight lags at a time.
  void correlate_lags(const double* y, Index size) noexcept {
    using dense::V, dense::width;
    const Index whole = size - (size - order) % width;
    products_[0][0] = dense::dot(y + order, y + order, size - order);
    for (Index lag = 1; lag <= order; lag += 8) {
      V sums[8] = {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
      for (Index n = order; n < whole; n += width) {
        const V now = load(y + n);
        const double* past = opaque(y + n - lag);
        unroll<8>([&](auto k) PF_LAMBDA { sums[k] = xsimd::fma(now, load(past - k), sums[k]); });
      }
      unroll<8>([&](auto k) PF_LAMBDA {
        double sum = xsimd::reduce_add(sums[k]);
        for (Index n = whole; n < size; ++n) sum += y[n] * y[n - lag - k];
        products_[0][lag + k] = sum;
      });
    }
  }

  Buffer<double> taps_, reversed_, overlaps_;
  Rows<double> products_, equations_;
  Buffer<double> trial_;
};

}  // namespace phasefast
