#include "transform/filterbank.hpp"

#include "fft/simd.hpp"
#include "transform/framing.hpp"

namespace phasefast {
namespace {

/// From the first weight that is not zero to the last.
template <class T>
Range support_of(std::span<const T> weights) noexcept {
  Range support{0, std::ssize(weights)};
  while (support.size() > 0 && weights[support.end - 1] == 0) --support.end;
  while (support.size() > 0 && weights[support.begin] == 0) ++support.begin;
  return support;
}

/// Lane i of the result is the sum of the lanes of `rows[i]`. It overwrites `rows`.
template <class V>
PF_INLINE V sum_each(V (&rows)[lanes<V>]) noexcept {
  constexpr Index L = lanes<V>, G = group_lanes<V>;
  // Each round halves the rows: first within groups of 128 bits, where shuffles are cheap.
  unroll<std::countr_zero(std::size_t{L})>([&](auto round) PF_LAMBDA {
    constexpr Index count = L >> (round + 1);
    unroll<count>([&](auto i) PF_LAMBDA {
      V a = rows[2 * i], b = rows[2 * i + 1];
      if constexpr ((2 << round) <= G) {
        unzip<1, G>(a, b);
      } else {
        unzip<G, L>(a, b);
      }
      rows[i] = a + b;
    });
  });
  return rows[0];
}

/// Lane i of the result is the dot product of `steps` vectors from `values + starts[i]` with their
/// weights.
template <class T>
PF_INLINE Vec<T> dot_products(const T* values, const Index* starts, Index steps,
                              const T* weights) noexcept {
  constexpr Index L = lanes<Vec<T>>;
  Vec<T> sums[L];
  unroll<L>([&](auto i) PF_LAMBDA { sums[i] = load(values + starts[i]) * load(weights + i * L); });
  for (Index step = 1; step < steps; ++step) {
    values = opaque(values + L), weights += L * L;
    unroll<L>([&](auto i) PF_LAMBDA {
      sums[i] = fma(load(values + starts[i]), load(weights + i * L), sums[i]);
    });
  }
  // Held, or a compiler might fuse a product with a sum in one copy of this and not in another.
  unroll<L>([&](auto i) PF_LAMBDA { sums[i] = held(sums[i]); });
  return sum_each(sums);
}

/// For each frame, stores the sum of `count` vectors of weights, each times one of its values.
template <Index Frames, class T>
PF_INLINE void sum_terms(const T* values, Index stride, Index count, const T* weights, T* to,
                         Index to_stride) noexcept {
  using V = Vec<T>;
  V sums[2][Frames];  // the even terms and the odd, so that neither waits for the other
  unroll<2 * Frames>([&](auto i) PF_LAMBDA { sums[i % 2][i / 2] = V(T{0}); });
  const auto add = [&](auto term) PF_LAMBDA {
    const V weight = held(load(weights + term * lanes<V>));
    unroll<Frames>([&](auto t) PF_LAMBDA {
      sums[term][t] = fma(V(values[t * stride + term]), weight, sums[term][t]);
    });
  };
  for (; count >= 2; count -= 2, values += 2, weights += 2 * lanes<V>) unroll<2>(add);
  if (count > 0) add(constant<0>);
  unroll<Frames>([&](auto t) PF_LAMBDA { store(to + t * to_stride, sums[0][t] + sums[1][t]); });
}

/// The frames that share each load of a weight. Their sums fill half of 16 registers.
constexpr Index frames_per_weight = 4;

template <class T>
Buffer<T> aligned_copy(const std::vector<T>& values) {
  auto copy = Buffer<T>::uninitialized(std::ssize(values));
  std::ranges::copy(values, copy.data());
  return copy;
}

}  // namespace

template <class T>
Filterbank<T>::Filterbank(Signals<const T> weights) : bands(weights.rows), bins(weights.length) {
  constexpr Index L = lanes<Vec<T>>;
  std::vector<Range> supports(round_up(bands, L));
  for (Index band = 0; band < bands; ++band) supports[band] = support_of(weights[band]);

  std::vector<T> packed;
  const auto pack = [&](Index band, Index k) {
    packed.push_back(band < bands && k < bins ? weights[band][k] : T{0});
  };

  for (Index first = 0; first < bands; first += L) {
    const std::span<const Range> group(&supports[first], L);
    Index steps = 0, begin = bins, end = 0;
    for (const Range support : group) {
      if (support.size() == 0) continue;
      steps = std::max(steps, ceil_div(support.size(), L));
      begin = std::min(begin, support.begin), end = std::max(end, support.end);
    }
    // A step costs as much as L terms, and summing the lanes as much as another step.
    if (const Index count = std::max<Index>(end - begin, 0); count <= (steps + 1) * L) {
      groups_.push_back({.terms = {begin, count}, .steps = 0});
      for (Index i = 0; i < count * L; ++i) pack(first + i % L, begin + i / L);
      continue;
    }
    groups_.push_back({.terms = {}, .steps = steps});
    for (const Range support : group) {
      // On a whole vector if the band then still fits, so that no load straddles two cache lines.
      const Index aligned = support.begin / L * L;
      const Index start = support.end <= aligned + steps * L ? aligned : support.begin;
      starts_.push_back(std::min(start, round_up(bins, L) - steps * L));
    }
    const Index* starts = &starts_.back() + 1 - L;
    for (Index step = 0; step < steps; ++step) {
      for (Index i = 0; i < L * L; ++i) pack(first + i / L, starts[i / L] + step * L + i % L);
    }
  }
  weights_ = aligned_copy(std::exchange(packed, {}));

  for (Index k = 0; k < bins; k += L) {
    const auto reaches = [&](Index band) {
      return supports[band].begin < k + L && k < supports[band].end;
    };
    Index first = 0, end = bands;
    while (end > first && !reaches(end - 1)) --end;
    while (end > first && !reaches(first)) ++first;
    transposed_.push_back({first, end - first});
    for (Index i = 0; i < (end - first) * L; ++i) pack(first + i / L, k + i % L);
  }
  transposed_weights_ = aligned_copy(packed);
}

template <class T>
template <Index Frames>
void Filterbank<T>::apply_to(const T* from, Index from_stride, T* to,
                             Index to_stride) const noexcept {
  constexpr Index L = lanes<Vec<T>>;
  const T* weights = weights_.data();
  const Index* starts = starts_.data();
  for (const auto& [terms, steps] : groups_) {
    if (steps == 0) {
      sum_terms<Frames>(from + terms.first, from_stride, terms.count, weights, to, to_stride);
      weights += terms.count * L;
    } else {
      for (Index t = 0; t < Frames; ++t) {
        store(to + t * to_stride,
              dot_products(opaque(from + t * from_stride), starts, steps, weights));
      }
      weights += steps * L * L, starts += L;
    }
    to += L;
  }
}

template <class T>
void Filterbank<T>::apply(const T* from, T* to) const noexcept {
  apply_to<1>(from, 0, to, 0);
}

template <class T>
void Filterbank<T>::apply(const Rows<T>& from, Index frames, Rows<T>& to) const noexcept {
  Index t = 0;
  for (; t + frames_per_weight <= frames; t += frames_per_weight) {
    apply_to<frames_per_weight>(from[t], from.stride(), to[t], to.stride());
  }
  for (; t < frames; ++t) apply(from[t], to[t]);
}

template <class T>
Index Filterbank<T>::batch() const noexcept {
  return std::ranges::any_of(groups_, [](const Group& group) { return group.terms.count > 0; })
             ? frames_per_weight
             : 1;
}

template <class T>
void Filterbank<T>::apply_transposed(const T* from, T* to) const noexcept {
  const T* weights = transposed_weights_.data();
  for (const auto [first, count] : transposed_) {
    sum_terms<1>(from + first, 0, count, weights, to, 0);
    weights += count * lanes<Vec<T>>, to += lanes<Vec<T>>;
  }
}

template class Filterbank<float>;
template class Filterbank<double>;

}  // namespace phasefast
