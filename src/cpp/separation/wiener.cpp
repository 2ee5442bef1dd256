#include "separation/wiener.hpp"

#include "separation/offline.hpp"
#include "separation/wiener_processors.hpp"

namespace phasefast {

template <class T>
void wiener(Job& job, const Separation<T>& problem) {
  Sweep<T> sweep{.framing = problem.framing,
                 .rows = problem.rows,
                 .frames = problem.frames,
                 .spectra = problem.sources()};
  if (problem.waveform) sweep.inputs = {*problem.waveform};
  write_sources<T>(job, problem, sweep, [&] { return wiener_rule(problem); });
}

template <class T>
void anisotropic_wiener(Job& job, const Separation<T>& problem, AnisotropicSettings settings,
                        const Onsets<T>& onsets) {
  separate_frame_by_frame<T>(job, problem, [&](Index row) {
    auto processor =
        std::make_unique<AnisotropicWiener<T>>(problem.framing, problem.sources(), settings);
    processor->attach({onsets, row});
    return processor;
  });
}

#define PF_INSTANTIATE(T)                                                           \
  template void wiener(Job&, const Separation<T>&);                                 \
  template void anisotropic_wiener(Job&, const Separation<T>&, AnisotropicSettings, \
                                   const Onsets<T>&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
