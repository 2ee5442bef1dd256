#include "transform/feature_analysis.hpp"

#include <cmath>

namespace phasefast {
namespace {

template <class T>
T sum_of(const T* values, Index count) noexcept {
  Vec<T> sum(T{0});
  for_each_vector<T>(count, [&](Index k, Index n) PF_LAMBDA { sum += load(values + k, n); });
  return reduce_add(sum);
}

}  // namespace

template <class T>
FeatureAnalysis<T>::FeatureAnalysis(const Framing<T>& framing, Features<T> features, Index frames)
    : framing_(framing),
      features_(features),
      batch_(std::min(batch_size(framing), frames)),
      analysis_(framing, batch_),
      scratch_(framing.fft().make_scratch()),
      lengths_(batch_, framing.bins),
      bands_(1, features.size(framing)),
      rescaled_(1, framing.n_fft) {}

template <class T>
bool FeatureAnalysis<T>::analyse(const T* const* frames, Index count, T* to,
                                 Index stride) noexcept {
  using V = Vec<T>;
  const auto [power, filterbank, log_floor] = features_;
  const Index bins = framing_.bins, size = features_.size(framing_);
  const LengthSpan<T> lengths{lengths_[0], lengths_.stride(), power == 2};
  framing_.fft().forward(frames, count, framing_.analysis_window(), lengths, scratch_);
  const T faint =
      std::sqrt(std::numeric_limits<T>::min()) / std::numeric_limits<T>::epsilon() * bins;
  V zeros(T{0});
  for (Index i = 0; i < count; ++i) {
    T* values = lengths[i];
    if (!lengths.squared) {
      const T total = sum_of(values, bins);
      if (total < faint || std::isinf(total)) remeasure(frames[i], values);
    }
    zeros += V(T{0} * values[0]);
    for (Index k = 0; power != 1 && power != 2 && k < bins; k += lanes<V>) {
      store(values + k, exp(power * log(load(values + k))));
    }
    if (filterbank) {
      filterbank->apply(values, bands_[0]);
      values = bands_[0];
    }
    for_each_vector<T>(size, [&, floor = log_floor](Index k, Index n) PF_LAMBDA {
      const V value = load(values + k);
      zeros += T{0} * value;
      store(to + i * stride + k, floor > 0 ? log(max(value, V(floor))) : value, n);
    });
  }
  return !xsimd::any(isnan(zeros));
}

template <class T>
void FeatureAnalysis<T>::remeasure(const T* frame, T* magnitudes) noexcept {
  using V = Vec<T>;
  const Index size = framing_.n_fft;
  const T* window = framing_.analysis_window();
  T* rescaled = rescaled_[0];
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
