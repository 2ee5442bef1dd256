// The rotation that gives a signal its lowest peak.
#pragma once

#include <optional>

#include "transform/rotation.hpp"

namespace phasefast {

/// The one angle, from -pi to pi, at which the peak over all rows is least, to within 0.01 dB.
/// Nothing if the signals or their transforms are not finite.
template <class T>
std::optional<double> min_peak_angle(Job& job, const HilbertTransform<T>& plan,
                                     Signals<const T> signals);

}  // namespace phasefast
