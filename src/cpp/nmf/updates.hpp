// Multiplicative updates for the beta-divergences (Févotte and Idier, 2011).
#pragma once

#include "runtime/job.hpp"
#include "runtime/views.hpp"

namespace phasefast {

/// Multiplies `factor` by `descent / ascent`, the negative over the positive part of its gradient,
/// or by the `root` of that. Nothing falls below `floor`, but a zero stays, as does an entry with
/// no gradient.
template <class T>
void nmf_rescale(Job& job, Signals<T> factor, Signals<const T> descent, Signals<const T> ascent,
                 bool root, T floor);

/// `target` is to be `activations` times `templates`, plus `offset`. Frames are rows.
template <class T>
struct Factorization {
  Signals<const T> target;
  Signals<T> activations, templates;
  Index fixed;  ///< the first templates, which are not updated
  int beta;     ///< 2 (Euclidean, with no offset), 1 (Kullback-Leibler) or 0 (Itakura-Saito)
  T offset, floor;
};

/// Each iteration updates the activations, then the templates.
template <class T>
void nmf_fit(Job& job, const Factorization<T>& problem, Index n_iter);

}  // namespace phasefast
