// One function for each subject. Each adds its kernels, in one precision, to a module.
#pragma once

#include <pybind11/pybind11.h>

namespace phasefast {

template <class T>
void bind_transform(pybind11::module_& module);

template <class T>
void bind_spectrogram(pybind11::module_& module);

template <class T>
void bind_phase(pybind11::module_& module);

template <class T>
void bind_problem(pybind11::module_& module);

template <class T>
void bind_stream(pybind11::module_& module);

template <class T>
void bind_vocoder(pybind11::module_& module);

template <class T>
void bind_nmf(pybind11::module_& module);

template <class T>
void bind_training(pybind11::module_& module);

}  // namespace phasefast
