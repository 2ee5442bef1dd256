// The beta-divergences between the magnitudes of a spectrum and their targets.
#pragma once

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
};

}  // namespace phasefast
