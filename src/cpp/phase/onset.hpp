// Where a source starts something new, and its phase cannot be told from the frame before.
#pragma once

#include "phase/phasor.hpp"

namespace phasefast {

/// The share of a frame's energy that must be new.
inline constexpr double onset_flux = 0.2;

/// Whether the spectral flux, the energy of the rises in magnitude, passes `onset_flux`. Picking
/// the peaks of the flux would need the next frame; this marks each frame of an attack, and needs
/// none.
template <class T>
bool is_onset(const T* before, const T* now, Index bins) noexcept {
  using V = Vec<T>;
  V peak(T{0}), flux(T{0}), energy(T{0});
  for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA { peak = max(peak, load(now + k, n)); });
  const V scale = normalizer(V(xsimd::reduce_max(peak)));
  for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
    const V magnitude = load(now + k, n), rise = max(magnitude - load(before + k, n), V(0));
    const V scaled = magnitude * scale, scaled_rise = rise * scale;
    flux += scaled_rise * scaled_rise;
    energy += scaled * scaled;
  });
  return xsimd::reduce_add(flux) > T(onset_flux) * xsimd::reduce_add(energy);
}

}  // namespace phasefast
