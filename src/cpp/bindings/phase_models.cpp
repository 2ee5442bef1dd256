// The Wiener filters, PU-Iter, and the measures of a spectrogram that go with them.
#include "bindings/separation.hpp"
#include "phase/sinusoidal.hpp"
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

template <class T>
void bind_separators(SeparationClass<T>& separation) {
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

template <class T>
void bind_measures(py::module_& module) {
  module.def("sinusoidal_agreement", [](const Framing<T>& framing, const py::array& stft,
                                        const py::array& out, int threads) {
    const auto spectrograms = as_strided_spectrograms<const std::complex<T>>(stft, framing.bins);
    const auto agreements = as_span<double>(out);
    require(std::ssize(agreements) == spectrograms.rows, "a result for each spectrogram");
    run_job(threads,
            [&](Job& job) { sinusoidal_agreement(job, framing, spectrograms, agreements); });
  });

  module.def("detect_onsets", [](const py::array& magnitude, const py::array& out, int threads) {
    const auto magnitudes = as_strided_spectrograms<const T>(magnitude);
    const auto onsets = as_signals<bool>(out);
    require(onsets.rows == magnitudes.rows && onsets.length == magnitudes.frames,
            "a mark for each frame");
    run_job(threads, [&](Job& job) { detect_onsets(job, magnitudes, onsets); });
  });
}

}  // namespace

template <class T>
void bind_phase_models(py::module_& module, SeparationClass<T>& separation) {
  bind_separators<T>(separation);
  bind_measures<T>(module);
}

template void bind_phase_models<float>(py::module_&, SeparationClass<float>&);
template void bind_phase_models<double>(py::module_&, SeparationClass<double>&);

}  // namespace phasefast
