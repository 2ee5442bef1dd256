// Phase unwrapping with iterations (Magron, Badeau and David, 2018).
#pragma once

#include <cstdint>

#include "phase/progress.hpp"
#include "runtime/job.hpp"
#include "separation/given_onsets.hpp"
#include "separation/separation.hpp"

namespace phasefast {

/// Where the phases of a frame start, unless it is an onset.
enum class PuIterStart { sinusoidal, mixture, random };

struct PuIterSettings {
  Index n_iter;
  PuIterStart start;
  /// A random phase depends only on this, its frame, its source and its bin.
  std::uint32_t seed;
};

/// The sources have the given magnitudes, and need not sum to the mixture. `progress` is called at
/// the end, with each iteration's mixing error over all frames, relative to the mixture.
template <class T>
void pu_iter(Job& job, const Separation<T>& problem, PuIterSettings settings,
             const Onsets<T>& onsets, const Progress& progress);

}  // namespace phasefast
