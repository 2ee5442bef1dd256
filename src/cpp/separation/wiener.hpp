// The Wiener filter, and the ones that add a phase model or consistency to it.
#pragma once

#include "frames/onsets.hpp"
#include "phase/progress.hpp"
#include "runtime/job.hpp"
#include "separation/separation.hpp"

namespace phasefast {

/// The moments of a source of unit power whose phase has a von Mises distribution around 0.
struct AnisotropicSettings {
  double mean;      ///< lambda = (sqrt(pi) / 2) I1(kappa) / I0(kappa)
  double relation;  ///< rho = I2(kappa) / I0(kappa) - lambda^2

  static AnisotropicSettings of(const Settings& settings) {
    return {settings.number("mean"), settings.number("relation")};
  }

  bool is_isotropic() const noexcept { return mean == 0 && relation == 0; }
};

struct ConsistentSettings {
  AnisotropicSettings model;
  /// The weight of consistency, times the mixture's mean power.
  double delta;
  Index n_iter;

  static ConsistentSettings of(const Settings& settings) {
    return {AnisotropicSettings::of(settings), settings.number("delta"),
            settings.integer("n_iter")};
  }
};

template <class T>
void wiener(Job& job, const Separation<T>& problem);

template <class T>
void consistent_wiener(Job& job, const Separation<T>& problem, ConsistentSettings settings,
                       const Onsets<T>& onsets, const Progress& progress);

}  // namespace phasefast
