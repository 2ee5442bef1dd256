#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"
#include "phase/griffinlim.hpp"
#include "phase/sinusoidal.hpp"

namespace phasefast {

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

  module.def("griffinlim", [](const Framing<T>& framing, const py::array& magnitude,
                              const std::optional<py::array>& phase, Index n_iter, T momentum,
                              const py::object& callback, const py::array& out, int threads) {
    const auto magnitudes = as_spectrograms<const T>(magnitude, framing.bins);
    std::optional<Spectrograms<const T>> phases;
    if (phase) {
      phases = as_spectrograms<const T>(*phase, framing.bins);
      require_same_shape(magnitudes, *phases);
    }
    const auto signals = as_signals<T>(out);
    require_same_rows(magnitudes, signals);
    require_inverse(framing);
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) {
      griffinlim(job, framing, magnitudes, phases, n_iter, momentum, progress, signals);
    });
  });
}

template void bind_phase<float>(py::module_&);
template void bind_phase<double>(py::module_&);

}  // namespace phasefast
