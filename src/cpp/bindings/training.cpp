#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"
#include "training/distances.hpp"
#include "training/projection.hpp"
#include "training/spectrogram_gradient.hpp"

namespace phasefast {
namespace {

/// Signals of the same shape as `model`.
template <class Element, class T>
Signals<Element> signals_like(Signals<const T> model, const py::array& array) {
  const auto signals = as_signals<Element>(array);
  require_same_shape(model, signals);
  return signals;
}

template <class T>
Projection<T> as_projection(const Framing<T>& framing, const py::array& y,
                            const py::array& magnitudes) {
  require_inverse(framing);
  const Projection<T> projection{framing, as_signals<const T>(y),
                                 as_spectrograms<const T>(magnitudes, framing.bins)};
  require_same_rows(projection.signals, projection.magnitudes);
  return projection;
}

template <class T>
Distances<T> as_distances(const Framing<T>& framing, const py::array& y, const py::array& others,
                          T floor) {
  const auto signals = as_signals<const T>(y);
  require(framing.frame_count(signals.length) > 0, "whole frames, at least one");
  return {framing, signals, signals_like<const T>(signals, others), floor};
}

template <class Element, class T>
Signals<Element> as_sums(const Distances<T>& distances, const py::array& array) {
  const auto sums = as_signals<Element>(array);
  require(sums.rows == distances.signals.rows && sums.length == Distances<T>::terms,
          "each term for each signal");
  return sums;
}

}  // namespace

template <class T>
void bind_training(py::module_& module) {
  using Array = const py::array&;
  module.def("spectrogram_gradient", [](const Framing<T>& framing, const Features<T>& features,
                                        Array y, Array of_result, Array of_y, int threads) {
    require(!features.filterbank || features.filterbank->bins == framing.bins,
            "a weight for each bin");
    require(features.log_floor == 0, "features without a logarithm");
    const auto signals = as_signals<const T>(y);
    const auto given = as_strided_spectrograms<const T>(of_result, features.size(framing));
    const auto of_signals = signals_like<T>(signals, of_y);
    require_same_rows(signals, given);
    run_job(threads, [&](Job& job) {
      spectrogram_gradient(job, framing, features, signals, given, of_signals);
    });
  });

  module.def("project",
             [](const Framing<T>& framing, Array y, Array magnitudes, Array out, int threads) {
               const auto projection = as_projection(framing, y, magnitudes);
               const auto result = signals_like<T>(projection.signals, out);
               run_job(threads, [&](Job& job) { projection.run(job, result); });
             });

  module.def("project_gradients", [](const Framing<T>& framing, Array y, Array magnitudes,
                                     Array of_result, Array of_y, Array of_magnitudes,
                                     int threads) {
    const auto projection = as_projection(framing, y, magnitudes);
    const auto given = signals_like<const T>(projection.signals, of_result);
    const auto of_signals = signals_like<T>(projection.signals, of_y);
    const auto of_wanted = as_spectrograms<T>(of_magnitudes, framing.bins);
    require_same_shape(projection.magnitudes, of_wanted);
    run_job(threads, [&](Job& job) { projection.gradients(job, given, of_signals, of_wanted); });
  });

  module.def("well_covered", [](const Framing<T>& framing) {
    return std::pair(framing.well_covered().begin, framing.well_covered().end);
  });

  module.def("distances",
             [](const Framing<T>& framing, Array y, Array others, T floor, Array out, int threads) {
               const auto distances = as_distances(framing, y, others, floor);
               const auto sums = as_sums<T>(distances, out);
               run_job(threads, [&](Job& job) { distances.run(job, sums); });
             });

  module.def("distances_gradient", [](const Framing<T>& framing, Array y, Array others, T floor,
                                      Array of_sums, Array of_y, int threads) {
    const auto distances = as_distances(framing, y, others, floor);
    const auto given = as_sums<const T>(distances, of_sums);
    const auto of_signals = signals_like<T>(distances.signals, of_y);
    run_job(threads, [&](Job& job) { distances.gradient(job, given, of_signals); });
  });
}

template void bind_training<float>(py::module_&);
template void bind_training<double>(py::module_&);

}  // namespace phasefast
