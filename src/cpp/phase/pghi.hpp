// Phase gradient heap integration (Prusa, Balazs and Sondergaard, 2017).
#pragma once

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Fills `phases`, in radians. Time is linear in the frames, and the scratch does not grow. The
/// magnitudes' slopes are multiplied by `sharpness`, which is 1 unless they have been blurred.
template <class T>
void pghi(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
          Spectrograms<T> phases, double sharpness);

}  // namespace phasefast
