// Views of numpy arrays that the kernels can trust, and the call that leaves Python behind.
//
// The Python layer explains mistakes. These checks only see to it that no argument, however it
// arrives, takes a kernel outside its memory.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>

#include "bindings/settings.hpp"
#include "phase/progress.hpp"
#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

namespace py = pybind11;

inline Index as_count(Index count, Index least = 0) {
  require(count >= least && count <= max_count, "a count within its limits");
  return count;
}

inline bool is_complex(const py::array& array) {
  return array.dtype().kind() == 'c';
}

/// The array's data, which must be writeable unless `Element` is const.
template <class Element>
Element* data_of(const py::array& array, Index ndim) {
  if (!py::isinstance<py::array_t<std::remove_const_t<Element>>>(array)) {
    throw py::type_error("the kernel needs an array of its own precision");
  }
  require(array.ndim() == ndim, "another number of axes");
  require(std::is_const_v<Element> || array.writeable(), "a writeable array");
  const auto address = reinterpret_cast<std::uintptr_t>(array.data());
  require(array.size() == 0 || address % alignof(Element) == 0, "an aligned array");
  return reinterpret_cast<Element*>(address);
}

/// In elements. That of an axis with one entry is never followed, and counts as contiguous.
template <class Element>
Index stride_of(const py::array& array, Index axis) {
  if (array.shape(axis) <= 1 || array.size() == 0) return 1;
  require(array.strides(axis) % Index{sizeof(Element)} == 0, "strides of whole elements");
  return array.strides(axis) / Index{sizeof(Element)};
}

/// From `(count,)`.
template <class Element>
std::span<Element> as_span(const py::array& array) {
  Element* data = data_of<Element>(array, 1);
  require(stride_of<Element>(array, 0) == 1, "contiguous values");
  return {data, static_cast<std::size_t>(array.size())};
}

/// From `(rows, samples)`.
template <class Element>
Signals<Element> as_signals(const py::array& array) {
  Element* data = data_of<Element>(array, 2);
  require(stride_of<Element>(array, 1) == 1, "contiguous samples");
  return {data, array.shape(0), array.shape(1), stride_of<Element>(array, 0)};
}

/// From `(rows, bins, frames)`, with any strides.
template <class Element>
Spectrograms<Element> as_strided_spectrograms(const py::array& array, Index bins) {
  Element* data = data_of<Element>(array, 3);
  require(array.shape(1) == bins && bins > 0 && array.shape(2) > 0, "whole frames, at least one");
  return {data,
          array.shape(0),
          bins,
          array.shape(2),
          stride_of<Element>(array, 0),
          stride_of<Element>(array, 1),
          stride_of<Element>(array, 2)};
}

/// The same, with any number of bins.
template <class Element>
Spectrograms<Element> as_strided_spectrograms(const py::array& array) {
  return as_strided_spectrograms<Element>(array, array.ndim() == 3 ? array.shape(1) : 0);
}

/// From `(rows, bins, frames)`, with each frame contiguous.
template <class Element>
Spectrograms<Element> as_spectrograms(const py::array& array, Index bins) {
  const auto view = as_strided_spectrograms<Element>(array, bins);
  require(view.bin_stride == 1, "contiguous frames");
  return view;
}

template <class A, class B>
void require_same_shape(const Signals<A>& a, const Signals<B>& b) {
  require(a.rows == b.rows && a.length == b.length, "signals of one shape");
}

template <class A, class B>
void require_same_shape(const A& a, const Spectrograms<B>& b) {
  require(a.rows == b.rows && a.frames == b.frames, "spectrograms of one shape");
}

template <class A, class B>
void require_same_rows(const A& a, const B& b) {
  require(a.rows == b.rows, "as many signals as spectrograms");
}

template <class T>
void require_inverse(const Framing<T>& framing) {
  require(framing.can_overlap_add(), "a hop no longer than the window");
}

/// Calls `kernel(job)` without the GIL. Ctrl-C stops it.
template <class Kernel>
auto run_job(int threads, const Kernel& kernel) {
  Job job(threads, [] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  const py::gil_scoped_release no_gil;
  return kernel(job);
}

/// `callback` may be None, and must outlive the result.
inline Progress as_progress(const py::object& callback) {
  if (callback.is_none()) return {};
  return [&callback](Index iteration, double loss) {
    const py::gil_scoped_acquire gil;
    callback(iteration, loss);
  };
}

}  // namespace phasefast
