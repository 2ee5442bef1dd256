// Whole-array passes that prepare a call's arguments.
#pragma once

#include "runtime/job.hpp"
#include "runtime/views.hpp"

namespace phasefast {

/// Whether every value lies in `[low, high]`, a range that must hold zero. NaN does not.
template <class T>
bool all_within(std::span<const T> values, T low, T high) noexcept;

/// The same, for a long array.
template <class T>
bool all_within(Job& job, std::span<const T> values, T low, T high);

/// Copies spectrograms with any strides into ones whose frames are contiguous.
template <class Element>
void copy_frames(Job& job, Spectrograms<const Element> from, Spectrograms<Element> to);

}  // namespace phasefast
