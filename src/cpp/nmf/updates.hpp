// The steps of a multiplicative update that lie between its matrix products.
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

/// The first rows of `parts` come holding the model less `offset`, and get the negative part of the
/// divergence's gradient in it. That is Kullback-Leibler's, unless `parts` has twice the rows of
/// `target`. Then it is Itakura-Saito's, and the other rows get the positive part.
template <class T>
void nmf_split_gradient(Job& job, Signals<const T> target, Signals<T> parts, T offset);

}  // namespace phasefast
