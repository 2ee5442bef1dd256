#include "stream/methods.hpp"

#include "separation/online_misi.hpp"

namespace phasefast {
namespace {

template <class T, class Processor, class Settings>
Method<T> method_of(Settings settings) {
  return {[settings](const Framing<T>& framing, Index sources) {
    return std::make_unique<Processor>(framing, sources, settings);
  }};
}

}  // namespace

template <class T>
Method<T> method_for(OnlineMisiSettings settings) {
  return method_of<T, OnlineMisi<T>>(settings);
}

template Method<float> method_for(OnlineMisiSettings);
template Method<double> method_for(OnlineMisiSettings);

}  // namespace phasefast
