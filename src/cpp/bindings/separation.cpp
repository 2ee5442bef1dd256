#include "bindings/separation.hpp"

#include "bindings/bindings.hpp"
#include "separation/scale_sums.hpp"

namespace phasefast {

template <class T>
void bind_separation(py::module_& module) {
  using Arrays = std::vector<py::array>;
  SeparationClass<T> separation(module, "Separation", py::module_local());
  separation.def(py::init<const Framing<T>&, py::array, Arrays, bool, Arrays>(),
                 py::keep_alive<1, 2>());
  separation.def("scale_sums", [](const BoundSeparation<T>& self, Index count) {
    require(count >= 0 && count <= 1 << 16, "a number of frames");
    const ScaleSums sums = scale_sums(self.problem(), count);
    return py::make_tuple(sums.mixture, sums.total, sums.cross, sums.root, sums.root_cross);
  });
  bind_misi<T>(separation);
  bind_filters<T>(separation);
}

template void bind_separation<float>(py::module_&);
template void bind_separation<double>(py::module_&);

}  // namespace phasefast
