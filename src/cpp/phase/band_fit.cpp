#include "phase/band_fit.hpp"

namespace phasefast {
namespace {

/// A band with under this share of the heaviest one's weight is empty but for rounding.
constexpr double least_band_weight = 1e-6;

/// A magnitude counts as within 140 dB of its frame's unit, so that its fourth power is in range.
constexpr double least_magnitude = 1e-7, most_magnitude = 1e7;

/// The start takes this many steps, times the power: a higher one has sharper peaks to find. On
/// speech, a few steps lose a decibel of convergence, and more gain little.
constexpr double spreading_steps = 12;

/// Calls `body(k)` for each vector of a padded row.
template <class T, class Body>
PF_INLINE void over_row(Index size, const Body& body) noexcept {
  for (Index k = 0; k < size; k += lanes<Vec<T>>) body(k);
}

/// Out of line, because only unusual powers need it.
template <class V>
[[gnu::noinline]] V any_power(V x, Scalar<V> exponent) noexcept {
  return select(x > V(0), exp(exponent * log(x)), V(0));
}

template <class V>
PF_INLINE V to_power(V x, Scalar<V> power) noexcept {
  return power == 1 ? x : power == 2 ? x * x : any_power(x, power);
}

template <class V>
PF_INLINE V root_of(V x, Scalar<V> power) noexcept {
  return power == 1 ? x : power == 2 ? sqrt(x) : any_power(x, 1 / power);
}

}  // namespace

template <class T>
BandFit<T>::BandFit(const Filterbank<T>& filterbank, T power)
    : filterbank_(filterbank), power_(power) {
  const Index bands = filterbank.bands, bins = filterbank.bins;
  for (auto* row : {&band_gains_, &root_gains_, &targets_, &sums_}) {
    *row = Buffer<T>(padded<T>(bands));
  }
  for (auto* row : {&bin_gains_, &powers_, &reciprocals_, &asked_}) {
    *row = Buffer<T>(padded<T>(bins));
  }
  std::fill_n(powers_.data(), bins, T{1});
  filterbank.apply(powers_.data(), sums_.data());
  const T least = T(least_band_weight) * *std::max_element(&sums_[0], &sums_[bands]);
  for (Index b = 0; b < bands; ++b) {
    band_gains_[b] = sums_[b] > least ? 1 / sums_[b] : 0;
    root_gains_[b] = std::pow(band_gains_[b], 1 / power);
  }
  filterbank.apply_transposed(band_gains_.data(), asked_.data());
  for (Index k = 0; k < bins; ++k) {
    bin_gains_[k] = asked_[k] > T(least_band_weight * least_band_weight) ? 1 / asked_[k] : 0;
  }
}

template <class T>
T BandFit<T>::read_targets(const T* bands) noexcept {
  T* targets = targets_.data();
  V peaks(T{0});
  for_each_vector<T>(filterbank_.bands, [&](Index b, Index n) PF_LAMBDA {
    const V target = root_of(load(bands + b, n), power_) * load(&root_gains_[b]);
    peaks = max(peaks, target);
    store(targets + b, target);
  });
  const T unit = xsimd::reduce_max(peaks);
  if (unit < std::numeric_limits<T>::min()) return 0;
  over_row<T>(filterbank_.bands, [=, scale = V(1 / unit)](Index b)
                                     PF_LAMBDA { store(targets + b, load(targets + b) * scale); });
  return unit;
}

template <class T>
void BandFit<T>::measure(Spectrum<T> z, T unit) noexcept {
  T *powers = powers_.data(), *reciprocals = reciprocals_.data();
  const V scale(1 / unit);
  const V least(T(least_magnitude * least_magnitude)), most(T(most_magnitude * most_magnitude));
  const auto square = [=](Index k)
                          PF_LAMBDA { return min(max(norm(load(z + k) * scale), least), most); };
  const Index bins = filterbank_.bins;
  if (power_ == 1) {
    over_row<T>(bins, [=](Index k) PF_LAMBDA {
      const V squared = square(k), reciprocal = inverse_sqrt(squared);
      store(reciprocals + k, reciprocal);
      store(powers + k, squared * reciprocal);
    });
  } else if (power_ == 2) {
    over_row<T>(bins, [=](Index k) PF_LAMBDA { store(powers + k, square(k)); });
  } else {
    over_row<T>(bins, [&](Index k) { store(powers + k, any_power(square(k), power_ / 2)); });
  }
}

template <class T>
template <class Ask>
PF_INLINE void BandFit<T>::ask_of_bins(const Ask& ask) noexcept {
  T* sums = sums_.data();
  const T *gains = band_gains_.data(), *targets = targets_.data();
  filterbank_.apply(powers_.data(), sums);
  over_row<T>(filterbank_.bands, [&](Index b) PF_LAMBDA {
    const V gain = load(gains + b);
    store(sums + b, gain * ask(gain * load(sums + b), load(targets + b)));
  });
  filterbank_.apply_transposed(sums, asked_.data());
}

/// Starts from the bands joined by straight lines, and takes multiplicative steps from there, as
/// Richardson and Lucy's deconvolution does.
template <class T>
void BandFit<T>::spread(const T* bands, T* magnitudes) noexcept {
  const Index bins = filterbank_.bins;
  const T unit = read_targets(bands), power = power_;
  T* powers = powers_.data();
  const T *asked = asked_.data(), *gains = bin_gains_.data();
  const V least = to_power(V(T(least_magnitude)), power);
  over_row<T>(filterbank_.bands,
              [&](Index b) PF_LAMBDA { store(&targets_[b], to_power(load(&targets_[b]), power)); });
  std::fill_n(powers, powers_.size(), T{1});
  for (Index i = 0; unit > 0 && i <= Index(spreading_steps * power); ++i) {
    ask_of_bins([=](V mean, V target) PF_LAMBDA { return target / max(mean, least); });
    over_row<T>(bins, [=](Index k) PF_LAMBDA {
      store(powers + k, load(powers + k) * (load(asked + k) * load(gains + k)));
    });
  }
  for_each_vector<T>(bins, [=](Index k, Index n) PF_LAMBDA {
    store(magnitudes + k, root_of(load(powers + k), power) * unit, n);
  });
}

/// The nearest spectrum that has the bands lies along the gradient of `|z| ** power`. So a smooth
/// curve is added to the magnitudes if the power is 1, and multiplies them if it is 2. Other powers
/// are treated as 2 is.
template <class T>
void BandFit<T>::step(const T* bands, Spectrum<T> z, T share) noexcept {
  const Index bins = filterbank_.bins;
  const T unit = read_targets(bands), power = power_;
  if (unit == 0) {
    return over_row<T>(bins, [=](Index k) PF_LAMBDA { store(z + k, Complex<V>{T{0}, T{0}}); });
  }
  measure(z, unit);
  const T *asked = asked_.data(), *gains = bin_gains_.data();
  const auto amplify = [=](const auto& relative) PF_LAMBDA {
    over_row<T>(bins, [=](Index k) PF_LAMBDA {
      const V change = relative(k, load(asked + k) * load(gains + k));
      store(z + k, load(z + k) * max(T{1} + change, V(T{0})));
    });
  };
  if (power == 1) {
    ask_of_bins([=](V mean, V target) PF_LAMBDA { return share * (target - mean); });
    return amplify([reciprocals = reciprocals_.data()](Index k, V change)
                       PF_LAMBDA { return change * load(reciprocals + k); });
  }
  ask_of_bins([=](V mean, V target) PF_LAMBDA {
    return share * (target / max(root_of(mean, power), V(T(least_magnitude))) - T{1});
  });
  amplify([](Index, V change) PF_LAMBDA { return change; });
}

template <class T>
Mismatch BandFit<T>::mismatch(const T* bands, Spectrum<T> z) noexcept {
  const T unit = greatest_part(z, filterbank_.bins);
  measure(z, std::max(unit, std::numeric_limits<T>::min()));
  filterbank_.apply(powers_.data(), sums_.data());
  Mismatch sum;
  for (Index b = 0; b < filterbank_.bands; ++b) {
    if (band_gains_[b] == 0) continue;
    const double target = std::pow(double{bands[b]}, 1.0 / power_);
    const double error = std::pow(double{sums_[b]}, 1.0 / power_) * unit - target;
    sum = sum + Mismatch{error * error, target * target};
  }
  return sum;
}

template class BandFit<float>;
template class BandFit<double>;

}  // namespace phasefast
