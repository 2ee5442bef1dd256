// Sums over short runs of float64 values, from which the solvers of click removal are built.
#pragma once

#include <cmath>

#include "fft/simd.hpp"

namespace phasefast::dense {

using V = Vec<double>;
inline constexpr Index width = lanes<V>;

inline double dot(const double* a, const double* b, Index size) noexcept {
  V sums[4] = {0.0, 0.0, 0.0, 0.0};
  Index i = 0;
  for (; i + 4 * width <= size; i += 4 * width) {
    unroll<4>([&](auto k) PF_LAMBDA {
      sums[k] = xsimd::fma(load(a + i + k * width), load(b + i + k * width), sums[k]);
    });
  }
  for (; i + width <= size; i += width) sums[0] = xsimd::fma(load(a + i), load(b + i), sums[0]);
  double sum = xsimd::reduce_add((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

/// `to += gain * from`
PF_INLINE void add_scaled(double* to, double gain, const double* from, Index size) noexcept {
  Index i = 0;
  for (; i + width <= size; i += width) {
    store(to + i, xsimd::fma(V(gain), load(from + i), load(to + i)));
  }
  for (; i < size; ++i) to[i] += gain * from[i];
}

/// Solves `matrix x = values` in place by Cholesky's method, from the lower triangle, which it
/// overwrites. It returns false if the matrix is not positive definite.
inline bool solve(Rows<double>& matrix, double* values, Index size) noexcept {
  // A column at a time, so that its sums do not wait for each other. The diagonal is kept inverted.
  for (Index j = 0; j < size; ++j) {
    double* row = matrix[j];
    const double pivot = row[j] - dot(row, row, j);
    if (!(pivot > 0)) return false;
    row[j] = 1 / std::sqrt(pivot);
    values[j] = (values[j] - dot(row, values, j)) * row[j];
    for (Index i = j + 1; i < size; ++i) {
      matrix[i][j] = (matrix[i][j] - dot(matrix[i], row, j)) * row[j];
    }
  }
  for (Index j = size - 1; j >= 0; --j) {
    values[j] *= matrix[j][j];
    add_scaled(values, -values[j], matrix[j], j);
  }
  return true;
}

/// The power of two that brings the peak of `size` samples between 1 and 2, or 0 for silence.
template <class T>
double unit_gain(const T* samples, Index size) noexcept {
  Vec<T> peaks(T{0});
  for_each_vector<T>(size, [&](Index i, Index n) PF_LAMBDA {
    peaks = xsimd::max(peaks, xsimd::abs(load(samples + i, n)));
  });
  const T peak = xsimd::reduce_max(peaks);
  return std::isnormal(peak) ? std::ldexp(1.0, -std::ilogb(peak)) : 0;
}

}  // namespace phasefast::dense
