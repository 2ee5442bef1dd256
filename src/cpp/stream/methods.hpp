// The frame-by-frame methods, as streams take them.
#pragma once

#include "separation/misi.hpp"
#include "separation/pu_iter.hpp"
#include "separation/wiener.hpp"
#include "stream/streams.hpp"

namespace phasefast {

template <class T>
struct Methods {
  static Method<T> own_output();
  static Method<T> online_misi(OnlineMisiSettings settings);
  static Method<T> wiener();
  static Method<T> anisotropic_wiener(AnisotropicSettings settings);
  static Method<T> pu_iter(PuIterSettings settings);
};

}  // namespace phasefast
