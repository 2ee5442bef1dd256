// Conjugate gradients on the waveforms of sources whose sum is fixed.
#pragma once

#include <vector>

#include "runtime/job.hpp"
#include "runtime/views.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Solves A s = b for each row, where the caller applies A by a sweep. A must be symmetric in the
/// inner product of the waveforms' STFTs, with eigenvalues in (0, 1].
///
/// Every step sums to zero over the sources, so the last source is not stored.
template <class T>
class ConjugateGradients {
 public:
  enum Vector { solution, residual, direction, product, vectors };

  /// `levels` has, for each row, about the largest value in its STFTs.
  ConjugateGradients(const Framing<T>& framing, Index frames, Index sources, Index length,
                     std::span<const T> levels);

  /// One for each source but the last.
  template <class Sample>
  std::vector<Signals<Sample>> waveforms(Vector vector) {
    std::vector<Signals<Sample>> signals;
    for (Index j = 0; j < stored_; ++j) {
      signals.push_back({samples(vector, j, 0), std::ssize(rows_), length_, stride_});
    }
    return signals;
  }

  /// Call this once `solution` holds the start s, and `residual` holds b - A s.
  void start(Job& job);

  /// Call this once `product` holds A `direction`.
  void step(Job& job);

  /// Whether rounding leaves no row anything to gain.
  bool converged() const noexcept;

 private:
  struct Row {
    T scale;  // keeps its squares in range
    double residual_energy = 0, floor = 0;
    T step = 0, turn = 0;  // alpha and beta

    bool converged() const noexcept { return !(residual_energy > floor); }
  };

  T* samples(Vector vector, Index j, Index row) noexcept {
    return &samples_[((vector * stored_ + j) * std::ssize(rows_) + row) * stride_];
  }

  /// For each row, the sum of `body(row, part)` over its parts, in an order that is fixed.
  template <class Body>
  std::vector<double> sum_over_parts(Job& job, const Body& body);

  double dot(Vector a, Vector b, Index row, Range part) noexcept;
  /// to = keep * to + gain * from
  void combine(Vector to, T keep, Vector from, T gain, Index row, Range part) noexcept;

  Index stored_, length_, stride_;
  std::vector<Row> rows_;
  Buffer<T> weights_;  // the root of each sample's coverage
  Buffer<T> samples_;
};

}  // namespace phasefast
