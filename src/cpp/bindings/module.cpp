#include "bindings/bindings.hpp"
#include "runtime/cpu.hpp"

namespace phasefast {
namespace {

template <class T>
void bind_precision(pybind11::module_ module) {
  bind_transform<T>(module);
  bind_spectrogram<T>(module);
  bind_phase<T>(module);
  bind_problem<T>(module);
  bind_vocoder<T>(module);
  bind_nmf<T>(module);
  bind_training<T>(module);
  bind_stream<T>(module);
}

void bind_all(pybind11::module_& module) {
  module.def("cpu_supports", [](const std::string& name) { return cpu_supports(name); });
  module.attr("compiler") = PF_COMPILER;
  bind_precision<float>(module.def_submodule("float32"));
  bind_precision<double>(module.def_submodule("float64"));
}

}  // namespace
}  // namespace phasefast

// This file is linked with each build of the kernels. Python calls the entry named like the module.
PYBIND11_MODULE(_baseline, module, pybind11::mod_gil_not_used()) {
  phasefast::bind_all(module);
}
PYBIND11_MODULE(_avx2, module, pybind11::mod_gil_not_used()) {
  phasefast::bind_all(module);
}
PYBIND11_MODULE(_avx512, module, pybind11::mod_gil_not_used()) {
  phasefast::bind_all(module);
}
