// The Hilbert transform of n samples is a circular convolution with real taps. A complex
// convolution does two of those at once, so each signal is packed into one complex sequence:
//
// - Even n. Odd outputs depend on even inputs alone, and the reverse, through the same n / 2 taps.
//   Element j is x[2j - 1] + i x[2j], and the result is H[2j] + i H[2j + 1].
// - Odd n. Element j is x[j] + i x[j + h] with h = (n + 1) / 2, and the first h results are
//   H[j] + i H[j + h].
//
// Where the number of elements is awkward for an FFT, the convolution runs at a larger, fast size
// with the taps repeated, which gives the same results.
#include "transform/rotation.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "fft/convolution.hpp"

namespace phasefast {
namespace {

struct Packing {
  Index length;

  bool even() const noexcept { return length % 2 == 0; }
  Index elements() const noexcept { return even() ? length / 2 : length; }
  Index results() const noexcept { return (length + 1) / 2; }

  /// From the sum of the elements: the means of the even and of the odd samples, or, with an odd
  /// length and so no Nyquist bin, the mean of all.
  template <class T>
  Unturned<T> unturned(std::complex<T> sum, double scale = 1) const noexcept {
    const double weight = scale / elements();
    return {T(weight * sum.imag()), T(weight * (even() ? sum.real() : sum.imag()))};
  }

  /// Calls `fetch(first, count)` for the samples behind `count` elements from `position`.
  template <class Fetch>
  PF_INLINE void samples_of(Index position, Index count, const Fetch& fetch) const noexcept {
    if (even()) return fetch(2 * position, 2 * count);
    fetch(position, count);
    fetch(position < results() ? position + results() : position + results() - length, count);
  }
};

/// The taps at a convolution's size. With m elements they are cot(pi u / 2m) / m for odd u.
template <class T>
Buffer<T> hilbert_taps(Packing packing, Index size) {
  using V = Vec<T>;
  const Index m = packing.elements(), step = packing.even() ? 1 : 2, shift = step - 1;
  Buffer<T> taps(size);
  const T angle = static_cast<T>(std::numbers::pi / (2.0 * m));
  for_each_vector<T>(m / 2, [&](Index first, Index count) {
    const auto [sine, cosine] =
        xsimd::sincos((T(2 * first + 1) + T{2} * lane_numbers<V>()) * angle);
    T values[lanes<V>];
    store(values, cosine / (sine * T(m)));
    for (Index i = 0; i < count; ++i) {
      taps[step * (first + i) + shift] = values[i];
      taps[m - 1 - step * (first + i)] = -values[i];
    }
  });
  // Negative lags wrap to the end. The results that are kept use no lag in between.
  if (size > m) std::memmove(&taps[size - m + 1], &taps[1], (m - 1) * sizeof(T));
  return taps;
}

template <class T>
struct PackedReader {
  using V = Vec<T>;
  Packing packing;
  std::span<const T> x;

  PF_INLINE void prefetch(Index position, Index count) const noexcept {
    if (position >= packing.elements()) return;
    packing.samples_of(position, count, [&](Index first, Index n) PF_LAMBDA {
      phasefast::prefetch(x.data(), first, n + 1);
    });
  }

  void operator()(Stripe stripe, Complex<V>* values) const noexcept {
    const Index n = packing.length, half = packing.results(), end = stripe.last() + lanes<V>;
    const T* samples = x.data();
    const auto fill = [=](const auto& element) PF_LAMBDA {
      for (Index i = 0; i < stripe.rows; ++i) values[i] = element(stripe.first + i * stripe.step);
    };
    if (stripe.first >= packing.elements()) {
      fill([](Index) PF_LAMBDA { return Complex<V>{T{0}, T{0}}; });
    } else if (packing.even() && stripe.first > 0 && end <= half) {
      fill([=](Index j) PF_LAMBDA {
        return load(reinterpret_cast<const std::complex<T>*>(samples + 2 * j - 1));
      });
    } else if (!packing.even() && (end + half <= n || (stripe.first + half >= n && end <= n))) {
      const Index second = end + half <= n ? half : half - n;
      fill([=](Index j)
               PF_LAMBDA { return Complex<V>{load(samples + j), load(samples + j + second)}; });
    } else {
      fill([this](Index j) PF_LAMBDA { return near_end(j); });
    }
  }

  PF_INLINE Complex<V> near_end(Index position) const noexcept {
    const Index left = packing.elements() - position;
    if (left <= 0) return {T{0}, T{0}};
    if (!packing.even()) return {read(position, left), read(position + packing.results(), left)};
    Complex<V> z{read(2 * position - 1, 2 * left),
                 read(2 * position - 1 + lanes<V>, 2 * left - lanes<V>)};
    deinterleave(z.re, z.im);
    return z;
  }

  /// Up to `count` samples of the periodic signal, and zeros after them.
  PF_INLINE V read(Index first, Index count) const noexcept {
    const Index n = packing.length;
    if (first >= n) first -= n;
    if (first >= 0 && first + lanes<V> <= n && count >= lanes<V>) return load(&x[first]);
    return read_around_end(first, count);
  }

  [[gnu::noinline]] V read_around_end(Index first, Index count) const noexcept {
    T values[lanes<V>];
    for (Index i = 0; i < lanes<V>; ++i) {
      values[i] = i < count ? x[(first + i + packing.length) % packing.length] : T{0};
    }
    return load(values);
  }
};

/// Stores `combine(x, H(x))`.
template <class T, class Element, class Combine>
struct PackedWriter {
  using V = Vec<T>;
  Packing packing;
  std::span<const T> x;
  std::span<Element> output;
  Combine combine;

  PF_INLINE void prefetch(Index position, Index count) const noexcept {
    packing.samples_of(position, count, [&](Index first, Index n) PF_LAMBDA {
      phasefast::prefetch(x.data(), first, n + 1);
      phasefast::prefetch(output.data(), first, n + 1);
    });
  }

  void operator()(Stripe stripe, const Complex<V>* values) const noexcept {
    const Index n = packing.length, half = packing.results();
    // Local copies, which the stores cannot be taken to change.
    const auto write = [from = x.data(), to = output.data(), combine = combine](
                           Index first, V hilbert, Index count) PF_LAMBDA {
      if (count > 0) store(to + first, combine(load(from + first, count), hilbert), count);
    };
    const auto drain = [&](const auto& count_at) PF_LAMBDA {
      for (Index i = 0, j = stripe.first; i < stripe.rows; ++i, j += stripe.step) {
        Complex<V> z = values[i];
        if (n % 2 == 0) {
          interleave(z.re, z.im);
          write(2 * j, z.re, 2 * count_at(j, half));
          write(2 * j + lanes<V>, z.im, 2 * count_at(j, half) - lanes<V>);
        } else {
          write(j, z.re, count_at(j, half));
          write(j + half, z.im, count_at(j + half, n));
        }
      }
    };
    if (stripe.width == lanes<V> && stripe.last() + lanes<V> < half) {
      drain([](Index, Index) PF_LAMBDA { return lanes<V>; });
    } else {
      drain([=](Index j, Index end) PF_LAMBDA { return std::min(stripe.width, end - j); });
    }
  }
};

template <class T>
bool is_finite(std::complex<T> z) noexcept {
  return std::isfinite(z.real()) && std::isfinite(z.imag());
}

}  // namespace

template <class T>
HilbertTransform<T>::HilbertTransform(Job& job, Index length) : length_(length) {
  const Packing packing{length};
  const auto grid =
      Grid<T>::cheapest(packing.elements(), packing.elements() + packing.results() - 1);
  const Buffer<T> taps = hilbert_taps<T>(packing, grid.size());
  convolution_ = std::make_unique<Convolution<T>>(job, grid, taps.data());
}

template <class T>
HilbertTransform<T>::~HilbertTransform() = default;

template <class T>
Index HilbertTransform<T>::bytes() const noexcept {
  return convolution_->bytes();
}

/// `make_output(row, sum)` returns a row's `PackedWriter`, given the sum of its packed elements.
template <class T>
template <class MakeOutput>
void HilbertTransform<T>::apply(Job& job, Signals<const T> signals,
                                const MakeOutput& make_output) const {
  const Packing packing{length_};
  const double work = 2.0 * convolution_->size();
  // Threads take whole rows if there are enough to go round, and otherwise share each pass.
  const int all_threads = job.threads_for(2 * work * signals.rows);
  const bool by_row = signals.rows >= all_threads;
  const int row_threads = by_row ? 1 : job.threads_for(work);
  job.run(row_threads > 1 ? 1 : all_threads, signals.rows, [&](Tasks& rows) {
    auto matrix = convolution_->make_matrix();
    while (const auto row = rows.next()) {
      const PackedReader<T> reader{packing, signals[*row]};
      const std::complex<T> sum = convolution_->begin(job, row_threads, reader, matrix);
      convolution_->finish(job, row_threads, matrix, packing.results(), make_output(*row, sum));
    }
  });
}

template <class T>
bool HilbertTransform<T>::rotate(Job& job, Signals<const T> signals, const double* angles,
                                 bool keep_unturned, Signals<T> rotated) const {
  using V = Vec<T>;
  const Packing packing{length_};
  std::atomic<bool> finite = true;
  apply(job, signals, [&](Index row, std::complex<T> sum) {
    if (!is_finite(sum)) finite = false;
    // The result is d + (x - d) cos - H(x) sin, where d is the unturned part.
    const double cosine = std::cos(angles[row]);
    const auto [even, odd] = packing.unturned(sum, (keep_unturned ? 1 : 0) - cosine);
    V kept(even), spare(odd);
    interleave(kept, spare);
    const auto combine = [kept, c = V(T(cosine)), s = V(T(std::sin(angles[row])))](V x, V h)
                             PF_LAMBDA { return kept + x * c - h * s; };
    return PackedWriter<T, T, decltype(combine)>{packing, signals[row], rotated[row], combine};
  });
  return finite;
}

template <class T>
bool HilbertTransform<T>::split(Job& job, Signals<const T> signals, Signals<T> hilbert,
                                Unturned<T>* unturned) const {
  const Packing packing{length_};
  std::atomic<bool> finite = true;
  apply(job, signals, [&](Index row, std::complex<T> sum) {
    if (!is_finite(sum)) finite = false;
    unturned[row] = packing.unturned(sum);
    const auto combine = [](Vec<T>, Vec<T> h) PF_LAMBDA { return h; };
    return PackedWriter<T, T, decltype(combine)>{packing, signals[row], hilbert[row], combine};
  });
  return finite;
}

template <class T>
void HilbertTransform<T>::analytic(Job& job, Signals<const T> signals,
                                   Signals<std::complex<T>> result) const {
  using V = Vec<T>;
  apply(job, signals, [&](Index row, std::complex<T> sum) {
    const V scale(is_finite(sum) ? T{1} : std::numeric_limits<T>::quiet_NaN());
    const auto combine = [scale](V x, V h) PF_LAMBDA { return Complex<V>{x, h} * scale; };
    return PackedWriter<T, std::complex<T>, decltype(combine)>{
        {length_}, signals[row], result[row], combine};
  });
}

template class HilbertTransform<float>;
template class HilbertTransform<double>;

}  // namespace phasefast
