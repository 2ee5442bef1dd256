#include "separation/misi.hpp"

#include "bindings/separation.hpp"

namespace phasefast {

template <class T>
void bind_misi(SeparationClass<T>& separation) {
  using Bound = BoundSeparation<T>;
  separation
      .def("misi",
           [](const Bound& self, Index n_iter, bool classic, const py::object& callback,
              int threads) {
             const Progress progress = as_progress(callback);
             run_job(threads,
                     [&](Job& job) { misi(job, self.problem(), n_iter, classic, progress); });
           })
      .def("beta_misi",
           [](const Bound& self, Index n_iter, double beta, double power, bool left, double step,
              double momentum, const py::object& callback, int threads) {
             const Descent descent{{beta, power, left}, step, momentum};
             const Progress progress = as_progress(callback);
             run_job(threads,
                     [&](Job& job) { beta_misi(job, self.problem(), n_iter, descent, progress); });
           })
      .def("online_misi", [](const Bound& self, Index lookahead, Index n_iter, bool sinusoidal,
                             bool classic, const py::object& callback, int threads) {
        require(lookahead >= 0 && lookahead < self.problem().frames,
                "a lookahead within the signal");
        require(n_iter >= 0, "a number of iterations");
        const Progress progress = as_progress(callback);
        run_job(threads, [&](Job& job) {
          online_misi(job, self.problem(), {lookahead, n_iter, sinusoidal, classic}, progress);
        });
      });
}

template void bind_misi<float>(SeparationClass<float>&);
template void bind_misi<double>(SeparationClass<double>&);

}  // namespace phasefast
