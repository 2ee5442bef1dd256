#include "fft/column_fft.hpp"

#include <numeric>

#include "fft/factors.hpp"
#include "fft/real_dft.hpp"

namespace phasefast {
namespace {

/// The best first. A leaf or a butterfly must about fit in the registers.
using LeafSizes = Sizes<many_registers ? 32 : 16, 16, 20, 12, 8, 14, 10, 7, 5>;
using Radices = Sizes<many_registers ? 8 : 4, 4, 7, 6, 5, 3, 2>;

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
template <class From>
PF_INLINE void ColumnFft<T>::transform(const From& from, Complex<V>* data) const noexcept {
  if (pocket_) {
    V* values = pocket_->samples(&data->re);
    const auto read = from(0);
    for (Index i = 0, m = m_; i < m; ++i) values[i] = read(i * L);
    return pocket_->forward(&data->re);
  }
  for_each_leaf([=](auto leaf, Index first, Index step, Index row) PF_LAMBDA {
    real_dft<leaf, V>([=, read = from(first)](auto r) PF_LAMBDA { return read(r * step); },
                      [=](auto k, Complex<V> z) PF_LAMBDA { data[row + k] = z; });
  });
  for (const Pass& pass : passes_) run<Direction::forward>(pass, data);
}

template <class T>
template <class To>
PF_INLINE void ColumnFft<T>::restore(Complex<V>* data, const To& to) const noexcept {
  if (pocket_) {
    pocket_->backward(&data->re);
    const V* values = pocket_->samples(&data->re);
    const auto write = to(0);
    for (Index i = 0, m = m_; i < m; ++i) write(i * L, values[i]);
    return;
  }
  for (auto pass = passes_.rbegin(); pass != passes_.rend(); ++pass) {
    run<Direction::backward>(*pass, data);
  }
  for_each_leaf([=](auto leaf, Index first, Index step, Index row) PF_LAMBDA {
    inverse_real_dft<leaf, V>([=](auto k) PF_LAMBDA { return held(data[row + k]); },
                              [=, write = to(first)](auto r, V x)
                                  PF_LAMBDA { write(r * step, x); });
  });
}

template <class T>
void ColumnFft<T>::forward(const V* values, Complex<V>* data) const noexcept {
  const auto from = [=](Index first) PF_LAMBDA {
    const T* samples = opaque(reinterpret_cast<const T*>(values) + first);
    return [=](Index i) PF_LAMBDA { return held(load(samples + i)); };
  };
  transform(from, data);
}

template <class T>
void ColumnFft<T>::backward(Complex<V>* data, V* values) const noexcept {
  restore(data, [=](Index first) PF_LAMBDA {
    T* samples = opaque(reinterpret_cast<T*>(values) + first);
    return [=](Index i, V x) PF_LAMBDA { store(samples + i, x); };
  });
}

template <class T>
void ColumnFft<T>::forward(const T* frame, const T* window, Complex<V>* data) const noexcept {
  const auto from = [=](Index first) PF_LAMBDA {
    const T *samples = opaque(frame + first), *weights = opaque(window + first);
    return [=](Index i) PF_LAMBDA { return load(samples + i) * load(weights + i); };
  };
  transform(from, data);
}

template <class T>
void ColumnFft<T>::add_backward(Complex<V>* data, const T* window, T* frame) const noexcept {
  restore(data, [=](Index first) PF_LAMBDA {
    T* sums = opaque(frame + first);
    const T* weights = opaque(window + first);
    return [=](Index i, V x) PF_LAMBDA { store(sums + i, load(sums + i) + x * load(weights + i)); };
  });
}

template class ColumnFft<float>;
template class ColumnFft<double>;

}  // namespace phasefast
