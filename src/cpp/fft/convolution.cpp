#include "fft/convolution.hpp"

#include <cmath>

namespace phasefast {
namespace {

/// The least number from `n` up whose prime factors are 2, 3 and 5.
Index next_smooth(Index n) noexcept {
  Index best = 2 * n;
  for (Index fives = 1; fives < best; fives *= 5) {
    for (Index odd = fives; odd < best; odd *= 3) {
      Index candidate = odd;
      while (candidate < n) candidate *= 2;
      best = std::min(best, candidate);
    }
  }
  return best;
}

/// What a transform can count on of the usual caches, and how much slower it is beyond each.
constexpr Index first_level_bytes = 24 << 10, second_level_bytes = 384 << 10;
constexpr double second_level_cost = 1.2, memory_cost = 1.6;

/// A larger grid does not stay in the cache, so its columns are moved several strips at a time.
constexpr Index cached_grid_bytes = 256 << 10, strips_beyond_cache = 4;

/// About the nanoseconds that a `LaneFft` takes, for choosing among sizes.
template <class T>
double transform_cost(Index size) noexcept {
  constexpr std::pair<Index, double> passes[] = {{4, 1.0},  {2, 0.5}, {3, 0.95},
                                                 {5, 1.45}, {7, 2.1}, {11, 3.0}};
  // Like the passes, these are for each value, but for the call. Any other factor is a plain DFT.
  constexpr double call = 12, pocketfft_copies = 1.2, plain_pass = 2, plain_term = 0.3;
  double cost = size % 7 == 0 || size % 11 == 0 ? pocketfft_copies : 0;
  Index rest = size;
  for (const auto& [radix, pass] : passes) {
    for (; rest % radix == 0; rest /= radix) cost += pass;
  }
  if (rest > 1) cost += plain_pass + plain_term * rest;
  const Index bytes = 2 * size * Index{sizeof(Complex<Vec<T>>)};
  const double cache = bytes <= first_level_bytes    ? 1
                       : bytes <= second_level_bytes ? second_level_cost
                                                     : memory_cost;
  return call + cache * cost * size;
}

template <class T>
struct KernelReader {
  const T* taps;
  Index size;
  T scale;

  void prefetch(Index, Index) const noexcept {}
  void operator()(Stripe stripe, Complex<Vec<T>>* values) const noexcept {
    for (Index i = 0, position = stripe.first; i < stripe.rows; ++i, position += stripe.step) {
      values[i] = {scale * load(taps + position, size - position), T{0}};
    }
  }
};

}  // namespace

template <class T>
double Grid<T>::cost() const noexcept {
  constexpr Index L = lanes<Vec<T>>;
  constexpr double moving = 3;  // reading, twiddling and transposing a vector
  const double bands = ceil_div(rows, L), strips = ceil_div(columns, L);
  return strips * transform_cost<T>(rows) + bands * transform_cost<T>(columns) +
         moving * strips * bands * L;
}

template <class T>
Grid<T> Grid<T>::cheapest(Index size, Index padded_size) noexcept {
  constexpr Index L = lanes<Vec<T>>;
  Grid best{1, size};
  double least = best.cost();
  const auto consider = [&](Grid grid) {
    if (const double cost = grid.cost(); cost < least) {
      best = grid;
      least = cost;
    }
  };
  for (Index rows = 2; rows * rows <= size; ++rows) {
    if (size % rows == 0) consider({rows, size / rows});
  }
  const Index side = ceil_div(static_cast<Index>(std::sqrt(padded_size)), L);
  for (Index bands = next_smooth(side / 3 + 1); bands <= side; bands = next_smooth(bands + 1)) {
    consider({bands * L, next_smooth(ceil_div(padded_size, bands * L * L)) * L});
  }
  return best;
}

template <class T>
Convolution<T>::Convolution(Job& job, Grid<T> grid, const T* kernel)
    : grid_(grid),
      bands_(ceil_div(grid.rows, L)),
      strips_(ceil_div(grid.columns, L)),
      band_stride_(strips_ * L + 1),  // odd, so that the bands do not all share a few cache sets
      strip_stride_(bands_ * L + 1),
      panel_strips_(grid.size() * Index{sizeof(std::complex<T>)} > cached_grid_bytes
                        ? strips_beyond_cache
                        : 1),
      column_fft_(grid.rows),
      row_fft_(grid.columns),
      twiddles_(Buffer<std::complex<T>>::uninitialized(strips_ * bands_ * L)),
      lane_twiddles_(bands_ * L),
      response_(make_matrix()) {
  const UnitRoots<T> roots(size());
  for (Index k = 0; k < bands_ * L; ++k) lane_twiddles_[k] = roots.across_lanes(k);
  for (Index s = 0; s < strips_; ++s) roots.powers(s * L, bands_ * L, &twiddles_[s * bands_ * L]);

  const int threads = job.threads_for(size());
  transform_columns(job, threads, KernelReader<T>{kernel, size(), T(1.0 / size())}, response_);
  for_each_row_spectrum(job, threads, response_, [&](Index band, Complex<V>* spectrum, V*) {
    std::copy_n(spectrum, grid_.columns, &response_[band * band_stride_]);
  });
}

template <class T>
void Convolution<T>::for_each_row_spectrum(Job& job, int threads, const Matrix& matrix,
                                           const BandWork& work) const {
  job.run(threads, bands_, [&](Tasks& tasks) {
    auto spectrum = Matrix::uninitialized(grid_.columns);
    auto scratch = Buffer<V>::uninitialized(row_fft_.scratch_size());
    while (const auto band = tasks.next()) {
      const Complex<V>* values = &matrix[*band * band_stride_];
      row_fft_.forward([=](Index i) PF_LAMBDA { return held(values[i]); }, spectrum.data(),
                       scratch.data());
      work(*band, spectrum.data(), scratch.data());
    }
  });
}

template <class T>
void Convolution<T>::for_each_panel(Job& job, int threads, const PanelWork& work) const {
  job.run(threads, ceil_div(strips_, panel_strips_), [&](Tasks& tasks) {
    auto panel = Matrix::uninitialized(panel_strips_ * strip_stride_);
    auto scratch = Buffer<V>::uninitialized(2 * strip_stride_ + column_fft_.scratch_size());
    while (const auto task = tasks.next()) {
      const Index first = *task * panel_strips_;
      work(first, std::min(panel_strips_, strips_ - first), panel.data(), scratch.data());
    }
  });
}

template <class T>
void Convolution<T>::transform_strip(Index strip, const Complex<V>* samples, Matrix& matrix,
                                     V* scratch) const noexcept {
  auto* values = reinterpret_cast<Complex<V>*>(scratch);
  column_fft_.forward([=](Index i) PF_LAMBDA { return held(samples[i]); }, values,
                      scratch + 2 * strip_stride_);
  std::fill(values + grid_.rows, values + bands_ * L, Complex<V>{T{0}, T{0}});
  const Index bands = bands_, band_stride = band_stride_;
  const std::complex<T>* twiddles = &twiddles_[strip * bands * L];
  const Complex<V>* lane_twiddles = lane_twiddles_.data();
  Complex<V>* to = &matrix[strip * L];
  for (Index k = 0; k < bands * L; k += L, to += band_stride) {
    Complex<V> square[L];
    unroll<L>([&](auto i) PF_LAMBDA {
      square[i] = values[k + i] * (lane_twiddles[k + i] * broadcast<V>(twiddles[k + i]));
    });
    transpose(square);
    unroll<L>([&](auto i) PF_LAMBDA { to[i] = square[i]; });
  }
}

template <class T>
void Convolution<T>::restore_strip(Index strip, const Matrix& matrix, Complex<V>* samples,
                                   V* scratch) const noexcept {
  auto* values = reinterpret_cast<Complex<V>*>(scratch);
  const Index bands = bands_, band_stride = band_stride_;
  const std::complex<T>* twiddles = &twiddles_[strip * bands * L];
  const Complex<V>* lane_twiddles = lane_twiddles_.data();
  const Complex<V>* from = &matrix[strip * L];
  for (Index k = 0; k < bands * L; k += L, from += band_stride) {
    Complex<V> square[L];
    unroll<L>([&](auto i) PF_LAMBDA { square[i] = from[i]; });
    transpose(square);
    unroll<L>([&](auto i) PF_LAMBDA {
      values[k + i] = times_conj(square[i], lane_twiddles[k + i] * broadcast<V>(twiddles[k + i]));
    });
  }
  column_fft_.backward(
      values, [=](Index i, Complex<V> z) PF_LAMBDA { samples[i] = z; },
      scratch + 2 * strip_stride_);
}

template <class T>
std::complex<T> Convolution<T>::filter_rows(Job& job, int threads, Matrix& matrix) const {
  std::complex<T> sum;
  for_each_row_spectrum(job, threads, matrix, [&](Index band, Complex<V>* spectrum, V* scratch) {
    if (band == 0) sum = {spectrum[0].re.get(0), spectrum[0].im.get(0)};
    const Complex<V>* response = &response_[band * band_stride_];
    for (Index k = 0, n = grid_.columns; k < n; ++k)
      spectrum[k] = held(spectrum[k]) * held(response[k]);
    Complex<V>* values = &matrix[band * band_stride_];
    row_fft_.backward(spectrum, [=](Index i, Complex<V> z) PF_LAMBDA { values[i] = z; }, scratch);
  });
  return sum;
}

template struct Grid<float>;
template struct Grid<double>;
template class Convolution<float>;
template class Convolution<double>;

}  // namespace phasefast
