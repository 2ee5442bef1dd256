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

}  // namespace

template <class T>
Filterbank<T>::Filterbank(Signals<const T> weights) : bands(weights.rows), bins(weights.length) {
  constexpr Index L = lanes<Vec<T>>;
  std::vector<Range> supports(round_up(bands, L));
  for (Index band = 0; band < bands; ++band) supports[band] = support_of(weights[band]);

  std::vector<T> packed;
  const auto pack = [&](Index band, Index first_bin) {
    for (Index k = first_bin; k < first_bin + L; ++k) {
      packed.push_back(band < bands && k < bins ? weights[band][k] : T{0});
    }
  };
  const auto take_packed = [&] {
    auto aligned = Buffer<T>::uninitialized(std::ssize(packed));
    std::ranges::copy(std::exchange(packed, {}), aligned.data());
    return aligned;
  };

  for (Index first = 0; first < bands; first += L) {
    Index steps = 1;
    for (Index band = first; band < first + L; ++band) {
      steps = std::max(steps, ceil_div(supports[band].size(), L));
    }
    steps_.push_back(steps);
    for (Index band = first; band < first + L; ++band) {
      // On a whole vector if the band then still fits, so that no load straddles two cache lines.
      const auto [begin, end] = supports[band];
      const Index start = end <= (begin / L + steps) * L ? begin / L * L : begin;
      starts_.push_back(std::min(start, round_up(bins, L) - steps * L));
    }
    for (Index step = 0; step < steps; ++step) {
      for (Index band = first; band < first + L; ++band) pack(band, starts_[band] + step * L);
    }
  }
  by_band_ = take_packed();

  for (Index k = 0; k < bins; k += L) {
    const auto reaches = [&](Index band) {
      return supports[band].begin < k + L && k < supports[band].end;
    };
    Index first = 0, end = bands;
    while (end > first && !reaches(end - 1)) --end;
    while (end > first && !reaches(first)) ++first;
    reaches_.push_back({first, end - first});
    for (Index band = first; band < end; ++band) pack(band, k);
  }
  by_bin_ = take_packed();
}

template <class T>
void Filterbank<T>::apply(const T* from, T* to) const noexcept {
  using V = Vec<T>;
  constexpr Index L = lanes<V>;
  const T* weights = by_band_.data();
  const Index* starts = starts_.data();
  for (const Index steps : steps_) {
    V sums[L];
    unroll<L>([&](auto i) PF_LAMBDA { sums[i] = load(from + starts[i]) * load(weights + i * L); });
    weights += L * L;
    for (Index step = 1; step < steps; ++step, weights += L * L) {
      const T* values = opaque(from + step * L);
      unroll<L>([&](auto i) PF_LAMBDA {
        sums[i] = fma(load(values + starts[i]), load(weights + i * L), sums[i]);
      });
    }
    store(to, sum_each(sums));
    to += L, starts += L;
  }
}

template <class T>
void Filterbank<T>::apply_transposed(const T* from, T* to) const noexcept {
  using V = Vec<T>;
  const T* weights = by_bin_.data();
  for (const auto [first_band, count] : reaches_) {
    V sum(T{0});
    for (Index i = 0; i < count; ++i, weights += lanes<V>) {
      sum = fma(V(from[first_band + i]), load(weights), sum);
    }
    store(to, sum);
    to += lanes<V>;
  }
}

template class Filterbank<float>;
template class Filterbank<double>;

}  // namespace phasefast
