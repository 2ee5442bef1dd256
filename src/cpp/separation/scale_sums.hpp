// What shows the scale that magnitudes are on, beside their mixture.
#pragma once

#include "separation/separation.hpp"

namespace phasefast {

/// Sums over bins. M is the mixture's magnitude, and T the total of the given ones.
struct ScaleSums {
  double mixture = 0;     ///< of M M
  double total = 0;       ///< of T T
  double cross = 0;       ///< of T M
  double root = 0;        ///< of T
  double root_cross = 0;  ///< of sqrt(T) M
};

/// Over `count` frames that are spread evenly over the rows, but for those where either is silent.
template <class T>
ScaleSums scale_sums(const Separation<T>& problem, Index count);

}  // namespace phasefast
