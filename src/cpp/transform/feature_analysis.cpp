#include "transform/feature_analysis.hpp"

#include <cmath>

#include "fft/logarithm.hpp"
#include "transform/arrays.hpp"

namespace phasefast {

template <class T>
FeatureAnalysis<T>::FeatureAnalysis(const Framing<T>& framing, Features<T> features)
    : framing_(framing),
      features_(features),
      batch_(std::max(batch_size(framing), features.filterbank ? features.filterbank->batch() : 1)),
      analysis_(framing, batch_),
      scratch_(framing.fft().make_scratch()),
      is_direct_(has_plain_power() && !features.filterbank && features.log_floor == 0),
      lengths_(is_direct_ ? 0 : batch_, framing.bins),
      bands_(features.filterbank ? batch_ : 0, features.size(framing)),
      rescaled_(Buffer<T>::uninitialized(padded<T>(framing.n_fft))) {}

template <class T>
bool FeatureAnalysis<T>::analyse(const T* const* frames, Index count, T* to, Index stride,
                                 bool wary) noexcept {
  using V = Vec<T>;
  using Limits = std::numeric_limits<T>;
  const T power = features_.power, log_floor = features_.log_floor;
  const Index bins = framing_.bins, size = features_.size(framing_);
  const auto within = [](const T* values, Index count, T limit) {
    return all_within(std::span(values, count), -limit, limit);
  };
  // If a bin reaches this, those whose squares underflow are far under its rounding error.
  const T faint = 16 * std::sqrt(Limits::min()) / Limits::epsilon();

  const LengthSpan<T> lengths{is_direct_ ? to : lengths_[0],
                              is_direct_ ? stride : lengths_.stride(), power == 2};
  framing_.fft().forward(frames, count, framing_.analysis_window(), lengths, scratch_);
  bool finite = true;
  for (Index i = 0; i < count; ++i) {
    T* values = lengths[i];
    if (!lengths.squared && ((values[0] <= faint && within(values, bins, faint)) ||
                             (wary && !within(values, bins, Limits::max())))) {
      remeasure(frames[i], values);
    }
    finite &= std::isfinite(values[0]);  // it takes in every sample
    for (Index k = 0; !has_plain_power() && k < bins; k += lanes<V>) {
      store(values + k, exp(power * log(load(values + k))));
    }
    finite &= !wary || within(values, bins, Limits::max());
  }
  if (is_direct_) return finite;

  if (features_.filterbank) features_.filterbank->apply(lengths_, count, bands_);
  for (Index i = 0; i < count; ++i, to += stride) {
    const T* values = features_.filterbank ? bands_[i] : lengths_[i];
    finite &= !wary || within(values, size, Limits::max());
    for_each_vector<T>(size, [=](Index k, Index n) PF_LAMBDA {
      const V value = load(values + k);
      store(to + k, log_floor > 0 ? log_of_normal(max(value, V(log_floor))) : value, n);
    });
  }
  return finite;
}

template <class T>
void FeatureAnalysis<T>::remeasure(const T* frame, T* magnitudes) noexcept {
  using V = Vec<T>;
  const Index size = framing_.n_fft;
  const T* window = framing_.analysis_window();
  T* rescaled = rescaled_.data();
  V peaks(T{0});
  for_each_vector<T>(size, [&](Index i, Index n) PF_LAMBDA {
    const V sample = load(frame + i, n) * load(window + i);
    peaks = max(peaks, abs(sample));
    store(rescaled + i, sample);
  });
  const T peak = reduce_max(peaks);
  if (peak == 0) return;
  for (Index i = 0; i < size; i += lanes<V>) store(rescaled + i, load(rescaled + i) / peak);
  framing_.fft().forward(&rescaled, 1, framing_.flat_window(), LengthSpan<T>{magnitudes, 0, false},
                         scratch_);
  for_each_vector<T>(framing_.bins, [&](Index k, Index n) PF_LAMBDA {
    store(magnitudes + k, load(magnitudes + k, n) * T(size) * peak, n);
  });
}

template class FeatureAnalysis<float>;
template class FeatureAnalysis<double>;

}  // namespace phasefast
