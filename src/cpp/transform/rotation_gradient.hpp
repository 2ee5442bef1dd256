// Backpropagation through a rotation.
#pragma once

#include "transform/rotation.hpp"

namespace phasefast {

/// Given a loss's `gradient` in the rotations of `signals`, finds its gradients in the signals and
/// in each row's angle, both from one transform. What is not finite spreads through its row.
template <class T>
void rotation_gradient(Job& job, const HilbertTransform<T>& plan, Signals<const T> signals,
                       const double* angles, Signals<const T> gradient, Signals<T> of_signals,
                       double* of_angles);

}  // namespace phasefast
