#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"
#include "nmf/phase_steps.hpp"
#include "nmf/updates.hpp"

namespace phasefast {
namespace {

using ArrayPair = std::pair<py::array, py::array>;

/// From the real and the imaginary parts, each `(sources, bins, frames)`.
template <class Element>
SplitSpectrograms<Element> as_split(const ArrayPair& parts, Index sources, Index bins,
                                    Index frames) {
  const SplitSpectrograms<Element> split{as_spectrograms<Element>(parts.first, bins),
                                         as_spectrograms<Element>(parts.second, bins)};
  require_same_shape(split.re, split.im);
  require(split.re.rows == sources && split.re.frames == frames, "every frame of every source");
  return split;
}

template <class T>
PhaseStep<T> as_phase_step(const py::array& mixture, const ArrayPair& phases,
                           const ArrayPair& links, const py::array& parts, Index first, T offset,
                           bool measure) {
  const auto spectra = as_signals<const std::complex<T>>(mixture);
  const Index bins = spectra.length, frames = spectra.rows;
  const auto run = as_spectrograms<T>(parts, bins);
  require(run.frames % 2 == 0 && first >= 0 && first <= frames - run.frames / 2,
          "a run within the mixture's frames");
  return {spectra,
          as_split<T>(phases, run.rows, bins, frames),
          as_split<const T>(links, run.rows, bins, frames),
          run,
          first,
          offset,
          measure};
}

}  // namespace

template <class T>
void bind_nmf(py::module_& module) {
  module.def("nmf_rescale", [](const py::array& factor, const py::array& descent,
                               const py::array& ascent, bool root, T floor) {
    const auto values = as_signals<T>(factor);
    const auto up = as_signals<const T>(descent), down = as_signals<const T>(ascent);
    require_same_shape(values, up);
    require_same_shape(values, down);
    run_job(1, [&](Job& job) { nmf_rescale(job, values, up, down, root, floor); });
  });

  module.def("nmf_fit", [](const py::array& target, const py::array& activations,
                           const py::array& templates, Index fixed, int beta, T offset, T floor,
                           Index n_iter, int threads) {
    const auto wanted = as_signals<const T>(target);
    const auto h = as_signals<T>(activations), w = as_signals<T>(templates);
    require(h.rows == wanted.rows && h.length == w.rows && w.length == wanted.length,
            "factors whose product has the target's shape");
    as_count(w.rows, 1), as_count(w.length, 1);
    require(fixed >= 0 && fixed <= w.rows && beta >= 0 && beta <= 2, "settings within range");
    const Factorization<T> problem{wanted, h, w, fixed, beta, offset, floor};
    run_job(threads, [&](Job& job) { nmf_fit(job, problem, n_iter); });
  });

  module.def("nmf_links", [](const Framing<T>& framing, const py::array& magnitude,
                             const py::array& weight, const ArrayPair& out, int threads) {
    const auto magnitudes = as_spectrograms<const T>(magnitude, framing.bins);
    const auto weights = as_signals<const T>(weight);
    require(weights.rows == magnitudes.frames && weights.length == framing.bins,
            "a weight for each bin");
    const auto links = as_split<T>(out, magnitudes.rows, framing.bins, magnitudes.frames);
    run_job(threads, [&](Job& job) { nmf_links(job, framing, magnitudes, weights, links); });
  });

  module.def("nmf_complex_step", [](const py::array& mixture, const ArrayPair& phases,
                                    const ArrayPair& links, const py::array& parts, Index first,
                                    T offset, bool measure, int threads) {
    const auto step = as_phase_step(mixture, phases, links, parts, first, offset, measure);
    return run_job(threads, [&](Job& job) { return nmf_complex_step(job, step); });
  });

  module.def("nmf_anisotropic_step", [](const Settings& prior, const py::array& mixture,
                                        const ArrayPair& phases, const ArrayPair& links,
                                        const py::array& parts, Index first, T offset, bool measure,
                                        int threads) {
    const auto step = as_phase_step(mixture, phases, links, parts, first, offset, measure);
    return run_job(threads, [&](Job& job) {
      return nmf_anisotropic_step(job, step, AnisotropicSettings::of(prior));
    });
  });
}

template void bind_nmf<float>(py::module_&);
template void bind_nmf<double>(py::module_&);

}  // namespace phasefast
