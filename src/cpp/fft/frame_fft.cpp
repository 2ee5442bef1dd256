#include "fft/frame_fft.hpp"

#include "fft/frame_across_lanes.hpp"
#include "fft/frame_per_lane.hpp"
#include "fft/half_block.hpp"

namespace phasefast {

template <class T>
std::unique_ptr<const FrameFft<T>> FrameFft<T>::make(Index size) {
  constexpr Index L = lanes<Vec<T>>;
  if (size % L != 0 || size < L * L) return std::make_unique<FramePerLane<T>>(size);
  if constexpr (L >= 8) {
    if (size == L * L) return std::make_unique<FrameAcrossLanes<T, HalfBlock<T>>>(size);
  }
  return std::make_unique<FrameAcrossLanes<T, RowsInBlocks<T>>>(size);
}

template class FrameFft<float>;
template class FrameFft<double>;

}  // namespace phasefast
