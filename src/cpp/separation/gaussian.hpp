// Gaussian sources in one bin, and their means once the mixture is known (Magron, Badeau and David,
// 2017).
#pragma once

#include "separation/mixture_frame.hpp"
#include "separation/wiener.hpp"

namespace phasefast {

/// The covariance of a complex number whose phase is uniform.
template <class V>
struct Isotropic {
  V variance;

  PF_INLINE Isotropic operator+(const Isotropic& other) const noexcept {
    return {variance + other.variance};
  }
  PF_INLINE Isotropic operator*(V factor) const noexcept { return {variance * factor}; }
  PF_INLINE Complex<V> operator()(Complex<V> z) const noexcept { return z * variance; }
  PF_INLINE Isotropic inverse() const noexcept { return {V(1) / variance}; }

  /// The inverse of the sum of this one's inverse and `precision`. A covariance of zero stays so.
  PF_INLINE Isotropic tightened(V precision) const noexcept {
    return {variance / (V(1) + precision * variance)};
  }
};

/// The same for any phase: a symmetric 2x2 matrix, written as z -> variance z + relation conj(z).
template <class V>
struct Anisotropic {
  V variance;
  Complex<V> relation;

  PF_INLINE Anisotropic operator+(const Anisotropic& other) const noexcept {
    return {variance + other.variance, relation + other.relation};
  }
  PF_INLINE Anisotropic operator*(V factor) const noexcept {
    return {variance * factor, relation * factor};
  }
  PF_INLINE Complex<V> operator()(Complex<V> z) const noexcept {
    return z * variance + times_conj(relation, z);
  }
  PF_INLINE V determinant() const noexcept { return variance * variance - norm(relation); }
  PF_INLINE Anisotropic inverse() const noexcept {
    const V reciprocal = V(1) / determinant();
    return {variance * reciprocal, relation * -reciprocal};
  }
  PF_INLINE Anisotropic tightened(V precision) const noexcept {
    const V numerator = variance + precision * determinant();
    const V reciprocal = V(1) / (V(1) + precision * (variance + numerator));
    return {numerator * reciprocal, relation * reciprocal};
  }

  /// What is left of this covariance, C - C P C, once a sum of which it is a part is known. The
  /// sum's covariance has the inverse `P`.
  PF_INLINE Anisotropic given_sum(const Anisotropic& P) const noexcept {
    const V direct = variance * P.variance + times_conj(relation, P.relation).re;
    const V twice = direct + direct, area = determinant();
    return {variance - twice * variance + area * P.variance,
            relation * (V(1) - twice) - P.relation * area};
  }
};

/// The sources' magnitudes in a bin, scaled alike so that their fourth powers stay in range. Where
/// all are silent, all count as equal.
template <class V>
struct BinScale {
  V scale, silent;

  PF_INLINE explicit BinScale(V total) noexcept
      : scale(normalizer(total)), silent(select(total == V(0), V(1), V(0))) {}

  PF_INLINE V power(V magnitude) const noexcept {
    const V scaled = magnitude * scale;
    return scaled * scaled + silent;
  }
};

/// A source's moments from its `location`: where its phase is expected, with a length from 0 to 1
/// that says how surely. The published model has length 1, and length 0 is a uniform phase.
template <class V>
struct PhasePrior {
  V lambda, rho;

  explicit PhasePrior(AnisotropicSettings settings) noexcept
      : lambda(Scalar<V>(settings.mean)), rho(Scalar<V>(settings.relation)) {}

  PF_INLINE Complex<V> mean(V magnitude, Complex<V> location) const noexcept {
    return location * (lambda * magnitude);
  }
  PF_INLINE Anisotropic<V> covariance(V power, Complex<V> location) const noexcept {
    return {(V(1) - lambda * lambda * norm(location)) * power, location * location * (rho * power)};
  }
};

/// Replaces the means in bins `k` of `sources` by the means given that they sum to `whole`. Only
/// the ratios of the `covariances` matter.
template <class T, class Covariance>
PF_INLINE void condition(SpectrumSpan<T> sources, const Covariance* covariances, Index count,
                         Index k, Complex<Vec<T>> whole) noexcept {
  Covariance sum = covariances[0];
  Complex<Vec<T>> error = whole - load(sources[0] + k);
  for (Index j = 1; j < count; ++j) {
    sum = sum + covariances[j];
    error = error - load(sources[j] + k);
  }
  const Complex<Vec<T>> weighted = sum.inverse()(error);
  for (Index j = 0; j < count; ++j) {
    store(sources[j] + k, load(sources[j] + k) + covariances[j](weighted));
  }
}

}  // namespace phasefast
