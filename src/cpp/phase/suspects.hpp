// The places where a signal is far likelier without a few of its samples.
#pragma once

#include <vector>

#include "runtime/job.hpp"
#include "runtime/views.hpp"

namespace phasefast {

/// A row of the table that `_phase/verdicts.py` describes and judges.
struct Suspect {
  double row, begin, end, centre, freed, size, energy, miss, spread, gain, innovation;
  double near, before, after, wide;
};

/// In order of row and position.
template <class T>
std::vector<Suspect> find_suspects(Job& job, Signals<const T> signals, double sample_rate);

}  // namespace phasefast
