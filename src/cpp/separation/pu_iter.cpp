#include "separation/pu_iter.hpp"

#include "separation/offline.hpp"
#include "separation/pu_iter_processor.hpp"
#include "separation/traces.hpp"

namespace phasefast {

template <class T>
void pu_iter(Job& job, const Separation<T>& problem, PuIterSettings settings,
             const Onsets<T>& onsets, const Progress& progress) {
  Traces traces(progress, problem.rows, settings.n_iter);
  const auto make_processor = [&](Index row) {
    auto processor = std::make_unique<PuIter<T>>(problem.framing, problem.sources(), settings);
    processor->attach(job, {onsets, row}, traces[row]);
    return processor;
  };
  separate_frame_by_frame<T>(job, problem, make_processor, /*sum_to_mixture=*/false);
  traces.report();
}

#define PF_INSTANTIATE(T)                                                             \
  template void pu_iter(Job&, const Separation<T>&, PuIterSettings, const Onsets<T>&, \
                        const Progress&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
