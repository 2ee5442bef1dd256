#include "fft/smooth_fft.hpp"

#include "fft/pocket.hpp"

namespace phasefast {
namespace {

template <Direction D, Index Radix, class V>
PF_INLINE void radix_pass(Index span, const std::complex<Scalar<V>>* twiddles, Complex<V>* data,
                          Index size) noexcept {
  const Complex<V>* end = data + size;
  for (Index i = 0; i < span; ++i, twiddles += Radix - 1) {
    Complex<V> w[Radix - 1];
    unroll<Radix - 1>([&](auto r) PF_LAMBDA { w[r] = broadcast<V>(twiddles[r]); });
    for (Complex<V>* p = data + i; p < end; p += Radix * span) {
      twiddled_dft<D, Radix, V>([&](auto r) PF_LAMBDA { return held(p[r * span]); },
                                [&](auto r) PF_LAMBDA { return w[r - 1]; },
                                [&](auto r, Complex<V> z) PF_LAMBDA { p[r * span] = z; });
    }
  }
}

template <Direction D, class Pass, class V>
PF_INLINE void run_pass(const Pass& pass, Complex<V>* data, Index size) noexcept {
  Sizes<4, 5, 3>::with(pass.radix, [&](auto radix) PF_LAMBDA {
    radix_pass<D, radix>(pass.stride, pass.twiddles.data(), data, size);
  });
}

}  // namespace

template <class T>
std::vector<Index> SmoothFft<T>::factors(Index size) {
  std::vector<Index> factors;
  // Passes take twos in pairs, so an odd one goes into the leaves.
  if (std::countr_zero(static_cast<std::size_t>(size)) % 2 == 1) {
    factors.push_back(size % 8 == 0 ? 8 : 2);
    size /= factors[0];
  }
  for (const Index radix : {5, 4, 3}) {
    for (; size % radix == 0; size /= radix) factors.push_back(radix);
  }
  return size == 1 ? factors : std::vector<Index>{};
}

template <class T>
SmoothFft<T>::SmoothFft(Index size) : size_(size) {
  const std::vector<Index> radices = factors(size);
  const UnitRoots<T> roots(size);
  leaf_ = radices[0];
  for (Index p = 1, span = leaf_; span < size; span *= radices[p++]) {
    Pass& pass = passes_.emplace_back(Pass{radices[p], span, {}});
    for (Index i = 0; i < span; ++i) {
      std::complex<T> powers[5];
      roots.powers(i * size / (pass.radix * span), pass.radix, powers);
      pass.twiddles.insert(pass.twiddles.end(), powers + 1, powers + pass.radix);
    }
  }
  leaf_starts_ = leaf_places(passes_);
}

template <class T>
void SmoothFft<T>::join(Complex<V>* data) const noexcept {
  for (const Pass& pass : passes_) run_pass<Direction::forward>(pass, data, size_);
}

template <class T>
void SmoothFft<T>::split(Complex<V>* data) const noexcept {
  for (auto pass = passes_.rbegin(); pass != passes_.rend(); ++pass) {
    run_pass<Direction::backward>(*pass, data, size_);
  }
}

template class SmoothFft<float>;
template class SmoothFft<double>;

}  // namespace phasefast
