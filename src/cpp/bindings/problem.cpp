// Offline calls on frames: any method that goes frame by frame, and the other separators.
#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"
#include "separation/misi.hpp"
#include "separation/scale_sums.hpp"
#include "separation/wiener.hpp"

namespace phasefast {
namespace {

using ArrayList = std::vector<py::array>;

/// The views of one call, and the arrays that they look into.
template <class T>
class BoundProblem {
  using C = std::complex<T>;

 public:
  BoundProblem(const Framing<T>& framing, std::optional<py::array> signal, ArrayList given,
               ArrayList outputs)
      : problem_{{framing}} {
    require_inverse(framing);
    require(!outputs.empty() && outputs[0].ndim() > 0, "an output");
    problem_.rows = outputs[0].shape(0);
    for (const py::array& array : given) {
      const Index size = array.ndim() == 3 ? array.shape(1) : 0;
      require(given_size_ == 0 || size == given_size_, "given frames of one size");
      given_size_ = size;
      is_complex(given[0]) ? problem_.estimates.push_back(spectrograms<const C>(array, size))
                           : problem_.magnitudes.push_back(spectrograms<const T>(array, size));
    }
    for (const py::array& array : outputs) {
      if (is_complex(outputs[0])) {
        problem_.output_stfts.push_back(spectrograms<C>(array, framing.bins));
      } else {
        problem_.output_waveforms.push_back(as_signals<T>(array));
        require_same_shape(problem_.output_waveforms.front(), problem_.output_waveforms.back());
      }
    }
    if (signal && is_complex(*signal)) {
      problem_.stft = spectrograms<const C>(*signal, framing.bins);
    } else if (signal) {
      problem_.waveform = as_signals<const T>(*signal);
    }
    arrays_ = {std::move(signal), std::move(given), std::move(outputs)};
  }

  const Problem<T>& for_method(const Method<T>& method) const {
    const auto& [waveform, stft] = std::tie(problem_.waveform, problem_.stft);
    const Layout given = method.given;
    require(&method.framing == &problem_.framing && !method.gives_magnitudes &&
                problem_.outputs() == method.outputs && problem_.given() == given.rows &&
                given_size_ == given.size && (problem_.magnitudes.empty() || given.may_be_real) &&
                (problem_.estimates.empty() || given.may_be_complex),
            "arrays that fit the method");
    require(!method.analyses || (waveform ? waveform->rows == problem_.rows * method.channels
                                          : stft && method.channels == 1),
            "a signal of the method's channels");
    if (method.sums_to_input) require_outputs_like_signal();
    return problem_;
  }

  const Separation<T>& separation() const {
    const Index given = problem_.given(), sources = problem_.sources();
    require(given >= 1 && sources >= 2 && (sources == given || sources == given + 1) &&
                given_size_ == problem_.framing.bins,
            "two sources or more, each with an output");
    require_outputs_like_signal();
    return problem_;
  }

  Onsets<T> onsets(const ArrayList& marks, const ArrayList& phases) const {
    for (const ArrayList* arrays : {&marks, &phases}) {
      require(arrays->empty() || (std::ssize(*arrays) == problem_.outputs() && problem_.frames > 0),
              "onsets for each source");
    }
    Onsets<T> onsets;
    for (const py::array& array : marks) {
      const auto view = onsets.marks.emplace_back(as_signals<const bool>(array));
      require(view.rows == problem_.rows && view.length == problem_.frames,
              "a mark for each frame");
    }
    for (const py::array& array : phases) {
      onsets.phases.push_back(as_spectrograms<const T>(array, problem_.framing.bins));
      require_same_shape(problem_, onsets.phases.back());
    }
    return onsets;
  }

 private:
  template <class Element>
  Spectrograms<Element> spectrograms(const py::array& array, Index size) {
    const auto view = as_spectrograms<Element>(array, size);
    if (problem_.frames == 0) problem_.frames = view.frames;
    require_same_shape(problem_, view);
    return view;
  }

  void require_outputs_like_signal() const {
    require(
        problem_.output_stfts.empty() ? problem_.waveform.has_value() : problem_.stft.has_value(),
        "outputs like the mixture");
    if (problem_.waveform) require_same_shape(*problem_.waveform, problem_.output_waveforms[0]);
  }

  Separation<T> problem_;
  Index given_size_ = 0;
  std::tuple<std::optional<py::array>, ArrayList, ArrayList> arrays_;
};

template <class T>
void bind_separators(py::class_<BoundProblem<T>>& problem) {
  using Bound = BoundProblem<T>;
  problem.def("scale_sums", [](const Bound& self, Index count) {
    require(count >= 0 && count <= 1 << 16, "a number of frames");
    const ScaleSums sums = scale_sums(self.separation(), count);
    return py::make_tuple(sums.mixture, sums.total, sums.cross, sums.root, sums.root_cross);
  });
  problem.def("wiener", [](const Bound& self, int threads) {
    run_job(threads, [&](Job& job) { wiener(job, self.separation()); });
  });
  problem.def("misi", [](const Bound& self, Index n_iter, bool classic, const py::object& callback,
                         int threads) {
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) { misi(job, self.separation(), n_iter, classic, progress); });
  });
  problem.def("beta_misi", [](const Bound& self, Index n_iter, const Settings& descent,
                              const py::object& callback, int threads) {
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) {
      beta_misi(job, self.separation(), n_iter, Descent::of(descent), progress);
    });
  });
  problem.def("consistent_wiener", [](const Bound& self, const Settings& settings,
                                      const ArrayList& marks, const py::object& callback,
                                      int threads) {
    const Onsets<T> onsets = self.onsets(marks, {});
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) {
      consistent_wiener(job, self.separation(), ConsistentSettings::of(settings), onsets, progress);
    });
  });
}

}  // namespace

template <class T>
void bind_problem(py::module_& module) {
  using Bound = BoundProblem<T>;
  py::class_<Method<T>>(module, "Method", py::module_local())
      .def(py::init(&method_named<T>), py::keep_alive<1, 3>())
      .def_property_readonly("nbytes",
                             [](const Method<T>& self) { return self.values_held * sizeof(T); });

  py::class_<Bound> problem(module, "Problem", py::module_local());
  problem.def(py::init<const Framing<T>&, std::optional<py::array>, ArrayList, ArrayList>(),
              py::keep_alive<1, 2>());
  problem.def("process", [](const Bound& self, const Method<T>& method, const ArrayList& marks,
                            const ArrayList& phases, const py::object& callback, int threads) {
    const Onsets<T> onsets = self.onsets(marks, phases);
    const Progress progress = as_progress(callback);
    run_job(threads, [&](Job& job) {
      process_offline(job, method, self.for_method(method), onsets, progress);
    });
  });
  bind_separators<T>(problem);
}

template void bind_problem<float>(py::module_&);
template void bind_problem<double>(py::module_&);

}  // namespace phasefast
