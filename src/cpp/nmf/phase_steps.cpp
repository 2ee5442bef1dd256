#include "nmf/phase_steps.hpp"

#include "phase/sinusoidal_model.hpp"
#include "separation/gaussian.hpp"

namespace phasefast {
namespace {

/// What a rule makes of one source in one bin.
template <class V>
struct SourceUpdate {
  Complex<V> phase;
  V descent, ascent;
};

// A rule takes in each source with `add`, and then the mixture with `observe`. After that it has a
// `cost`, and can `update` each source, given the `pull` of the frames on either side.

/// Lowers |X - sum of V u|^2. Each source is fitted to itself plus its share G of the error, with
/// the weight 1 / G, which bounds that cost from above.
template <class T>
class LeastSquaresRule {
  using V = Vec<T>;

 public:
  /// |u - r u'|^2 is twice 1 - cos.
  static constexpr T link_cost = 2;

  PF_INLINE void add(V magnitude, Complex<V> phase) noexcept {
    total_ += magnitude;
    error_ = error_ - phase * magnitude;
  }
  PF_INLINE void observe(Complex<V> mixture) noexcept { error_ = error_ + mixture; }
  PF_INLINE V cost() const noexcept { return norm(error_); }

  PF_INLINE SourceUpdate<V> update(V magnitude, Complex<V> phase, Complex<V> pull) const noexcept {
    const Complex<V> weighted = phase * total_ + error_;
    phase = with_magnitude(weighted * magnitude + pull, V(1));
    const V along = times_conj(weighted, phase).re;
    return {phase, max(along, V(0)), total_ - min(along, V(0))};
  }

 private:
  V total_{T{0}};
  Complex<V> error_{V(0), V(0)};
};

/// Lowers the mixture's negative log likelihood, by EM. Seen from its phase location, a source of
/// variance v has independent parts: one of mean lambda sqrt(v) and variance (1 - lambda^2 + rho) v
/// / 2 along it, and one of mean 0 and variance (1 - lambda^2 - rho) v / 2 across.
template <class T>
class AnisotropicRule {
  using V = Vec<T>;

 public:
  static constexpr T link_cost = 1;

  explicit AnisotropicRule(AnisotropicSettings settings) noexcept : prior_(settings) {
    const double spread = 1 - settings.mean * settings.mean, rho = settings.relation;
    const double determinant = spread * spread - rho * rho;
    per_power_ = T(spread / determinant);
    per_square_ = T(rho / determinant);
    per_mean_ = T(settings.mean / (spread + rho));
  }

  PF_INLINE void add(V variance, Complex<V> phase) noexcept {
    total_ = total_ + prior_.covariance(variance, phase);
    error_ = error_ - prior_.mean(sqrt(variance), phase);
  }
  PF_INLINE void observe(Complex<V> mixture) noexcept {
    error_ = error_ + mixture;
    precision_ = total_.inverse();
    weighted_ = precision_(error_);
  }
  PF_INLINE V cost() const noexcept {
    return T{0.5} * log(total_.determinant()) + times_conj(weighted_, error_).re;
  }

  PF_INLINE SourceUpdate<V> update(V variance, Complex<V> phase, Complex<V> pull) const noexcept {
    // The E step, for the source over its prior's standard deviation.
    const V deviation = sqrt(variance), inverse = T{1} / variance;
    const Anisotropic<V> prior = prior_.covariance(V(1), phase);
    const Anisotropic<V> left = prior.given_sum(precision_ * variance);
    const Complex<V> mean = prior_.mean(V(1), phase) + prior(weighted_ * deviation);
    const V power = left.variance + norm(mean);
    const Complex<V> square = left.relation + mean * mean;

    // The phase u maximises Re(conj(u)^2 square per_square + conj(u) (2 mean per_mean + pull)).
    // Adding |u|^2 power |per_square| makes that convex, so that its tangent bounds it from below.
    const Complex<V> slope = mean * V(per_mean_) + times_conj(square, phase) * V(per_square_) +
                             phase * (power * std::abs(per_square_));
    phase = with_magnitude(slope + slope + pull, V(1));

    // The cost is log v + p / v + q / sqrt(v). Here are p / v, and -q / (2 sqrt(v)).
    const V p = power * per_power_ - times_conj(square, phase * phase).re * per_square_;
    const V along = times_conj(mean, phase).re * per_mean_;
    return {phase, (max(p, V(0)) - min(along, V(0))) * inverse,
            (T{1} + max(along, V(0))) * inverse};
  }

 private:
  PhasePrior<V> prior_;
  T per_power_, per_square_, per_mean_;
  Anisotropic<V> total_{V(0), {V(0), V(0)}}, precision_ = total_;
  Complex<V> error_{V(0), V(0)}, weighted_ = error_;
};

/// One source's rows at one frame, from some bin on.
template <class T>
struct SourceRows {
  Spectrum<T> phase;
  Spectrum<const T> before, link, after, link_after;
  T *descent, *ascent;

  /// A row of `zeros` stands for the neighbour that the first and the last frame lack.
  SourceRows(const PhaseStep<T>& step, Index j, Index t, Index bin, const T* zeros) noexcept {
    const auto row = [&](const auto& split, Index frame) -> Spectrum<const T> {
      if (frame < 0 || frame >= step.mixture.rows) return {zeros, zeros};
      return {split.re.frame(j, frame) + bin, split.im.frame(j, frame) + bin};
    };
    phase = {step.phases.re.frame(j, t) + bin, step.phases.im.frame(j, t) + bin};
    before = row(step.phases, t - 1);
    link = row(step.links, t);
    after = row(step.phases, t + 1);
    link_after = row(step.links, t + 1);
    descent = step.parts.frame(j, t - step.first) + bin;
    ascent = descent + step.parts.frames / 2 * step.parts.frame_stride;
  }
};

template <bool Measure, class T, class Rule>
double step_frame(const Rule blank, std::span<const SourceRows<T>> sources,
                  const std::complex<T>* mixture, Index bins, T offset) noexcept {
  using V = Vec<T>;
  double sum = 0;
  for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
    const auto read = [&](auto row) PF_LAMBDA {
      return Complex<V>{load(row.re + k, n), load(row.im + k, n)};
    };
    Rule rule = blank;
    for (const auto& rows : sources) rule.add(load(rows.descent + k, n) + offset, read(rows.phase));
    rule.observe(load(mixture + k, n));
    V cost = Measure ? rule.cost() : V(0);
    for (const auto& rows : sources) {
      const Complex<V> phase = read(rows.phase);
      const Complex<V> from_after = times_conj(read(rows.after), read(rows.link_after));
      if constexpr (Measure) {
        cost += Rule::link_cost * (magnitude_of(from_after) - times_conj(from_after, phase).re);
      }
      const Complex<V> pull = read(rows.before) * read(rows.link) + from_after;
      const SourceUpdate<V> next = rule.update(load(rows.descent + k, n) + offset, phase, pull);
      store(rows.phase.re + k, next.phase.re, n);
      store(rows.phase.im + k, next.phase.im, n);
      store(rows.descent + k, next.descent, n);
      store(rows.ascent + k, next.ascent, n);
    }
    if constexpr (Measure) sum += reduce_add(select(lane_numbers<V>() < V(T(n)), cost, V(0)));
  });
  return sum;
}

/// Frames depend on each other and bins do not, so each thread takes a band of bins. A cost is
/// added up by one thread, to keep its order.
template <class T, class Rule>
double step_run(Job& job, const PhaseStep<T>& step, const Rule& rule) {
  const Index bins = step.parts.bins, count = step.parts.rows, frames = step.parts.frames / 2;
  const int threads = step.measure ? 1 : job.threads_for(double(count) * frames * bins);
  const Index width = padded<T>(ceil_div(bins, threads));
  const Buffer<T> zeros(width);
  double cost = 0;
  job.run(threads, ceil_div(bins, width), [&](Tasks& bands) {
    std::vector<SourceRows<T>> sources;
    while (const auto band = bands.next()) {
      const Index bin = *band * width, size = std::min(width, bins - bin);
      for (Index t = step.first; t < step.first + frames; ++t) {
        sources.clear();
        for (Index j = 0; j < count; ++j) sources.emplace_back(step, j, t, bin, zeros.data());
        const std::complex<T>* mixture = step.mixture[t].data() + bin;
        if (step.measure) {
          cost += step_frame<true, T>(rule, sources, mixture, size, step.offset);
        } else {
          step_frame<false, T>(rule, sources, mixture, size, step.offset);
        }
      }
    }
  });
  return cost;
}

}  // namespace

template <class T>
void nmf_links(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
               Signals<const T> weights, SplitSpectrograms<T> links) {
  const Index frames = magnitudes.frames, count = magnitudes.rows * frames;
  job.run(job.threads_for(double(count) * framing.n_fft), count, [&](Tasks& tasks) {
    SinusoidalModel<T> model(framing.n_fft, framing.hop_length);
    while (const auto task = tasks.next()) {
      const Index j = *task / frames, t = *task % frames;
      const Spectrum<T> rotations = model.rotations(magnitudes.frame(j, t));
      for_each_vector<T>(framing.bins, [&](Index k, Index n) PF_LAMBDA {
        const auto link = load(rotations + k) * load(weights[t].data() + k, n);
        store(links.re.frame(j, t) + k, link.re, n);
        store(links.im.frame(j, t) + k, link.im, n);
      });
    }
  });
}

template <class T>
double nmf_complex_step(Job& job, const PhaseStep<T>& step) {
  return step_run(job, step, LeastSquaresRule<T>());
}

template <class T>
double nmf_anisotropic_step(Job& job, const PhaseStep<T>& step, AnisotropicSettings settings) {
  return step_run(job, step, AnisotropicRule<T>(settings));
}

#define PF_INSTANTIATE(T)                                                                   \
  template void nmf_links(Job&, const Framing<T>&, Spectrograms<const T>, Signals<const T>, \
                          SplitSpectrograms<T>);                                            \
  template double nmf_complex_step(Job&, const PhaseStep<T>&);                              \
  template double nmf_anisotropic_step(Job&, const PhaseStep<T>&, AnisotropicSettings);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
