// What the gradient of a magnitude or of a phase is made from, at any signal level.
#pragma once

#include "phase/phasor.hpp"

namespace phasefast {

template <class V>
struct UnitAndInverse {
  Complex<V> unit;   ///< z / |z|, and 1 for zero
  V inverse_length;  ///< 1 / |z|, and 0 for zero
};

template <class V>
PF_INLINE UnitAndInverse<V> unit_and_inverse(Complex<V> z) noexcept {
  const V power = norm(z);
  if (squares_in_range(power)) [[likely]] {
    const V inverse = inverse_sqrt(power);
    return {z * inverse, inverse};
  }
  const V size = max(abs(z.re), abs(z.im)), scale = normalizer(size);
  z = z * scale;
  z.re = select(size == V(0), V(1), z.re);
  const V inverse = inverse_sqrt(norm(z));
  return {z * inverse, select(size == V(0), V(0), inverse * scale)};
}

}  // namespace phasefast
