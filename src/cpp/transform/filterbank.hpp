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

  /// The same for the first rows of `from`, with the same values.
  void apply(const Rows<T>& from, Index frames, Rows<T>& to) const noexcept;

  /// That is most efficient on a multiple of this many frames.
  Index batch() const noexcept;

  /// `to = weights.T @ from`, for one frame.
  void apply_transposed(const T* from, T* to) const noexcept;

 private:
  /// A vector of results that is a sum of vectors of weights, each times one of the values from
  /// `first` on.
  struct Terms {
    Index first, count;
  };

  /// A band for each lane. Where they share most of their bins, or have very few, they are a sum of
  /// `terms`. Otherwise each is a dot product of `steps` vectors, from a start of its own.
  struct Group {
    Terms terms;
    Index steps;
  };

  template <Index Frames>
  void apply_to(const T* from, Index from_stride, T* to, Index to_stride) const noexcept;

  std::vector<Group> groups_;
  std::vector<Index> starts_;
  std::vector<Terms> transposed_;           // for each vector of bins
  Buffer<T> weights_, transposed_weights_;  // in the order in which they are read
};

}  // namespace phasefast
