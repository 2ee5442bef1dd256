// The Wiener filters and PU-Iter.
#include "bindings/separation.hpp"
#include "separation/pu_iter.hpp"
#include "separation/wiener.hpp"

namespace phasefast {
namespace {

using ArrayList = std::vector<py::array>;

template <class T>
Onsets<T> as_onsets(const Separation<T>& problem, const ArrayList& marks, const ArrayList& phases) {
  for (const ArrayList* arrays : {&marks, &phases}) {
    require(arrays->empty() || std::ssize(*arrays) == problem.sources(), "onsets for each source");
  }
  Onsets<T> onsets;
  for (const py::array& array : marks) {
    const auto view = onsets.marks.emplace_back(as_signals<const bool>(array));
    require(view.rows == problem.rows && view.length == problem.frames, "a mark for each frame");
  }
  for (const py::array& array : phases) {
    const auto view =
        onsets.phases.emplace_back(as_spectrograms<const T>(array, problem.framing.bins));
    require(view.rows == problem.rows && view.frames == problem.frames, "a phase for each bin");
  }
  return onsets;
}

}  // namespace

template <class T>
void bind_filters(SeparationClass<T>& separation) {
  using Bound = BoundSeparation<T>;
  separation.def("wiener", [](const Bound& self, int threads) {
    run_job(threads, [&](Job& job) { wiener(job, self.problem()); });
  });

  separation.def("anisotropic_wiener", [](const Bound& self, double mean, double relation,
                                          const ArrayList& marks, int threads) {
    const Onsets<T> onsets = as_onsets(self.problem(), marks, {});
    run_job(threads,
            [&](Job& job) { anisotropic_wiener(job, self.problem(), {mean, relation}, onsets); });
  });

  separation.def("consistent_wiener", [](const Bound& self, double mean, double relation,
                                         double delta, Index n_iter, const ArrayList& marks,
                                         const py::object& callback, int threads) {
    const Onsets<T> onsets = as_onsets(self.problem(), marks, {});
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) {
      consistent_wiener(job, self.problem(), {{mean, relation}, delta, n_iter}, onsets, progress);
    });
  });

  separation.def("pu_iter", [](const Bound& self, Index n_iter, int start, std::uint32_t seed,
                               const ArrayList& marks, const ArrayList& phases,
                               const py::object& callback, int threads) {
    require(n_iter >= 0, "a number of iterations");
    const Onsets<T> onsets = as_onsets(self.problem(), marks, phases);
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) {
      pu_iter(job, self.problem(), {n_iter, PuIterStart{start}, seed}, onsets, progress);
    });
  });
}

template void bind_filters<float>(SeparationClass<float>&);
template void bind_filters<double>(SeparationClass<double>&);

}  // namespace phasefast
