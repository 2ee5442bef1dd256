// Fast Griffin-Lim (Griffin and Lim, 1984; Perraudin, Balazs and Sondergaard, 2013).
#pragma once

#include <optional>

#include "phase/progress.hpp"
#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Starts from `phases`, in radians, or else from zero phase.
template <class T>
void griffinlim(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                std::optional<Spectrograms<const T>> phases, Index n_iter, T momentum,
                const Progress& progress, Signals<T> signals);

}  // namespace phasefast
