#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"
#include "phase/gaps.hpp"
#include "phase/inversion.hpp"
#include "phase/pghi.hpp"
#include "phase/sinusoidal.hpp"
#include "phase/suspects.hpp"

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

template <class T>
Bands<T> as_bands(const Filterbank<T>& filterbank, T power, const py::array& values, Index bins) {
  require(filterbank.bins == bins, "a weight for each bin");
  require(power >= 1 && power <= 4, "a power within its limits");
  return {filterbank, power, as_spectrograms<const T>(values, filterbank.bands)};
}

template <class T>
void bind_bands(py::module_& module) {
  module.def("spread_bands", [](const Filterbank<T>& filterbank, T power, const py::array& values,
                                const py::array& out, int threads) {
    const auto magnitudes = as_spectrograms<T>(out, filterbank.bins);
    const auto bands = as_bands(filterbank, power, values, magnitudes.bins);
    require_same_shape(bands.values, magnitudes);
    run_job(threads, [&](Job& job) { spread_bands(job, bands, magnitudes); });
  });

  module.def("fit_bands", [](const Framing<T>& framing, const py::array& magnitude,
                             const py::array& phase, const py::array& out, Index n_iter,
                             const Filterbank<T>& filterbank, T power, const py::array& values,
                             const Settings& settings, const py::object& callback, int threads) {
    const auto problem = as_inversion(framing, magnitude, phase, out);
    const auto bands = as_bands(filterbank, power, values, framing.bins);
    require_same_shape(bands.values, problem.magnitudes);
    const Descent descent = Descent::of(settings);
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) { fit_bands(job, problem, bands, n_iter, descent, progress); });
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

template <class T>
void bind_repair(py::module_& module) {
  module.def("find_suspects", [](const py::array& x, double sample_rate, int threads) {
    const auto signals = as_signals<const T>(x);
    require(sample_rate >= 1 && sample_rate <= 1e6, "a sample rate within its limits");
    const auto found =
        run_job(threads, [&](Job& job) { return find_suspects(job, signals, sample_rate); });
    py::array_t<double> table({std::ssize(found), Index{sizeof(Suspect) / sizeof(double)}});
    if (!found.empty()) std::memcpy(table.mutable_data(), found.data(), table.nbytes());
    return table;
  });

  module.def("refine_gaps",
             [](const Framing<double>& long_frames, const Framing<double>& short_frames,
                const py::array& x, const py::array& positions, const py::array& out, int threads) {
               const auto signal = as_span<const T>(x);
               const auto restored = as_span<T>(out);
               // A copy, which no other thread can change once it has been checked.
               const auto given = as_span<const std::int64_t>(positions);
               const std::vector<std::int64_t> missing(given.begin(), given.end());
               require(restored.size() == missing.size(), "a result for each position");
               Index before = -1;
               for (const Index position : missing) {
                 require(before < position && position < std::ssize(signal), "rising positions");
                 before = position;
               }
               require_inverse(long_frames);
               require_inverse(short_frames);
               run_job(threads, [&](Job& job) {
                 refine_gaps<T>(job, long_frames, short_frames, signal, missing, restored);
               });
             });
}

}  // namespace

template <class T>
void bind_phase(py::module_& module) {
  bind_bands<T>(module);
  bind_measures<T>(module);
  bind_repair<T>(module);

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
                        double sharpness, int threads) {
    const auto magnitudes = as_spectrograms<const T>(magnitude, framing.bins);
    const auto phases = as_spectrograms<T>(out, framing.bins);
    require_same_shape(magnitudes, phases);
    run_job(threads, [&](Job& job) { pghi(job, framing, magnitudes, phases, sharpness); });
  });

  module.def(
      "descend", [](const Framing<T>& framing, const py::array& magnitude,
                    const std::optional<py::array>& phase, const py::array& out, Index n_iter,
                    const Settings& settings, const py::object& callback, int threads) {
        const auto problem = as_inversion(framing, magnitude, phase, out);
        const Descent descent = Descent::of(settings);
        const Progress progress = as_progress(callback);
        run_job(threads, [&](Job& job) { descend(job, problem, n_iter, descent, progress); });
      });

  module.def("admm", [](const Framing<T>& framing, const py::array& magnitude,
                        const std::optional<py::array>& phase, const py::array& out, Index n_iter,
                        const Settings& settings, const py::object& callback, int threads) {
    const auto problem = as_inversion(framing, magnitude, phase, out);
    const int beta = int(settings.integer("beta", 0, 2));
    const T rho = T(settings.number("rho"));
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) { admm(job, problem, n_iter, beta, rho, progress); });
  });
}

template void bind_phase<float>(py::module_&);
template void bind_phase<double>(py::module_&);

}  // namespace phasefast
