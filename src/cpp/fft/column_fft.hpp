// A real FFT down each lane.
#pragma once

#include <optional>
#include <vector>

#include "fft/pocket.hpp"

namespace phasefast {

template <class V>
inline constexpr Index row_bytes = sizeof(Complex<V>);

/// Tables hold rows by their distance in bytes, since x86 cannot scale an index by so much.
template <class V>
PF_INLINE Complex<V>& row_at(Complex<V>* rows, Index bytes) noexcept {
  return *reinterpret_cast<Complex<V>*>(reinterpret_cast<char*>(rows) + bytes);
}

/// Reads M vectors, and leaves bins 0 to M / 2 of each lane's DFT in rows of `data`, in an order of
/// its own.
///
/// Real DFTs in registers (the leaves) read the frame, and passes of decimation in time join them
/// in place. They keep one bin of each conjugate pair. Backward is the transpose. pocketfft takes
/// the sizes that have no leaf, or a prime factor over 7.
template <class T>
class ColumnFft {
  using V = Vec<T>;
  static constexpr Index L = lanes<V>;

 public:
  explicit ColumnFft(Index m);

  /// The rows that `data` must hold, scratch included.
  Index data_size() const noexcept { return data_size_; }

  /// The row of each bin.
  const Index* rows() const noexcept { return rows_.data(); }

  void forward(const V* values, Complex<V>* data) const noexcept;

  /// M times the inverse. It overwrites `data`.
  void backward(Complex<V>* data, V* values) const noexcept;

  /// The same from a frame of M L samples under a window. Lane l has every L-th sample from l.
  void forward(const T* frame, const T* window, Complex<V>* data) const noexcept;

  /// Adds to such a frame, under the window.
  void add_backward(Complex<V>* data, const T* window, T* frame) const noexcept;

 private:
  /// Joins transforms that lie `stride` rows apart, `radix` at a time, with a butterfly for each of
  /// their bins.
  struct Pass {
    Index radix, stride;
    bool has_middle;            // those transforms have an even size
    std::vector<Index> places;  // in bytes: each butterfly's first input, and its outputs
    std::vector<std::complex<T>> twiddles;  // `radix` for each
  };

  void add_pass(Index radix, Index span);

  /// `from(first)` gives the function that reads the vector at an offset from sample `first`.
  template <class From>
  void transform(const From& from, Complex<V>* data) const noexcept;

  /// `to(first)` gives the function that writes it.
  template <class To>
  void restore(Complex<V>* data, const To& to) const noexcept;

  /// Calls `body(size, first, step, row)`: where a leaf's vectors are, in samples, and its bins.
  template <class Body>
  void for_each_leaf(const Body& body) const noexcept;

  template <Direction D>
  void run(const Pass& pass, Complex<V>* data) const noexcept;

  Index m_, leaf_ = 0, data_size_;
  std::vector<Index> leaf_starts_, rows_;
  std::vector<Pass> passes_;
  std::optional<PocketRealFft<T>> pocket_;
};

}  // namespace phasefast
