// The frame-by-frame methods, as streams take them.
#pragma once

#include "separation/misi.hpp"
#include "stream/streams.hpp"

namespace phasefast {

template <class T>
Method<T> method_for(OnlineMisiSettings settings);

}  // namespace phasefast
