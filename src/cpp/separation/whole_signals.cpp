#include "separation/whole_signals.hpp"

#include "transform/stft.hpp"

namespace phasefast {

template <class T>
void read_frame(const Separation<T>& problem, Index row, Index t, Spectrum<T> analysed,
                MixtureFrame<T>& frame, const T* gains) noexcept {
  if (problem.stft) {
    copy(problem.stft->frame_in_turn(row, t), frame.bins(), frame.mixture());
  } else {
    copy(analysed, frame.bins(), frame.mixture());
  }
  const auto read = [&](const auto& sources) {
    for (Index j = 0; j < std::ssize(sources); ++j) {
      frame.set_source(j, sources[j].frame_in_turn(row, t), gains ? gains[j] : T{1});
    }
  };
  read(problem.magnitudes);
  read(problem.estimates);
  frame.complete();
}

template <class T>
Signals<const T> mixture_waveforms(Job& job, const Separation<T>& problem, Buffer<T>& storage) {
  if (problem.waveform) return *problem.waveform;
  // The signal's length is unknown, so take the longest that has these frames.
  const Framing<T>& framing = problem.framing;
  const Index length = framing.shortest_length(problem.frames + 1) - 1;
  storage = Buffer<T>::uninitialized(problem.rows * length);
  const Signals<T> signals{storage.data(), problem.rows, length, length};
  istft(job, framing, *problem.stft, signals, false);
  return signals;
}

#define PF_INSTANTIATE(T)                                                                     \
  template void read_frame(const Separation<T>&, Index, Index, Spectrum<T>, MixtureFrame<T>&, \
                           const T*) noexcept;                                                \
  template Signals<const T> mixture_waveforms(Job&, const Separation<T>&, Buffer<T>&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
