#include "transform/spectrogram.hpp"

#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"

namespace phasefast {

template <class T>
void bind_spectrogram(py::module_& module) {
  py::class_<Filterbank<T>>(module, "Filterbank", py::module_local())
      .def(py::init([](const py::array& weights) {
        const auto rows = as_signals<const T>(weights);
        require(rows.rows > 0 && rows.length > 0, "a band and a bin");
        return std::make_unique<Filterbank<T>>(rows);
      }));

  constexpr py::keep_alive<1, 3> filterbank_outlives_features;
  py::class_<Features<T>>(module, "Features", py::module_local())
      .def(py::init<T, const Filterbank<T>*, T>(), py::kw_only(), py::arg("power"),
           py::arg("filterbank"), py::arg("log_floor"), filterbank_outlives_features);

  module.def("spectrogram", [](const Framing<T>& framing, const Features<T>& features,
                               const py::array& y, const py::array& out, int threads) {
    require(!features.filterbank || features.filterbank->bins == framing.bins,
            "a weight for each bin");
    const auto signals = as_signals<const T>(y);
    const auto spectrograms = as_spectrograms<T>(out, features.size(framing));
    require_same_rows(signals, spectrograms);
    return run_job(threads, [&](Job& job) {
      return spectrogram(job, framing, features, signals, spectrograms);
    });
  });
}

template void bind_spectrogram<float>(py::module_&);
template void bind_spectrogram<double>(py::module_&);

}  // namespace phasefast
