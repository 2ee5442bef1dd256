// Multiple input spectrogram inversion (Gunawan and Sen, 2010), offline and online.
#pragma once

#include "phase/divergence.hpp"
#include "phase/progress.hpp"
#include "runtime/job.hpp"
#include "separation/separation.hpp"

namespace phasefast {

template <class T>
void misi(Job& job, const Separation<T>& problem, Index n_iter, bool classic,
          const Progress& progress);

template <class T>
void beta_misi(Job& job, const Separation<T>& problem, Index n_iter, const Descent& descent,
               const Progress& progress);

struct OnlineMisiSettings {
  Index lookahead, n_iter;
  /// Start each frame from the one before by the sinusoidal model, not from the mixture's phase.
  bool sinusoidal;
  bool classic;
};

/// Iterations are within frames here, so `progress` is called at the end, with each iteration's
/// loss over all frames.
template <class T>
void online_misi(Job& job, const Separation<T>& problem, OnlineMisiSettings settings,
                 const Progress& progress);

}  // namespace phasefast
