// Multiple input spectrogram inversion (Gunawan and Sen, 2010) on whole signals.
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

}  // namespace phasefast
