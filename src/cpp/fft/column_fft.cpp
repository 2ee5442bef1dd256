#include "fft/column_fft.hpp"

#include <numeric>

#include "fft/factors.hpp"
#include "fft/real_dft.hpp"

namespace phasefast {
namespace {

/// The best first. A leaf or a butterfly must about fit in the registers.
using LeafSizes = Sizes<many_registers ? 32 : 16, 16, 20, 8, 12, 10, 5>;
using Radices = Sizes<many_registers ? 8 : 4, 4, 5, 3, 2>;

}  // namespace

template <class T>
ColumnFft<T>::ColumnFft(Index m) : m_(m), leaf_(LeafSizes::first_dividing(m)) {
  const auto radices = leaf_ > 0 ? Radices::factors(m / leaf_) : std::nullopt;
  rows_.resize((radices ? leaf_ : m) / 2 + 1);
  std::iota(rows_.begin(), rows_.end(), 0);
  if (!radices) {
    data_size_ = ceil_div(pocket_.emplace(m).data_size(), 2);
    return;
  }
  data_size_ = std::ssize(rows_);
  for (Index span = leaf_; const Index radix : *radices) {
    add_pass(radix, span);
    span *= radix;
  }
  leaf_starts_ = leaf_places(passes_);
}

template <class T>
void ColumnFft<T>::add_pass(Index radix, Index span) {
  const Index size = radix * span;
  const UnitRoots<T> roots(size);
  Pass& pass = passes_.emplace_back(Pass{radix, data_size_, rows_, {}, {}});
  rows_.assign(size / 2 + 1, -1);
  pass.twiddles.resize(radix * pass.inputs.size());
  for (Index k = 0; 2 * k <= span; ++k) {
    roots.powers(k, radix, &pass.twiddles[k * radix]);
    for (Index q = 0; q < radix; ++q) {
      // The butterflies of real bins give conjugate pairs, which share a row.
      Index& row = rows_[std::min(k + q * span, size - k - q * span)];
      if (row < 0) row = pass.inputs[k] + q * pass.stride;
      pass.outputs.push_back(row);
    }
  }
  data_size_ *= radix;
}

template <class T>
template <Direction D>
void ColumnFft<T>::run(const Pass& pass, Complex<V>* data) const noexcept {
  Radices::with(pass.radix, [&]<Index Radix>(Constant<Radix>) PF_LAMBDA {
    const Index stride = pass.stride, count = std::ssize(pass.inputs), *inputs = pass.inputs.data();
    const Complex<V>* end = data + data_size_;
    const Index* outputs = pass.outputs.data();
    const std::complex<T>* twiddles = pass.twiddles.data();
    for (Index k = 0; k < count; ++k, outputs += Radix, twiddles += Radix) {
      for (Complex<V>* block = data; block < end; block += Radix * stride) {
        Complex<V>* input = block + inputs[k];
        const auto twiddle = [&](auto r) PF_LAMBDA { return broadcast<V>(twiddles[r]); };
        const auto kept = [](auto q, Complex<V> z)
                              PF_LAMBDA { return 2 * q < Radix ? z : conj(z); };
        if constexpr (D == Direction::forward) {
          twiddled_dft<D, Radix, V>(
              [&](auto r) PF_LAMBDA { return held(input[r * stride]); }, twiddle,
              [&](auto q, Complex<V> z) PF_LAMBDA { block[outputs[q]] = kept(q, z); });
        } else {
          twiddled_dft<D, Radix, V>(
              [&](auto q) PF_LAMBDA { return kept(q, held(block[outputs[q]])); }, twiddle,
              [&](auto r, Complex<V> z) PF_LAMBDA { input[r * stride] = z; });
        }
      }
    }
  });
}

template <class T>
template <class Body>
PF_INLINE void ColumnFft<T>::for_each_leaf(const Body& body) const noexcept {
  LeafSizes::with(leaf_, [&](auto leaf) PF_LAMBDA {
    const Index count = std::ssize(leaf_starts_), *starts = leaf_starts_.data();
    for (Index i = 0; i < count; ++i) body(leaf, opaque(i * L), opaque(count * L), starts[i]);
  });
}

template <class T>
void ColumnFft<T>::forward(const T* frame, const T* window, Complex<V>* data) const noexcept {
  if (pocket_) {
    V* samples = pocket_->samples(&data->re);
    for (Index i = 0, m = m_; i < m; ++i) samples[i] = load(frame + i * L) * load(window + i * L);
    return pocket_->forward(&data->re);
  }
  for_each_leaf([=](auto leaf, Index first, Index step, Index row) PF_LAMBDA {
    const T *samples = opaque(frame + first), *weights = opaque(window + first);
    real_dft<leaf, V>([=](auto r)
                          PF_LAMBDA { return load(samples + r * step) * load(weights + r * step); },
                      [=](auto k, Complex<V> z) PF_LAMBDA { data[row + k] = z; });
  });
  for (const Pass& pass : passes_) run<Direction::forward>(pass, data);
}

template <class T>
void ColumnFft<T>::add_backward(Complex<V>* data, const T* window, T* frame) const noexcept {
  const auto add = [](T* sum, V value, const T* weight)
                       PF_LAMBDA { store(sum, load(sum) + value * load(weight)); };
  if (pocket_) {
    pocket_->backward(&data->re);
    const V* samples = pocket_->samples(&data->re);
    for (Index i = 0, m = m_; i < m; ++i) add(frame + i * L, samples[i], window + i * L);
    return;
  }
  for (auto pass = passes_.rbegin(); pass != passes_.rend(); ++pass) {
    run<Direction::backward>(*pass, data);
  }
  for_each_leaf([=](auto leaf, Index first, Index step, Index row) PF_LAMBDA {
    T* sums = opaque(frame + first);
    const T* weights = opaque(window + first);
    inverse_real_dft<leaf, V>([=](auto k) PF_LAMBDA { return held(data[row + k]); },
                              [=](auto r, V x)
                                  PF_LAMBDA { add(sums + r * step, x, weights + r * step); });
  });
}

template class ColumnFft<float>;
template class ColumnFft<double>;

}  // namespace phasefast
