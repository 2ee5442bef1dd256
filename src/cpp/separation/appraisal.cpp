#include "separation/appraisal.hpp"

#include <numeric>

namespace phasefast {
namespace {

/// The share of its weight that a frame keeps when another follows.
constexpr double memory = 1 - 1.0 / 1024;
/// A gain is fitted between one over this and this, and is drawn towards 1 with the weight `ridge`.
constexpr double max_gain = 8, ridge = 1e-3;
/// Gains are applied from where they divide the misfit by the first, and in full from the second.
/// A misfit under `least_misfit` of the energy is not worth mending.
constexpr double misfit_ratios[] = {2, 4}, least_misfit = 1e-3;
/// Beside a residual a source is never raised, and is lowered from the first excess, in full from
/// the second. Less than that is the fit's own bias, from overlaps and errors.
constexpr double excesses[] = {1.5, 2};
/// Magnitudes stand out where they pass this many times the mixture's. Networks' masks stay under.
constexpr double standing_out = 3;
/// A mask has at most the first share of its magnitudes there, and true ones at least the second.
constexpr double shares_out[] = {1e-4, 1e-3};

constexpr Index triangle(Index rows) noexcept {
  return rows * (rows + 1) / 2;
}

}  // namespace

template <class T>
Appraisal<T>::Appraisal(Index sources, Index bins, bool live)
    : live_(live),
      gram_(triangle(sources + 1)),
      verdict_(sources),
      lengths_(sources + 1, bins),
      spectra_(sources + 1, bins),
      factor_(gram_.size()),
      fitted_(sources),
      allowed_(sources),
      raised_(sources) {}

template <class T>
void Appraisal<T>::reset() noexcept {
  level_ = 0;
  means_ = {};
  gram_.clear();
  std::ranges::fill(verdict_.gains, T{1});
  std::ranges::fill(verdict_.boosts, T{1});
  verdict_.like_a_mask = 1;
}

template <class T>
void Appraisal<T>::add(const MixtureFrame<T>& frame) noexcept {
  const Index given = frame.given();
  const bool has_residual = frame.has_residual();
  const auto [peak, unit] = scale_frame(frame);
  level_ = std::hypot(std::sqrt(memory) * level_, peak);
  if (peak == 0) return;
  const double weight = (peak / level_) * (peak / level_);
  const auto follow = [weight](double& mean, double value) { mean += weight * (value - mean); };

  double energy = 0;
  for (Index j = 0; j < given; ++j) {
    for (Index i = j; i <= given; ++i) follow(gram(i, j), product(frame, i, j) * unit * unit);
    energy += gram(j, j);
  }
  fit_gains(given);
  const auto sum_raised = [&] { return std::accumulate(&raised_[0], &raised_[0] + given, 0.0); };
  const double raised_before = sum_raised();
  for (Index j = 0; j < given; ++j) {
    const double fitted = fitted_[j] = std::clamp(fitted_[j], 1 / max_gain, max_gain);
    const double share = has_residual ? ramp(1 / fitted, excesses[0], excesses[1]) : 1;
    allowed_[j] = T(1 + share * (fitted - 1));
    raised_[j] = T(has_residual ? std::min(fitted, standing_out) : fitted);
  }

  // Gains are fitted too high until a source is heard. What stood out under those counts for less.
  if (const double now = sum_raised(); now < raised_before) {
    means_.standing_out *= (now / raised_before) * (now / raised_before);
  }

  const Means sums = measure(frame);
  follow(means_.misfit, sums.misfit * unit * unit);
  follow(means_.fitted_misfit, sums.fitted_misfit * unit * unit);
  follow(means_.total, sums.total * unit);
  follow(means_.standing_out, sums.standing_out * unit);

  const auto ratio = [](double a, double b) { return b > 0 ? a / b : 0; };
  const double mended = ratio(means_.misfit, means_.fitted_misfit + least_misfit * energy);
  const double trust = ramp(mended, misfit_ratios[0], misfit_ratios[1]);
  for (Index j = 0; j < given; ++j) {
    const double gain = 1 + trust * (allowed_[j] - 1), applied = live_ && has_residual ? 1 : gain;
    verdict_.gains[j] = T(applied);
    // Sources that overlap are fitted too low, so their fit alone does not lower them.
    verdict_.boosts[j] = T((given == 1 ? fitted_[j] : std::max(fitted_[j], gain)) / applied);
  }
  const double share_out = ratio(means_.standing_out, means_.total);
  verdict_.like_a_mask = T(1 - ramp(share_out, shares_out[0], shares_out[1]));
}

/// Fills `lengths_`, and `spectra_` if there are estimates, at a level whose squares are safe.
template <class T>
auto Appraisal<T>::scale_frame(const MixtureFrame<T>& frame) noexcept -> Scaling {
  const Index given = frame.given(), bins = frame.bins();
  const V scale = normalizer(V(std::max(frame.peak(), greatest_part(frame.mixture(), bins))));
  V peak(T{0});
  for (Index k = 0; k < bins; k += lanes<V>) {
    const Complex<V> mixture = load(frame.mixture() + k) * scale;
    const V length = fast_sqrt(norm(mixture));
    store(lengths_[given] + k, length);
    V total(T{0});
    for (Index j = 0; j < given; ++j) {
      const V magnitude = load(frame.magnitudes(j) + k) * scale;
      store(lengths_[j] + k, magnitude);
      total += magnitude;
    }
    peak = max(peak, max(length, total));
    if (!frame.has_estimates()) continue;
    store(spectra_[given] + k, mixture);
    for (Index j = 0; j < given; ++j) store(spectra_[j] + k, load(frame.estimate(j) + k) * scale);
  }
  const double scaled = xsimd::reduce_max(peak);
  return {scaled / scale.get(0), scaled > 0 ? 1 / scaled : 0};
}

template <class T>
double Appraisal<T>::product(const MixtureFrame<T>& frame, Index i, Index j) noexcept {
  V sum(T{0});
  for (Index k = 0, bins = frame.bins(); k < bins; k += lanes<V>) {
    sum += frame.has_estimates() ? times_conj(load(spectra_[i] + k), load(spectra_[j] + k)).re
                                 : load(lengths_[i] + k) * load(lengths_[j] + k);
  }
  return xsimd::reduce_add(sum);
}

/// Solves the normal equations by Cholesky's method. Taking the right-hand side as one more row of
/// the matrix does the forward substitution.
template <class T>
void Appraisal<T>::fit_gains(Index given) noexcept {
  const auto row = [this](Index i) { return &factor_[triangle(i)]; };
  constexpr double least_pull = 1e-20;  // so that a silent source has a pivot
  for (Index i = 0; i <= given; ++i) {
    for (Index j = 0; j <= std::min(i, given - 1); ++j) {
      const double pull = i == j || i == given ? ridge * gram(j, j) + least_pull : 0;
      const double left = gram(i, j) + pull - std::inner_product(row(i), row(i) + j, row(j), 0.0);
      row(i)[j] = i == j ? std::sqrt(std::max(left, pull / 2)) : left / row(j)[j];
    }
  }
  for (Index j = given - 1; j >= 0; --j) {
    double left = row(given)[j];
    for (Index i = j + 1; i < given; ++i) left -= row(i)[j] * fitted_[i];
    fitted_[j] = left / row(j)[j];
  }
}

/// A misfit is the squared distance from the mixture to all that the sources could sum to.
template <class T>
auto Appraisal<T>::measure(const MixtureFrame<T>& frame) noexcept -> Means {
  const Index given = frame.given();
  const V zero(T{0});
  const auto misfit = [&](Index k, const auto& gain) PF_LAMBDA {
    if (frame.has_estimates()) {
      Complex<V> error = load(spectra_[given] + k);
      for (Index j = 0; j < given; ++j) error = error - load(spectra_[j] + k) * gain(j);
      return norm(error);
    }
    V total = zero, greatest = zero;
    for (Index j = 0; j < given; ++j) {
      const V magnitude = load(lengths_[j] + k) * gain(j);
      total += magnitude;
      greatest = max(greatest, magnitude);
    }
    const V length = load(lengths_[given] + k), too_loud = greatest + greatest - total - length;
    const V error = max(too_loud, frame.has_residual() ? zero : max(length - total, zero));
    return error * error;
  };
  V before = zero, after = zero, all = zero, out = zero;
  for (Index k = 0, bins = frame.bins(); k < bins; k += lanes<V>) {
    before += misfit(k, [](Index) { return V(T{1}); });
    after += misfit(k, [this](Index j) { return V(allowed_[j]); });
    V total = zero;
    for (Index j = 0; j < given; ++j) total += load(lengths_[j] + k) * raised_[j];
    all += total;
    out += max(total - T(standing_out) * load(lengths_[given] + k), zero);
  }
  return {xsimd::reduce_add(before), xsimd::reduce_add(after), xsimd::reduce_add(all),
          xsimd::reduce_add(out)};
}

template class Appraisal<float>;
template class Appraisal<double>;

}  // namespace phasefast
