// A rotation is orthogonal, so the gradient in x is g turned back: d + (g - d) cos + H(g) sin,
// where d is g's unturned part. The gradient in the angle is the product of x with that one's
// derivative.
#include "transform/rotation_gradient.hpp"

#include <cmath>
#include <numeric>

#include "fft/simd.hpp"
#include "runtime/row_parts.hpp"

namespace phasefast {

template <class T>
void rotation_gradient(Job& job, const HilbertTransform<T>& plan, Signals<const T> signals,
                       const double* angles, Signals<const T> gradient, Signals<T> of_signals,
                       double* of_angles) {
  using V = Vec<T>;
  const Index rows = signals.rows, length = signals.length;
  Buffer<Unturned<T>> unturned(rows);
  plan.split(job, gradient, of_signals, unturned.data());

  // Each part has a sum of its own, so that the total does not depend on the threads.
  constexpr Index part_size = 1 << 13;  // it stays in the cache between its passes
  const RowParts parts{rows, length, part_size};
  Buffer<double> sums(parts.count());
  job.run(job.threads_for(rows * length * pass_cost), parts.count(), [&](Tasks& tasks) {
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      const T *x = &signals[row][first], *g = &gradient[row][first];
      T* result = &of_signals[row][first];
      const V cosine(T(std::cos(angles[row]))), sine(T(std::sin(angles[row])));
      V d(unturned[row].even), spare(unturned[row].odd), sum(T{0});
      interleave(d, spare);
      for_each_vector<T>(end - first, [&](Index i, Index n) PF_LAMBDA {
        const V a = load(g + i, n) - d, h = load(result + i, n);
        sum += load(x + i, n) * (h * cosine - a * sine);
        store(result + i, d + a * cosine + h * sine, n);
      });
      sums[*task] = xsimd::reduce_add(sum);
    }
  });
  for (Index row = 0; row < rows; ++row) {
    const double* terms = &sums[row * parts.per_row()];
    of_angles[row] = std::accumulate(terms, terms + parts.per_row(), 0.0);
  }
}

#define PF_INSTANTIATE(T)                                                             \
  template void rotation_gradient(Job&, const HilbertTransform<T>&, Signals<const T>, \
                                  const double*, Signals<const T>, Signals<T>, double*);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
