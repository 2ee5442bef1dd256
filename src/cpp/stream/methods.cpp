#include "stream/methods.hpp"

#include "separation/online_misi.hpp"
#include "separation/pu_iter_processor.hpp"
#include "separation/wiener_processors.hpp"

namespace phasefast {
namespace {

template <template <class> class Processor, class T, class Settings>
auto maker(Settings settings) {
  return [settings](const Framing<T>& framing, Index sources) {
    return std::make_unique<Processor<T>>(framing, sources, settings);
  };
}

}  // namespace

template <class T>
Method<T> Methods<T>::online_misi(OnlineMisiSettings settings) {
  return {maker<OnlineMisi, T>(settings)};
}

template <class T>
Method<T> Methods<T>::wiener() {
  return {maker<Wiener, T>(WienerSettings{})};
}

template <class T>
Method<T> Methods<T>::anisotropic_wiener(AnisotropicSettings settings) {
  return {maker<AnisotropicWiener, T>(settings)};
}

template <class T>
Method<T> Methods<T>::pu_iter(PuIterSettings settings) {
  return {.make = maker<PuIter, T>(settings), .sums_to_mixture = false};
}

template struct Methods<float>;
template struct Methods<double>;

}  // namespace phasefast
