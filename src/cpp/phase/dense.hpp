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

/// Solves `matrix x = values` in place by Cholesky's method, from the upper triangle. It overwrites
/// the matrix, in whole vectors, and returns false if that is not positive definite.
inline bool solve(Rows<double>& matrix, double* values, Index size) noexcept {
  const Index stride = matrix.stride();
  for (Index j = 0; j < size; ++j) {
    double* row = matrix[j];
    const auto reduce = [&]<Index Count>(Index i) PF_LAMBDA {
      V sums[Count];
      unroll<Count>([&](auto n) PF_LAMBDA { sums[n] = load(row + i + n * width); });
      for (const double* above = matrix[0]; above != row; above += stride) {
        const V share(above[j]);
        unroll<Count>([&](auto n) PF_LAMBDA {
          sums[n] = xsimd::fnma(share, load(above + i + n * width), sums[n]);
        });
      }
      unroll<Count>([&](auto n) PF_LAMBDA { store(row + i + n * width, sums[n]); });
    };
    const Index first = j / width * width;
    Index i = first;
    for (; i + 3 * width < size; i += 4 * width) reduce.template operator()<4>(i);
    for (; i + width < size; i += 2 * width) reduce.template operator()<2>(i);
    if (i < size) reduce.template operator()<1>(i);
    if (!(row[j] > 0)) return false;
    const double scale = 1 / std::sqrt(row[j]);
    for (i = first; i < size; i += width) store(row + i, load(row + i) * scale);
    row[j] = scale;  // the diagonal is kept inverted
    values[j] *= scale;
    add_scaled(values + j + 1, -values[j], row + j + 1, size - j - 1);
  }
  for (Index j = size - 1; j >= 0; --j) {
    const double* row = matrix[j];
    values[j] = (values[j] - dot(row + j + 1, values + j + 1, size - j - 1)) * row[j];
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
