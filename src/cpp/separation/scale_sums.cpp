#include "separation/scale_sums.hpp"

#include "runtime/subnormals.hpp"
#include "separation/whole_signals.hpp"

namespace phasefast {

template <class T>
ScaleSums scale_sums(const Separation<T>& problem, Index count) {
  using V = Vec<T>;
  const FlushSubnormals flush;
  const Index all = problem.rows * problem.frames, bins = problem.framing.bins;
  count = std::min(count, all);
  MixtureReader<T> read(problem, 1);
  ScaleSums sums;
  for (Index i = 0; i < count; ++i) {
    const Index place = (2 * i + 1) * all / (2 * count);
    const MixtureFrame<T>& frame = read(place / problem.frames, place % problem.frames);
    const V mixture_scale = normalizer(V(greatest_part(frame.mixture(), bins)));
    const V total_scale = normalizer(V(frame.peak()));
    V mixture(T{0}), total(T{0}), cross(T{0}), root(T{0}), root_cross(T{0});
    for (Index k = 0; k < bins; k += lanes<V>) {
      const V power = norm(load(frame.mixture() + k) * mixture_scale), length = fast_sqrt(power);
      V given(T{0});
      for (Index j = 0; j < frame.given(); ++j)
        given += load(frame.magnitudes(j) + k) * total_scale;
      mixture += power;
      total += given * given;
      cross += given * length;
      root += given;
      root_cross += fast_sqrt(given) * length;
    }
    if (xsimd::all(mixture == V(0)) || xsimd::all(root == V(0))) continue;
    const double m = 1 / double(mixture_scale.get(0)), t = 1 / double(total_scale.get(0));
    sums.mixture += xsimd::reduce_add(mixture) * m * m;
    sums.total += xsimd::reduce_add(total) * t * t;
    sums.cross += xsimd::reduce_add(cross) * t * m;
    sums.root += xsimd::reduce_add(root) * t;
    sums.root_cross += xsimd::reduce_add(root_cross) * std::sqrt(t) * m;
  }
  return sums;
}

template ScaleSums scale_sums(const Separation<float>&, Index);
template ScaleSums scale_sums(const Separation<double>&, Index);

}  // namespace phasefast
