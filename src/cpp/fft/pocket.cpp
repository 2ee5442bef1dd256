// The only file that includes pocketfft.
#include "fft/pocket.hpp"

#define POCKETFFT_NO_MULTITHREADING
#include POCKETFFT_HEADER

namespace phasefast {
namespace {

/// The unused part of the scratch that the running transform was given.
thread_local void* free_scratch = nullptr;

/// Stands in for pocketfft's temporary arrays, which come from the heap on every transform and end
/// in the reverse order of their making.
template <class Element>
class ScratchArray {
 public:
  explicit ScratchArray(std::size_t size) noexcept : data_(static_cast<Element*>(free_scratch)) {
    free_scratch = data_ + size;
  }
  ~ScratchArray() { free_scratch = data_; }

  Element* data() noexcept { return data_; }
  Element& operator[](std::size_t i) noexcept { return data_[i]; }

 private:
  Element* data_;
};

}  // namespace
}  // namespace phasefast

namespace pocketfft::detail {

template <class T, class Arch>
class arr<xsimd::batch<T, Arch>> : public phasefast::ScratchArray<xsimd::batch<T, Arch>> {
  using phasefast::ScratchArray<xsimd::batch<T, Arch>>::ScratchArray;
};

template <class T, class Arch>
class arr<cmplx<xsimd::batch<T, Arch>>>
    : public phasefast::ScratchArray<cmplx<xsimd::batch<T, Arch>>> {
  using phasefast::ScratchArray<cmplx<xsimd::batch<T, Arch>>>::ScratchArray;
};

}  // namespace pocketfft::detail

namespace phasefast {
namespace {

namespace pocket = pocketfft::detail;

/// The vectors of scratch that pocketfft may draw for `size` elements of `parts` vectors each: a
/// second copy, or with a large prime factor the three complex arrays of Bluestein's algorithm.
Index scratch_for(Index size, Index parts) {
  const auto factor = static_cast<Index>(pocket::util::largest_prime_factor(size));
  if (factor * factor <= size) return parts * size;
  return 2 * (size + 2 * static_cast<Index>(pocket::util::good_size_cmplx(2 * size - 1)));
}

}  // namespace

template <class T>
struct PocketRealFft<T>::Plan : pocket::pocketfft_r<T> {
  using pocket::pocketfft_r<T>::pocketfft_r;
};

template <class T>
PocketRealFft<T>::PocketRealFft(Index size)
    : size_(size),
      scratch_offset_(size + 2),
      data_size_(scratch_offset_ + scratch_for(size, 1)),
      plan_(std::make_unique<Plan>(size)) {}

template <class T>
PocketRealFft<T>::~PocketRealFft() = default;

// pocketfft's order is r0, r1, i1, r2, i2, ... One vector further down, that is an array of complex
// numbers but for its ends.
template <class T>
void PocketRealFft<T>::forward(V* data) const noexcept {
  free_scratch = data + scratch_offset_;
  plan_->exec(samples(data), T{1}, true);
  data[0] = data[1];
  data[1] = data[size_ + 1] = V(T{0});
}

template <class T>
void PocketRealFft<T>::backward(V* data) const noexcept {
  free_scratch = data + scratch_offset_;
  data[1] = data[0];
  plan_->exec(samples(data), T{1}, false);
}

template <class T>
struct PocketComplexFft<T>::Plan : pocket::pocketfft_c<T> {
  using pocket::pocketfft_c<T>::pocketfft_c;
};

template <class T>
PocketComplexFft<T>::PocketComplexFft(Index size)
    : scratch_size_(scratch_for(size, 2)), plan_(std::make_unique<Plan>(size)) {}

template <class T>
PocketComplexFft<T>::~PocketComplexFft() = default;

template <class T>
void PocketComplexFft<T>::transform(Direction direction, Complex<V>* data,
                                    V* scratch) const noexcept {
  free_scratch = scratch;
  plan_->exec(reinterpret_cast<pocket::cmplx<V>*>(data), T{1}, direction == Direction::forward);
}

template <class T>
struct UnitRoots<T>::Table : pocket::sincos_2pibyn<T> {
  using pocket::sincos_2pibyn<T>::sincos_2pibyn;
};

template <class T>
UnitRoots<T>::UnitRoots(Index order) : order_(order), table_(std::make_unique<Table>(order)) {}

template <class T>
UnitRoots<T>::~UnitRoots() = default;

template <class T>
void UnitRoots<T>::powers(Index step, Index count, std::complex<T>* to) const noexcept {
  step %= order_;
  for (Index i = 0, k = 0; i < count; ++i) {
    const auto root = (*table_)[k];
    to[i] = {root.r, -root.i};
    k += step;
    if (k >= order_) k -= order_;
  }
}

template <class T>
Complex<Vec<T>> UnitRoots<T>::across_lanes(Index step) const noexcept {
  std::complex<T> roots[lanes<Vec<T>>];
  powers(step, lanes<Vec<T>>, roots);
  return load(roots);
}

template class PocketRealFft<float>;
template class PocketRealFft<double>;
template class PocketComplexFft<float>;
template class PocketComplexFft<double>;
template class UnitRoots<float>;
template class UnitRoots<double>;

}  // namespace phasefast
