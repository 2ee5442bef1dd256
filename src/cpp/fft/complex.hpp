// Complex numbers whose parts are vectors, and the two layouts that hold them in memory.
#pragma once

#include <complex>

#include "fft/simd.hpp"
#include "runtime/views.hpp"

namespace phasefast {

template <class V>
struct Complex {
  V re, im;

  Complex() = default;
  PF_INLINE Complex(V re, V im) noexcept : re(re), im(im) {}
  // Part by part: GCC copies a whole struct through memory, in pieces narrower than a vector.
  PF_INLINE Complex(const Complex& other) noexcept : re(other.re), im(other.im) {}
  PF_INLINE Complex& operator=(const Complex& other) noexcept {
    re = other.re;
    im = other.im;
    return *this;
  }

  PF_INLINE friend Complex operator+(Complex a, Complex b) noexcept {
    return {a.re + b.re, a.im + b.im};
  }
  PF_INLINE friend Complex operator-(Complex a, Complex b) noexcept {
    return {a.re - b.re, a.im - b.im};
  }
  PF_INLINE friend Complex operator*(Complex a, Complex b) noexcept {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  PF_INLINE friend Complex operator*(Complex a, V b) noexcept { return {a.re * b, a.im * b}; }
  PF_INLINE friend Complex conj(Complex a) noexcept { return {a.re, -a.im}; }
  /// a conj(b)
  PF_INLINE friend Complex times_conj(Complex a, Complex b) noexcept {
    return {a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
  }
  /// The squared length. Left to itself, a compiler may fuse either product, and round two calls on
  /// one value differently.
  PF_INLINE friend V norm(Complex a) noexcept { return xsimd::fma(a.re, a.re, a.im * a.im); }
};

template <class V>
PF_INLINE Complex<V> broadcast(std::complex<Scalar<V>> z) noexcept {
  return {V(z.real()), V(z.imag())};
}

template <class V>
PF_INLINE Complex<V> held(Complex<V> z) noexcept {
  return {held(z.re), held(z.im)};
}

template <class V>
PF_INLINE Complex<V> reversed(Complex<V> z) noexcept {
  return {reversed(z.re), reversed(z.im)};
}

template <Index Run, Index Group, class V>
PF_INLINE void zip(Complex<V>& a, Complex<V>& b) noexcept {
  zip<Run, Group>(a.re, b.re);
  zip<Run, Group>(a.im, b.im);
}

/// Loads up to a vector of numpy's complex numbers.
template <class T>
PF_INLINE Complex<Vec<T>> load(const std::complex<T>* from, Index count = lanes<Vec<T>>) noexcept {
  constexpr Index width = lanes<Vec<T>>;
  const T* parts = reinterpret_cast<const T*>(from);
  Complex<Vec<T>> z{load(parts, 2 * count), load(parts + width, 2 * count - width)};
  deinterleave(z.re, z.im);
  return z;
}

template <class V>
PF_INLINE void store(std::complex<Scalar<V>>* to, Complex<V> z, Index count = lanes<V>) noexcept {
  auto* parts = reinterpret_cast<Scalar<V>*>(to);
  interleave(z.re, z.im);
  store(parts, z.re, 2 * count);
  store(parts + lanes<V>, z.im, 2 * count - lanes<V>);
}

/// One frame's bins as the kernels hold them: a `padded` row for each part.
template <class T>
struct Spectrum {
  T* re;
  T* im;

  Spectrum operator+(Index bins) const noexcept { return {re + bins, im + bins}; }
};

template <class T>
PF_INLINE Complex<Vec<T>> load(Spectrum<T> from, Index /*count*/ = 0) noexcept {
  return {load(from.re), load(from.im)};
}

/// The rows are padded, so a count makes no difference.
template <class V>
PF_INLINE void store(Spectrum<Scalar<V>> to, Complex<V> z, Index /*count*/ = 0) noexcept {
  store(to.re, z.re);
  store(to.im, z.im);
}

/// Evenly spaced spectra: the frames of one signal, or the signals at one frame.
template <class T>
struct SpectrumSpan {
  Spectrum<T> first;
  Index stride = 0;

  Spectrum<T> operator[](Index i) const noexcept { return first + i * stride; }
};

/// Evenly spaced spectra in numpy's layout.
template <class T>
struct InterleavedSpan {
  ComplexOf<T>* first;
  Index stride;

  ComplexOf<T>* operator[](Index i) const noexcept { return first + i * stride; }
};

/// Storage for `count` spectra.
template <class T>
class Spectra {
 public:
  Spectra(Index count, Index bins) : rows_(2 * count, bins) {}

  void clear() noexcept { rows_.clear(); }

  Spectrum<T> operator[](Index i) noexcept { return {rows_[2 * i], rows_[2 * i + 1]}; }

  /// Spectra `first`, `first + step`, and so on.
  SpectrumSpan<T> from(Index first, Index step = 1) noexcept {
    return {(*this)[first], 2 * step * rows_.stride()};
  }

 private:
  Rows<T> rows_;
};

template <class T>
void copy(Spectrum<T> from, Index bins, Spectrum<T> to) noexcept {
  for (Index k = 0; k < bins; k += lanes<Vec<T>>) store(to + k, held(load(from + k)));
}

/// From numpy's layout to ours.
template <class T>
void copy(const std::complex<T>* from, Index bins, Spectrum<T> to) noexcept {
  for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA { store(to + k, load(from + k, n)); });
}

/// From our layout to numpy's.
template <class T>
void copy(Spectrum<T> from, Index bins, std::complex<T>* to) noexcept {
  for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA { store(to + k, load(from + k), n); });
}

}  // namespace phasefast
