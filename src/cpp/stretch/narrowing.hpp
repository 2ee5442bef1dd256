// From the spectrum under a long Hann window to that under a shorter one, without a transform.
#pragma once

#include <array>
#include <numbers>

#include "fft/complex.hpp"

namespace phasefast {

/// Multiplies a frame by its Hann window `narrowing_order` times more, which leaves a bell of under
/// half the width. To a spectrum that is a convolution with binomial coefficients. The bell fits in
/// half the frame, so every second bin describes it.
inline constexpr Index narrowing_order = 5;

template <class T>
class Narrowing {
 public:
  /// For spectra of up to `bins`.
  explicit Narrowing(Index bins) : halves_(2, bins / 2 + 3 * margin) {}

  /// From `bins` bins, one more than a multiple of 32, to `bins / 2 + 1` and more up to a whole
  /// vector. The phases of the result are those at the centre of the frame.
  void operator()(Spectrum<T> from, Index bins, Spectrum<T> to) noexcept {
    split(from, bins - 1);
    const Spectrum<T> halves[] = {half(0), half(1)};
    for (Index j = 0; j <= bins / 2; j += lanes<V>) {
      const auto bin = [&](Index offset)
                           PF_LAMBDA { return load(halves[offset & 1] + (j + (offset >> 1))); };
      Complex<V> sum = bin(0) * V(weights[0]);
      unroll<narrowing_order>([&](auto i) PF_LAMBDA {
        sum = sum + (bin(i + 1) + bin(-i - 1)) * V(i % 2 ? weights[i + 1] : -weights[i + 1]);
      });
      store(to + j, sum);
    }
  }

  /// What narrowing makes of the peak of a steady partial.
  static constexpr T peak_gain() noexcept { return weights[0] + weights[1]; }

  /// The narrow window, `time` of its own frame from the centre.
  static Vec<T> window(Vec<T> time) noexcept {
    const Vec<T> hann = T{0.5} + T{0.5} * cos(time * std::numbers::pi_v<T>);
    return xsimd::pow(hann, int{narrowing_order + 1});
  }

 private:
  using V = Vec<T>;

  static constexpr Index margin = 16;

  /// From the centre outwards.
  static constexpr auto weights = [] {
    std::array<T, narrowing_order + 1> row{1};
    for (Index i = 1; i <= narrowing_order; ++i) row[0] *= T(2 * i - 1) / T(2 * i);
    for (Index i = 1; i <= narrowing_order; ++i) {
      row[i] = row[i - 1] * T(narrowing_order - i + 1) / T(narrowing_order + i);
    }
    return row;
  }();

  /// The even bins, or the odd ones.
  Spectrum<T> half(Index parity) noexcept { return halves_[parity] + margin; }

  /// Into its halves, with the mirror images that a real frame has beyond either end.
  void split(Spectrum<T> from, Index last) noexcept {
    const Spectrum<T> even = half(0), odd = half(1);
    for (Index k = 0; k < last; k += 2 * lanes<V>) {
      Complex<V> a = load(from + k), b = load(from + k + lanes<V>);
      deinterleave(a.re, b.re);
      deinterleave(a.im, b.im);
      store(even + k / 2, a);
      store(odd + k / 2, b);
    }
    const auto mirror = [&](Index k, Index image) {
      const Spectrum<T> to = (image & 1 ? odd : even) + (image >> 1);
      *to.re = from.re[k];
      *to.im = -from.im[k];
    };
    for (Index k = 0; k <= narrowing_order; ++k) {
      mirror(k, -k);
      mirror(last - k, last + k);
    }
  }

  Spectra<T> halves_;
};

}  // namespace phasefast
