#include "fft/column_fft.hpp"

#include <numeric>

#include "fft/factors.hpp"
#include "fft/real_dft.hpp"

namespace phasefast {
namespace {

/// The best first. A leaf or a butterfly must about fit in the registers.
using LeafSizes = Sizes<many_registers ? 32 : 16, 16, 20, 12, 8, 14, 10, 7, 5>;
using Radices = Sizes<many_registers ? 8 : 4, 4, 7, 6, 5, 3, 2>;

/// `N * step`, worked out where it is used. A compiler would keep all multiples on the stack.
template <Index N>
PF_INLINE Index multiple(Index step) noexcept {
  return N == 0 ? 0 : opaque(N * opaque(step));
}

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
  Pass& pass = passes_.emplace_back(Pass{radix, data_size_, span % 2 == 0, {}, {}});
  const std::vector<Index> inputs = std::exchange(rows_, std::vector<Index>(size / 2 + 1, -1));
  pass.twiddles.resize(radix * inputs.size());
  for (Index k = 0; 2 * k <= span; ++k) {
    roots.powers(k, radix, &pass.twiddles[k * radix]);
    pass.places.push_back(inputs[k] * row_bytes<V>);
    for (Index q = 0; q < radix; ++q) {
      // The butterflies of real bins give conjugate pairs, which share a row.
      Index& row = rows_[std::min(k + q * span, size - k - q * span)];
      if (row < 0) row = inputs[k] + q * pass.stride;
      pass.places.push_back(row * row_bytes<V>);
    }
  }
  data_size_ *= radix;
}

template <class T>
template <Direction D>
void ColumnFft<T>::run(const Pass& pass, Complex<V>* data) const noexcept {
  Radices::with(pass.radix, [&]<Index Radix>(Constant<Radix>) PF_LAMBDA {
    const Index stride = pass.stride * row_bytes<V>;
    const Index* const end = pass.places.data() + pass.places.size();
    const std::complex<T>* const all_twiddles = pass.twiddles.data();
    const Index* const all_places = pass.places.data();
    const bool has_middle = pass.has_middle;
    for (Complex<V>*block = data, *last = data + data_size_; block < last;
         block += Radix * pass.stride) {
      const Index* places = all_places;
      const std::complex<T>* twiddles = all_twiddles;
      Complex<V>* first;
      const auto input = [&](auto r) PF_LAMBDA -> Complex<V>& { return row_at(first, r * stride); };
      const auto output = [&](auto q)
                              PF_LAMBDA -> Complex<V>& { return row_at(block, places[1 + q]); };
      const auto twiddle = [&](auto r) PF_LAMBDA { return broadcast<V>(twiddles[r]); };
      const auto kept = [](auto q, Complex<V> z) PF_LAMBDA { return 2 * q < Radix ? z : conj(z); };
      const auto begin_butterfly = [&]() PF_LAMBDA { first = opaque(&row_at(block, places[0])); };
      const auto end_butterfly = [&]() PF_LAMBDA { places += 1 + Radix, twiddles += Radix; };
      if constexpr (D == Direction::forward) {
        // The first butterfly has real inputs, and so has the last if it is that of the middle
        // bins.
        const auto real_butterfly = [&](const auto& dft) PF_LAMBDA {
          V x[Radix];
          begin_butterfly();
          unroll<Radix>([&](auto r) PF_LAMBDA { x[r] = held(input(r).re); });
          dft([&](auto r) PF_LAMBDA { return x[r]; },
              [&](auto q, Complex<V> z) PF_LAMBDA { output(q) = z; });
          end_butterfly();
        };
        real_butterfly([](auto read, auto write) PF_LAMBDA { real_dft<Radix, V>(read, write); });
        for (const Index* stop = end - has_middle * (1 + Radix); places < stop; end_butterfly()) {
          begin_butterfly();
          twiddled_dft<D, Radix, V>([&](auto r) PF_LAMBDA { return held(input(r)); }, twiddle,
                                    [&](auto q, Complex<V> z)
                                        PF_LAMBDA { output(q) = kept(q, z); });
        }
        if (has_middle) {
          real_butterfly([](auto read, auto write)
                             PF_LAMBDA { shifted_real_dft<Radix, V>(read, write); });
        }
      } else {
        for (; places < end; end_butterfly()) {
          begin_butterfly();
          twiddled_dft<D, Radix, V>([&](auto q) PF_LAMBDA { return kept(q, held(output(q))); },
                                    twiddle, [&](auto r, Complex<V> z) PF_LAMBDA { input(r) = z; });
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
    real_dft<leaf, V>([=, read = from(first)](auto r) PF_LAMBDA { return read(multiple<r>(step)); },
                      [bins = opaque(data + row)](auto k, Complex<V> z) PF_LAMBDA { bins[k] = z; });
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
    return [=](Index i) PF_LAMBDA { return held(load(samples + i) * load(weights + i)); };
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
