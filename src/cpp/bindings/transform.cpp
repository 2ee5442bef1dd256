#include <complex>
#include <limits>

#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"
#include "transform/adjoint.hpp"
#include "transform/arrays.hpp"
#include "transform/headroom.hpp"
#include "transform/rotation.hpp"
#include "transform/rotation_gradient.hpp"
#include "transform/stft.hpp"

namespace phasefast {
namespace {

// Bin numbers must be exact in float32, and a frame's position must fit in an Index.
constexpr Index max_n_fft = Index{1} << 24, max_hop_length = Index{1} << 31;

Padding padding_named(const std::string& name) {
  const std::pair<const char*, Padding> paddings[] = {
      {"none", Padding::none},       {"constant", Padding::zeros},
      {"edge", Padding::edge},       {"linear_ramp", Padding::linear_ramp},
      {"reflect", Padding::reflect}, {"symmetric", Padding::symmetric}};
  for (const auto& [known, padding] : paddings) {
    if (name == known) return padding;
  }
  throw py::value_error("the kernel has no padding named " + name);
}

template <class T>
bool all_finite(const T* values, Index count) noexcept {
  constexpr T largest = std::numeric_limits<T>::max();
  return all_within(std::span(values, count), -largest, largest);
}

/// A kernel checks only the sums that it has anyway, and other values may overflow where those do
/// not. The processor's flag says when a result has to be read again.
template <class T>
bool stayed_finite(const Job& job, Signals<T> result) noexcept {
  if (!job.overflowed()) return true;
  for (Index row = 0; row < result.rows; ++row) {
    if (!all_finite(result[row].data(), result.length)) return false;
  }
  return true;
}

template <class T>
bool stayed_finite(const Job& job, Spectrograms<std::complex<T>> result) noexcept {
  if (!job.overflowed()) return true;
  for (Index i = 0; i < result.rows * result.frames; ++i) {
    const std::complex<T>* frame = result.frame(i / result.frames, i % result.frames);
    if (!all_finite(reinterpret_cast<const T*>(frame), 2 * result.bins)) return false;
  }
  return true;
}

template <class T>
void bind_stft(py::module_& module) {
  using C = std::complex<T>;
  py::class_<Framing<T>>(module, "Framing", py::module_local())
      .def(py::init([](const py::array& window, Index n_fft, Index hop, const std::string& padding,
                       bool same) {
             const auto weights = as_span<const double>(window);
             require(n_fft >= 2 && n_fft <= max_n_fft, "an n_fft within its limits");
             require(hop >= 1 && hop <= max_hop_length, "a hop within its limits");
             require(!weights.empty() && std::ssize(weights) <= n_fft, "a window that fits n_fft");
             require(!same || hop <= n_fft, "a hop no longer than the frame");
             return std::make_unique<Framing<T>>(weights, n_fft, hop, padding_named(padding),
                                                 same ? Margins::same : Margins::centred);
           }),
           py::arg("window"), py::arg("n_fft"), py::arg("hop_length"), py::arg("padding"),
           py::arg("same") = false);

  module.def(
      "stft", [](const Framing<T>& framing, const py::array& y, const py::array& out, int threads) {
        const auto signals = as_signals<const T>(y);
        const auto spectrograms = as_spectrograms<C>(out, framing.bins);
        require_same_rows(signals, spectrograms);
        return run_job(threads, [&](Job& job) {
          return stft(job, framing, signals, spectrograms) && stayed_finite(job, spectrograms);
        });
      });

  for (const bool damp_edges : {true, false}) {
    module.def(damp_edges ? "istft" : "linear_istft",
               [damp_edges](const Framing<T>& framing, const py::array& stft_matrix,
                            const py::array& out, int threads) {
                 const auto spectrograms =
                     as_strided_spectrograms<const C>(stft_matrix, framing.bins);
                 const auto signals = as_signals<T>(out);
                 require_same_rows(signals, spectrograms);
                 require_inverse(framing);
                 return run_job(threads, [&](Job& job) {
                   return istft(job, framing, spectrograms, signals, damp_edges) &&
                          stayed_finite(job, signals);
                 });
               });
  }
}

template <class T>
void bind_adjoints(py::module_& module) {
  using C = std::complex<T>;
  module.def("stft_adjoint", [](const Framing<T>& framing, const py::array& stft_matrix,
                                const py::array& out, int threads) {
    const auto spectrograms = as_strided_spectrograms<const C>(stft_matrix, framing.bins);
    const auto signals = as_signals<T>(out);
    require_same_rows(signals, spectrograms);
    run_job(threads, [&](Job& job) { stft_adjoint(job, framing, spectrograms, signals); });
  });

  module.def("istft_adjoint", [](const Framing<T>& framing, const py::array& y,
                                 const py::array& out, int threads) {
    const auto signals = as_signals<const T>(y);
    const auto spectrograms = as_spectrograms<C>(out, framing.bins);
    require_same_rows(signals, spectrograms);
    require_inverse(framing);
    run_job(threads, [&](Job& job) { istft_adjoint(job, framing, signals, spectrograms); });
  });
}

template <class Element>
Element* one_per_row(const py::array& array, Index rows) {
  const auto values = as_span<Element>(array);
  require(std::ssize(values) == rows, "an angle for each signal");
  return values.data();
}

template <class T>
void bind_rotation(py::module_& module) {
  using Plan = HilbertTransform<T>;
  const auto input = [](const Plan& plan, const py::array& x) {
    const auto signals = as_signals<const T>(x);
    require(signals.length == plan.length(), "signals of the planned length");
    return signals;
  };
  py::class_<Plan>(module, "HilbertTransform", py::module_local())
      .def(py::init([](Index length, int threads) {
        require(length >= 1 && length <= Index{1} << 40, "a length that fits in memory");
        return run_job(threads, [&](Job& job) { return std::make_unique<Plan>(job, length); });
      }))
      .def_property_readonly("nbytes", &Plan::bytes)
      .def("rotate",
           [input](const Plan& plan, const py::array& x, const py::array& theta, bool keep_unturned,
                   const py::array& out, int threads) {
             const auto signals = input(plan, x);
             const double* angles = one_per_row<const double>(theta, signals.rows);
             const auto rotated = as_signals<T>(out);
             require_same_shape(signals, rotated);
             return run_job(threads, [&](Job& job) {
               return plan.rotate(job, signals, angles, keep_unturned, rotated) &&
                      stayed_finite(job, rotated);
             });
           })
      .def("gradient",
           [input](const Plan& plan, const py::array& x, const py::array& theta,
                   const py::array& of_rotated, const py::array& of_x, const py::array& of_theta,
                   int threads) {
             const auto signals = input(plan, x), gradient = input(plan, of_rotated);
             const auto of_signals = as_signals<T>(of_x);
             require_same_shape(signals, gradient);
             require_same_shape(signals, of_signals);
             const double* angles = one_per_row<const double>(theta, signals.rows);
             double* of_angles = one_per_row<double>(of_theta, signals.rows);
             run_job(threads, [&](Job& job) {
               rotation_gradient(job, plan, signals, angles, gradient, of_signals, of_angles);
             });
           })
      .def("min_peak_angle",
           [input](const Plan& plan, const py::array& x, int threads) {
             const auto signals = input(plan, x);
             return run_job(threads, [&](Job& job) { return min_peak_angle(job, plan, signals); });
           })
      .def("analytic",
           [input](const Plan& plan, const py::array& x, const py::array& out, int threads) {
             const auto signals = input(plan, x);
             const auto result = as_signals<std::complex<T>>(out);
             require_same_shape(signals, result);
             run_job(threads, [&](Job& job) { plan.analytic(job, signals, result); });
           });
}

template <class Element>
void copy_frames_of(const py::array& source, const py::array& out, int threads) {
  const auto from = as_strided_spectrograms<const Element>(source);
  const auto to = as_spectrograms<Element>(out, from.bins);
  require_same_shape(from, to);
  run_job(threads, [&](Job& job) { copy_frames(job, from, to); });
}

template <class T>
void bind_arrays(py::module_& module) {
  module.def("all_within", [](const py::array& array, T low, T high, int threads) {
    const auto values = as_span<const T>(array);
    return run_job(threads, [&](Job& job) { return all_within(job, values, low, high); });
  });
  module.def("copy_frames", [](const py::array& source, const py::array& out, int threads) {
    (is_complex(source) ? copy_frames_of<std::complex<T>> : copy_frames_of<T>)(source, out,
                                                                               threads);
  });
}

}  // namespace

template <class T>
void bind_transform(py::module_& module) {
  bind_stft<T>(module);
  bind_adjoints<T>(module);
  bind_rotation<T>(module);
  bind_arrays<T>(module);
}

template void bind_transform<float>(py::module_&);
template void bind_transform<double>(py::module_&);

}  // namespace phasefast
