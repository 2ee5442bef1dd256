#include "bindings/stream.hpp"

#include "bindings/bindings.hpp"

namespace phasefast {

template <class T>
void bind_stream(py::module_& module) {
  using Bound = BoundStream<T>;
  py::class_<Bound>(module, "Engine", py::module_local())
      .def("process", &Bound::process)
      .def("flush", &Bound::flush)
      .def("reset", &Bound::reset)
      .def("taken", &Bound::taken)
      .def("latency", &Bound::latency)
      .def("set_control", &Bound::set_control)
      .def("state", &Bound::state)
      .def("restore", &Bound::restore);

  module.def("method_stream", [](const Method<T>& method, Index channels, const Settings& settings,
                                 py::object ports) {
    const Schedule schedule{settings.flag("takes_samples"), settings.count("frames_per_call", 1),
                            settings.count("estimator_delay")};
    return std::make_unique<Bound>(py::cast(&method), ports, [&](const MemoryCheck& check) {
      return method_stream(method, as_count(channels, 1), schedule, check);
    });
  });
  module.def("stft_stream", [](const Framing<T>& framing, Index channels, py::object ports) {
    return std::make_unique<Bound>(py::cast(&framing), ports, [&](const MemoryCheck& check) {
      return stft_stream(framing, as_count(channels, 1), check);
    });
  });
  module.def("rotator_stream", [](const Settings& settings, Index channels, py::object ports) {
    return std::make_unique<Bound>(py::none(), ports, [&](const MemoryCheck& check) {
      return rotator_stream<T>(settings, as_count(channels, 1), check);
    });
  });
}

template void bind_stream<float>(py::module_&);
template void bind_stream<double>(py::module_&);

}  // namespace phasefast
