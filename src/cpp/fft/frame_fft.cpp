#include "fft/frame_fft.hpp"

#include "fft/frame_across_lanes.hpp"
#include "fft/frame_per_lane.hpp"

namespace phasefast {

template <class T>
std::unique_ptr<const FrameFft<T>> FrameFft<T>::make(Index size) {
  if (FrameAcrossLanes<T>::supports(size)) return std::make_unique<FrameAcrossLanes<T>>(size);
  return std::make_unique<FramePerLane<T>>(size);
}

template class FrameFft<float>;
template class FrameFft<double>;

}  // namespace phasefast
