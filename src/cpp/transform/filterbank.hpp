// A matrix from bins to bands, of which only the part that is not zero is kept and multiplied.
#pragma once

#include <vector>

#include "runtime/views.hpp"

namespace phasefast {

/// An immutable plan. Any matrix will do, and the time that a product takes goes with the distance
/// from each band's first weight to its last.
///
/// The rows that it reads and writes are `padded`, and the padding that it reads must be finite.
template <class T>
class Filterbank {
 public:
  /// `weights` has a row for each band, and a column for each bin.
  explicit Filterbank(Signals<const T> weights);

  const Index bands, bins;

  /// `to = weights @ from`, for one frame.
  void apply(const T* from, T* to) const noexcept;

  /// `to = weights.T @ from`, for one frame.
  void apply_transposed(const T* from, T* to) const noexcept;

 private:
  /// The bands that reach a vector of bins.
  struct Reach {
    Index first_band, count;
  };

  // For `apply`, bands go in groups of one for each lane. All of a group read as many vectors of
  // bins, its steps, each from a start of its own.
  std::vector<Index> steps_, starts_;
  Buffer<T> by_band_;  // a vector of weights for each group, step and band

  std::vector<Reach> reaches_;
  Buffer<T> by_bin_;  // a vector of weights for each vector of bins, and each band that reaches it
};

}  // namespace phasefast
