#include "separation/conjugate_gradients.hpp"

#include "phase/phasor.hpp"
#include "runtime/row_parts.hpp"

namespace phasefast {

template <class T>
ConjugateGradients<T>::ConjugateGradients(const Framing<T>& framing, Index frames, Index sources,
                                          Index length, std::span<const T> levels)
    : stored_(sources - 1),
      length_(length),
      stride_(padded<T>(length)),
      weights_(stride_),
      samples_(vectors * stored_ * std::ssize(levels) * stride_) {
  using V = Vec<T>;
  for (const T level : levels) rows_.push_back({.scale = normalizer(V(level)).get(0)});
  Buffer<T> scratch(framing.hop_length);
  for (Index b = 0; b < framing.block_count(frames); ++b) {
    const Range range = framing.block_range(b, length);
    if (range.size() == 0) continue;
    const T* gains =
        framing.gains(b, frames, scratch.data()) + (range.begin - framing.block_start(b));
    for_each_vector<T>(range.size(), [&](Index i, Index n) PF_LAMBDA {
      const V gain = load(gains + i, n);
      store(&weights_[range.begin + i], select(gain > V(0), T{1} / sqrt(gain), V(0)), n);
    });
  }
}

template <class T>
template <class Body>
std::vector<double> ConjugateGradients<T>::sum_over_parts(Job& job, const Body& body) {
  const Index rows = std::ssize(rows_);
  constexpr Index piece = 1 << 12;       // still in the cache when `body` reads it again
  constexpr Index pieces_per_task = 32;  // enough to spread the cost of a task
  const RowParts parts{rows, stride_, pieces_per_task * piece};
  std::vector<double> terms(parts.count()), sums(rows);
  job.run(job.threads_for(double(rows) * length_ * stored_), parts.count(), [&](Tasks& tasks) {
    while (const auto task = tasks.next()) {
      const auto [row, begin, end] = parts[*task];
      for (Index i = begin; i < end; i += piece) {
        terms[*task] += body(row, Range{i, std::min(i + piece, end)});
      }
    }
  });
  for (Index i = 0; i < parts.count(); ++i) sums[parts[i].row] += terms[i];
  return sums;
}

template <class T>
double ConjugateGradients<T>::dot(Vector a, Vector b, Index row, Range part) noexcept {
  using V = Vec<T>;
  const T *first_a = samples(a, 0, row), *first_b = samples(b, 0, row);
  const Index next_source = std::ssize(rows_) * stride_;
  const V scale(rows_[row].scale);
  V sum(T{0});
  for (Index i = part.begin; i < part.end; i += lanes<V>) {
    const V weight = load(&weights_[i]);
    V products(T{0}), all_a(T{0}), all_b(T{0});
    for (Index j = 0; j < stored_; ++j) {
      const V x = load(first_a + j * next_source + i) * weight * scale;
      const V y = load(first_b + j * next_source + i) * weight * scale;
      products += x * y;
      all_a += x;
      all_b += y;
    }
    sum += products + all_a * all_b;  // the last source is minus the sum of the others
  }
  return xsimd::reduce_add(sum);
}

template <class T>
void ConjugateGradients<T>::combine(Vector to, T keep, Vector from, T gain, Index row,
                                    Range part) noexcept {
  for (Index j = 0; j < stored_; ++j) {
    T* y = samples(to, j, row);
    const T* x = samples(from, j, row);
    for (Index i = part.begin; i < part.end; i += lanes<Vec<T>>) {
      store(y + i, keep * load(y + i) + gain * load(x + i));
    }
  }
}

template <class T>
void ConjugateGradients<T>::start(Job& job) {
  constexpr double rounding = 4 * std::numeric_limits<T>::epsilon();
  const auto sizes = sum_over_parts(
      job, [&](Index row, Range part) { return dot(solution, solution, row, part); });
  const auto energies = sum_over_parts(job, [&](Index row, Range part) {
    combine(direction, 0, residual, 1, row, part);
    return dot(residual, residual, row, part);
  });
  for (Index i = 0; Row& row : rows_) {
    row.floor = rounding * rounding * sizes[i];
    row.residual_energy = energies[i++];
  }
}

template <class T>
void ConjugateGradients<T>::step(Job& job) {
  // A smaller eigenvalue than this is lost in the rounding of the sweep.
  constexpr double least_curvature = 16 * std::numeric_limits<T>::epsilon();
  const auto curvatures = sum_over_parts(
      job, [&](Index row, Range part) { return dot(direction, product, row, part); });
  for (Index i = 0; Row& row : rows_) {
    const double curvature = curvatures[i++];
    if (!(curvature > least_curvature * row.residual_energy)) row.residual_energy = 0;
    row.step = row.converged() ? T{0} : T(row.residual_energy / curvature);
  }
  const auto energies = sum_over_parts(job, [&](Index row, Range part) {
    combine(residual, 1, product, -rows_[row].step, row, part);
    return dot(residual, residual, row, part);
  });
  for (Index i = 0; Row& row : rows_) {
    const double energy = row.converged() ? 0 : energies[i];
    row.turn = row.converged() ? T{0} : T(energy / row.residual_energy);
    row.residual_energy = energy;
    ++i;
  }
  sum_over_parts(job, [&](Index row, Range part) {
    combine(solution, 1, direction, rows_[row].step, row, part);
    combine(direction, rows_[row].turn, residual, 1, row, part);
    return 0.0;
  });
}

template <class T>
bool ConjugateGradients<T>::converged() const noexcept {
  return std::ranges::all_of(rows_, &Row::converged);
}

template class ConjugateGradients<float>;
template class ConjugateGradients<double>;

}  // namespace phasefast
