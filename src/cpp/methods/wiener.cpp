// The Wiener filter in a stream. Offline it needs no order, and is a rule for a sweep.
#include "separation/separator.hpp"
#include "separation/wiener_frames.hpp"

namespace phasefast {

template <class T>
Method<T> wiener_method(const Framing<T>& framing, Index, const Settings& settings) {
  return separator_method<Memoryless<T, wiener_filter<T>>>(framing, settings,
                                                           MixtureFrame<T>::rows_per_source);
}

PF_METHOD(wiener)

}  // namespace phasefast
