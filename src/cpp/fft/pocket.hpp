// pocketfft on vectors: an independent transform in each lane. Plans are immutable, so threads
// share them, and each thread brings its own scratch.
#pragma once

#include <memory>

#include "fft/complex.hpp"
#include "fft/small_dft.hpp"

namespace phasefast {

/// Unnormalised transforms of real sequences, in place.
template <class T>
class PocketRealFft {
 public:
  using V = Vec<T>;

  explicit PocketRealFft(Index size);
  ~PocketRealFft();

  /// The vectors that `data` must hold; what follows the spectrum is scratch.
  Index data_size() const noexcept { return data_size_; }

  /// Where the `size` samples lie in `data`.
  static V* samples(V* data) noexcept { return data + 1; }

  /// Where bins 0 to `size / 2` lie in `data`.
  static Complex<V>* bins(V* data) noexcept { return reinterpret_cast<Complex<V>*>(data); }

  void forward(V* data) const noexcept;

  /// Takes the first bin, and the last of an even size, to be real.
  void backward(V* data) const noexcept;

 private:
  struct Plan;
  Index size_, scratch_offset_, data_size_;
  std::unique_ptr<const Plan> plan_;
};

/// Unnormalised transforms of complex sequences, in place.
template <class T>
class PocketComplexFft {
 public:
  using V = Vec<T>;

  explicit PocketComplexFft(Index size);
  ~PocketComplexFft();

  Index scratch_size() const noexcept { return scratch_size_; }

  void transform(Direction direction, Complex<V>* data, V* scratch) const noexcept;

 private:
  struct Plan;
  Index scratch_size_;
  std::unique_ptr<const Plan> plan_;
};

/// exp(-2 pi i k / order), correctly rounded or nearly, from tables of about sqrt(order) entries.
template <class T>
class UnitRoots {
 public:
  explicit UnitRoots(Index order);
  ~UnitRoots();

  /// Roots 0, `step`, `2 * step`, and so on.
  void powers(Index step, Index count, std::complex<T>* to) const noexcept;

  /// Root `step * lane` in each lane.
  Complex<Vec<T>> across_lanes(Index step) const noexcept;

 private:
  struct Table;
  Index order_;
  std::unique_ptr<const Table> table_;
};

}  // namespace phasefast
