#include "phase/sinusoidal_model.hpp"

#include <limits>

#include "phase/phasor.hpp"

namespace phasefast {
namespace {

/// A peak is higher than this share of its frame's maximum.
constexpr double peak_floor = 0.01;

/// What is known of each peak. All are T, to go through the lanes together: bin numbers are exact.
enum PeakRow { bin, below, height, above, offset, last_bin, peak_cosine, peak_sine, peak_rows };

}  // namespace

template <class T>
SinusoidalModel<T>::SinusoidalModel(Index n_fft, Index hop_length)
    : n_fft_(n_fft),
      hop_length_(hop_length),
      bins_(n_fft / 2 + 1),
      bin_frequencies_(padded<T>(bins_)),
      bin_advances_(padded<T>(bins_)),
      results_(2, bins_ + lanes<Vec<T>>),
      peaks_(peak_rows, bins_ / 2 + 1 + lanes<Vec<T>>) {
  // Whole turns are dropped in integers: in float32 they would use up half the digits.
  const Index step = hop_length % n_fft;
  for (Index k = 0, turns = 0; k < bins_; ++k) {
    bin_frequencies_[k] = T(k) / T(n_fft);
    bin_advances_[k] = T(turns) / T(n_fft);
    turns += step - (turns + step >= n_fft ? n_fft : 0);
  }
}

template <class T>
const T* SinusoidalModel<T>::frequencies(const T* magnitudes) noexcept {
  return evaluate(magnitudes, bin_frequencies_, T{1} / T(n_fft_));
}

template <class T>
const T* SinusoidalModel<T>::advances(const T* magnitudes) noexcept {
  return evaluate(magnitudes, bin_advances_, T(hop_length_) / T(n_fft_));
}

template <class T>
Spectrum<T> SinusoidalModel<T>::rotations(const T* magnitudes) noexcept {
  const auto to_phasors = [](const T* turns, Index count, Spectrum<T> phasors) {
    for (Index i = 0; i < count; i += lanes<Vec<T>>) {
      store(phasors + i, phasor(wrapped(load(turns + i)) * radians_per_turn<T>));
    }
  };
  const Spectrum<T> result{results_[0], results_[1]};
  find_peaks(magnitudes);
  if (peak_count_ == 0) {
    to_phasors(bin_advances_.data(), bins_, result);
    return result;
  }
  refine_peaks();
  const T *bins = peaks_[bin], *offsets = peaks_[offset], per_bin = T(hop_length_) / T(n_fft_);
  const Spectrum<T> at_peaks{peaks_[peak_cosine], peaks_[peak_sine]};
  T* turns = at_peaks.re;
  for (Index p = 0; p < peak_count_; ++p) {
    turns[p] = bin_advances_[static_cast<Index>(bins[p])] + offsets[p] * per_bin;
  }
  to_phasors(turns, peak_count_, at_peaks);
  spread([=](Index p) PF_LAMBDA { return std::array{at_peaks.re[p], at_peaks.im[p]}; });
  return result;
}

template <class T>
std::span<const T> SinusoidalModel<T>::peak_bins() const noexcept {
  return {peaks_[bin], static_cast<std::size_t>(peak_count_)};
}

template <class T>
void SinusoidalModel<T>::find_peaks(const T* magnitudes) noexcept {
  using V = Vec<T>;
  V greatest(T{0});
  for_each_vector<T>(bins_, [&](Index k, Index n)
                                PF_LAMBDA { greatest = max(greatest, load(magnitudes + k, n)); });
  const V floor(T(peak_floor) * xsimd::reduce_max(greatest));

  // The peaks among 64 bins are marked in one word, so that the loop over them ends, and is
  // mispredicted, once for all of those.
  Index count = 0;
  for (Index first = 1; first < bins_ - 1; first += 64) {
    const T* middle = magnitudes + first;
    std::uint64_t marks = 0;
    for_each_vector<T>(std::min<Index>(64, bins_ - 1 - first), [&](Index k, Index n) PF_LAMBDA {
      const V v = load(middle + k, n);
      const auto is_peak =
          (v > max(load(middle + k - 1, n), floor)) & (v >= load(middle + k + 1, n));
      marks |= is_peak.mask() << k;
    });
    for (; marks != 0; marks &= marks - 1, ++count) {
      const Index k = first + std::countr_zero(marks);
      peaks_[bin][count] = T(k);
      peaks_[below][count] = magnitudes[k - 1];
      peaks_[height][count] = magnitudes[k];
      peaks_[above][count] = magnitudes[k + 1];
    }
  }
  peak_count_ = count;
}

template <class T>
void SinusoidalModel<T>::refine_peaks() noexcept {
  using V = Vec<T>;
  const Index count = peak_count_;
  const V least_ratio(std::numeric_limits<T>::min());  // keeps the log of a silent bin finite
  for (Index p = 0; p < count; p += lanes<V>) {
    const V peak = load(peaks_[height] + p), k = load(peaks_[bin] + p);
    const V a = log(max(load(peaks_[below] + p) / peak, least_ratio));
    const V c = log(max(load(peaks_[above] + p) / peak, least_ratio));
    store(peaks_[offset] + p, T{0.5} * (a - c) / (a + c));
    // The higher of two peaks takes the greater share of the bins between them.
    const V share = peak / (peak + load(peaks_[height] + p + 1));
    store(peaks_[last_bin] + p, k + floor(share * (load(peaks_[bin] + p + 1) - k)));
  }
  peaks_[last_bin][count - 1] = T(bins_ - 1);
}

template <class T>
const T* SinusoidalModel<T>::evaluate(const T* magnitudes, const Buffer<T>& at_bin,
                                      T per_bin) noexcept {
  find_peaks(magnitudes);
  if (peak_count_ == 0) return at_bin.data();
  refine_peaks();
  const T *bins = peaks_[bin], *offsets = peaks_[offset], *values = at_bin.data();
  spread([=](Index p) PF_LAMBDA {
    return std::array{values[static_cast<Index>(bins[p])] + offsets[p] * per_bin};
  });
  return results_[0];
}

template <class T>
template <class ValuesOf>
PF_INLINE void SinusoidalModel<T>::spread(const ValuesOf& values_of) noexcept {
  T* const rows[] = {results_[0], results_[1]};
  const T* last_bins = peaks_[last_bin];
  for (Index p = 0, k = 0, count = peak_count_; p < count; ++p) {
    const auto values = values_of(p);
    const auto last = static_cast<Index>(last_bins[p]);
    do {  // what a whole vector writes past the last bin, the next peak overwrites
      unroll<std::tuple_size_v<decltype(values)>>(
          [&](auto i) PF_LAMBDA { store(rows[i] + k, Vec<T>(values[i])); });
    } while ((k += lanes<Vec<T>>) <= last);
    k = last + 1;
  }
}

template class SinusoidalModel<float>;
template class SinusoidalModel<double>;

}  // namespace phasefast
