#include "bindings/separation.hpp"

#include "bindings/bindings.hpp"

namespace phasefast {

template <class T>
void bind_separation(py::module_& module) {
  using Arrays = std::vector<py::array>;
  SeparationClass<T> separation(module, "Separation", py::module_local());
  separation.def(py::init<const Framing<T>&, py::array, Arrays, bool, Arrays>(),
                 py::keep_alive<1, 2>());
  bind_misi<T>(separation);
  bind_filters<T>(separation);
}

template void bind_separation<float>(py::module_&);
template void bind_separation<double>(py::module_&);

}  // namespace phasefast
