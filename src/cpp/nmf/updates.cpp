#include "nmf/updates.hpp"

#include "fft/simd.hpp"

namespace phasefast {
namespace {

/// On one thread: the rows are in its cache, and take less time than starting another.
template <class Body>
void for_each_factor_row(Job& job, Index rows, const Body& body) {
  job.run(1, 1, [&](Tasks&) {
    for (Index row = 0; row < rows; ++row) body(row);
  });
}

}  // namespace

template <class T>
void nmf_rescale(Job& job, Signals<T> factor, Signals<const T> descent, Signals<const T> ascent,
                 bool root, T floor) {
  using V = Vec<T>;
  for_each_factor_row(job, factor.rows, [=](Index row) {
    T* values = factor[row].data();
    const T *up = descent[row].data(), *down = ascent[row].data();
    for_each_vector<T>(factor.length, [=](Index i, Index n) PF_LAMBDA {
      const V value = load(values + i, n), divisor = load(down + i, n);
      V step = select(divisor > V(0), load(up + i, n) / divisor, V(1));
      if (root) step = sqrt(step);
      store(values + i, select(value > V(0), max(value * step, V(floor)), value), n);
    });
  });
}

template <class T>
void nmf_split_gradient(Job& job, Signals<const T> target, Signals<T> parts, T offset) {
  for_each_factor_row(job, target.rows, [=](Index t) {
    const T* wanted = target[t].data();
    T* model = parts[t].data();
    if (parts.rows == target.rows) {
      return for_each_vector<T>(target.length, [=](Index k, Index n) PF_LAMBDA {
        store(model + k, load(wanted + k, n) / (load(model + k, n) + offset), n);
      });
    }
    T* ascent = parts[target.rows + t].data();
    for_each_vector<T>(target.length, [=](Index k, Index n) PF_LAMBDA {
      const Vec<T> inverse = T{1} / (load(model + k, n) + offset);
      store(model + k, load(wanted + k, n) * inverse * inverse, n);
      store(ascent + k, inverse, n);
    });
  });
}

#define PF_INSTANTIATE(T)                                                                   \
  template void nmf_rescale(Job&, Signals<T>, Signals<const T>, Signals<const T>, bool, T); \
  template void nmf_split_gradient(Job&, Signals<const T>, Signals<T>, T);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
