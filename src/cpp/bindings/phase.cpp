#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"
#include "phase/inversion.hpp"
#include "phase/pghi.hpp"
#include "phase/sinusoidal.hpp"

namespace phasefast {
namespace {

template <class T>
Inversion<T> as_inversion(const Framing<T>& framing, const py::array& magnitude,
                          const std::optional<py::array>& phase, const py::array& out) {
  Inversion<T> problem{framing, as_spectrograms<const T>(magnitude, framing.bins), std::nullopt,
                       as_signals<T>(out)};
  if (phase) {
    problem.phases = as_spectrograms<const T>(*phase, framing.bins);
    require_same_shape(problem.magnitudes, *problem.phases);
  }
  require_same_rows(problem.magnitudes, problem.signals);
  require_inverse(framing);
  return problem;
}

}  // namespace

template <class T>
void bind_phase(py::module_& module) {
  module.def("sinusoidal_frequencies", [](const Framing<T>& framing, const py::array& magnitude,
                                          const py::array& out, int threads) {
    const auto magnitudes = as_strided_spectrograms<const T>(magnitude, framing.bins);
    const auto frequencies = as_spectrograms<T>(out, framing.bins);
    require_same_shape(magnitudes, frequencies);
    run_job(threads,
            [&](Job& job) { sinusoidal_frequencies(job, framing, magnitudes, frequencies); });
  });

  module.def("sinusoidal_phase", [](const Framing<T>& framing, const py::array& magnitude,
                                    const py::array& out, bool keep_given, int threads) {
    const auto magnitudes = as_strided_spectrograms<const T>(magnitude, framing.bins);
    const auto phases = as_spectrograms<T>(out, framing.bins);
    require_same_shape(magnitudes, phases);
    run_job(threads,
            [&](Job& job) { sinusoidal_phase(job, framing, magnitudes, phases, keep_given); });
  });

  module.def("pghi", [](const Framing<T>& framing, const py::array& magnitude, const py::array& out,
                        int threads) {
    const auto magnitudes = as_spectrograms<const T>(magnitude, framing.bins);
    const auto phases = as_spectrograms<T>(out, framing.bins);
    require_same_shape(magnitudes, phases);
    run_job(threads, [&](Job& job) { pghi(job, framing, magnitudes, phases); });
  });

  module.def("descend", [](const Framing<T>& framing, const py::array& magnitude,
                           const std::optional<py::array>& phase, const py::array& out,
                           Index n_iter, double beta, double power, bool left, double step,
                           double momentum, const py::object& callback, int threads) {
    const auto problem = as_inversion(framing, magnitude, phase, out);
    const Descent descent{{beta, power, left}, step, momentum};
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) { descend(job, problem, n_iter, descent, progress); });
  });

  module.def("admm", [](const Framing<T>& framing, const py::array& magnitude,
                        const std::optional<py::array>& phase, const py::array& out, Index n_iter,
                        int beta, T rho, const py::object& callback, int threads) {
    const auto problem = as_inversion(framing, magnitude, phase, out);
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) { admm(job, problem, n_iter, beta, rho, progress); });
  });
}

template void bind_phase<float>(py::module_&);
template void bind_phase<double>(py::module_&);

}  // namespace phasefast
