// The beta-divergences between the magnitudes of a spectrum and their targets.
#pragma once

#include "runtime/settings.hpp"

namespace phasefast {

/// D(V^power | A^power) for magnitudes A and targets V, or with `left`, D(A^power | V^power).
/// Beta is 2 for the Euclidean distance, 1 for Kullback-Leibler and 0 for Itakura-Saito.
struct Divergence {
  double beta = 2, power = 1;
  bool left = false;
};

/// Accelerated gradient descent on a divergence (Vial, Magron, Oberlin and Fevotte, 2021). With the
/// defaults, a step gives every bin its target magnitude, as Griffin-Lim and MISI do.
struct Descent {
  Divergence divergence = {};
  double step = 1, momentum = 0;

  static Descent of(const Settings& settings) {
    return {{settings.number("beta"), settings.number("power"), settings.flag("left")},
            settings.number("step"),
            settings.number("momentum")};
  }
};

}  // namespace phasefast
