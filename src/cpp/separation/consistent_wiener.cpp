// The consistent Wiener filter (Le Roux and Vincent, 2013), and its anisotropic form (Magron, Le
// Roux and Virtanen, 2017).
//
// The STFTs S minimise the sources' negative log density plus delta |S - stft(istft(S))|^2, and sum
// to the mixture. The second term is the least of delta |S - stft(s)|^2 over waveforms s, and for a
// given s the best S is a Gaussian conditioning in each bin: call it F(s). What remains is the
// linear equation s = istft(F(s)). Conjugate gradients on that are those on S with each bin's own
// block as the preconditioner, but they store waveforms and not spectrograms.
#include "separation/conjugate_gradients.hpp"
#include "separation/misi_rule.hpp"
#include "separation/whole_signals.hpp"
#include "separation/wiener_frames.hpp"

namespace phasefast {
namespace {

/// What stays the same from one sweep to the next.
template <class T>
class ConsistentModel {
  using V = Vec<T>;

 public:
  ConsistentModel(const Separation<T>& problem, ConsistentSettings settings)
      : problem(problem),
        settings(settings),
        loudness(problem.rows),
        levels(problem.rows),
        locations_(
            settings.model.is_isotropic() ? 0 : problem.rows * problem.frames * problem.sources(),
            problem.framing.bins) {}

  const Separation<T>& problem;
  const ConsistentSettings settings;
  /// For each row: the root of the mixture's mean power; and that or the greatest magnitude.
  std::vector<T> loudness, levels;

  SpectrumSpan<T> locations(Index row, Index t) noexcept {
    return locations_.from((row * problem.frames + t) * problem.sources());
  }

  /// The first input of `sweep` is the mixture.
  void measure(Job& job, const Sweep<T>& sweep) {
    const Index frames = problem.frames;
    std::vector<T> norms(problem.rows * frames), peaks(norms.size());
    sweep.run(job, [&]() -> FrameRule<T> {
      const auto frame = std::make_shared<MixtureFrame<T>>(make_frame(problem));
      return [&, frame](Index row, Index t, SpectrumSpan<T> spectra) {
        read_frame(problem, row, t, spectra[0], *frame);
        norms[row * frames + t] = root_mean_square(frame->mixture(), frame->bins());
        peaks[row * frames + t] = frame->peak();
      };
    });
    for (Index row = 0; row < problem.rows; ++row) {
      const auto of_row = std::span(norms).subspan(row * frames, frames);
      const double greatest = std::max(std::ranges::max(of_row), std::numeric_limits<T>::min());
      double sum = 0;
      for (const T value : of_row) sum += (value / greatest) * (value / greatest);
      loudness[row] = T(greatest * std::sqrt(sum / double(frames)));
      levels[row] =
          std::max(loudness[row], std::ranges::max(std::span(peaks).subspan(row * frames, frames)));
    }
  }

  /// The filter without consistency, which also leaves the `locations`. It needs frames in order.
  FrameRule<T> anisotropic_rule(const Onsets<T>& onsets) {
    const auto frame = std::make_shared<MixtureFrame<T>>(make_frame(problem));
    const auto filter =
        std::make_shared<AnisotropicFilter<T>>(problem.framing, problem.sources(), settings.model);
    return [this, &onsets, frame, filter](Index row, Index t, SpectrumSpan<T> spectra) {
      if (t == 0) filter->reset();
      read_frame(problem, row, t, spectra[0], *frame);
      filter->apply(*frame, {onsets, row}, t, spectra);
      for (Index j = 0; j < problem.sources(); ++j) {
        copy(filter->locations(j), frame->bins(), locations(row, t)[j]);
      }
    };
  }

 private:
  static T root_mean_square(Spectrum<T> spectrum, Index bins) noexcept {
    const V scale = normalizer(V(greatest_part(spectrum, bins)));
    V sum(T{0});
    for (Index k = 0; k < bins; k += lanes<V>) sum += norm(load(spectrum + k) * scale);
    return std::sqrt(xsimd::reduce_add(sum) / T(bins)) / scale.get(0);
  }

  Spectra<T> locations_;
};

/// One thread's part in a sweep. Its inputs are each source but the last, and then the mixture.
template <class T, template <class> class Covariance>
class ConsistentWorker {
  using V = Vec<T>;

 public:
  explicit ConsistentWorker(ConsistentModel<T>& model)
      : model_(model),
        frame_(make_frame(model.problem)),
        fitted_(frame_.sources(), frame_.bins()),
        silence_(1, frame_.bins()),
        covariances_(frame_.sources()) {}

  /// F(s)
  void result(Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    read(row, t, spectra, spectra[frame_.sources() - 1]);
    fit<true>(row, t, spectra, [](Complex<V>, Complex<V> fitted) PF_LAMBDA { return fitted; });
    // A narrow covariance magnifies rounding, so the sum is made good once more.
    mix(frame_, Shares::power, spectra,
        [&](Index j, Index k) PF_LAMBDA { return load(fitted_[j] + k); });
  }

  /// F(s) - stft(s)
  void residual(Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    read(row, t, spectra, spectra[frame_.sources() - 1]);
    fit<true>(row, t, spectra,
              [](Complex<V> z, Complex<V> fitted) PF_LAMBDA { return fitted - z; });
  }

  /// stft(p) - (F(p) - F(0)), for a step p that sums to zero.
  void product(Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    read(row, t, spectra, silence_[0]);
    fit<false>(row, t, spectra,
               [](Complex<V> z, Complex<V> fitted) PF_LAMBDA { return z - fitted; });
  }

  Mismatch measure(Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    read(row, t, spectra, spectra[frame_.sources() - 1]);
    return mismatch(frame_, spectra, model_.problem.framing.n_fft);
  }

 private:
  /// A bin this many times louder than the mean is held by consistency alone.
  static constexpr double loudest = 1e6;

  void read(Index row, Index t, SpectrumSpan<T> spectra, Spectrum<T> whole) noexcept {
    read_frame(model_.problem, row, t, spectra[frame_.sources() - 1], frame_);
    infer_last_source(frame_, whole, spectra);
  }

  /// Leaves F in `fitted_`, or its linear part unless `Affine`, and `write(z, F)` in each spectrum
  /// but the last.
  template <bool Affine, class Write>
  PF_INLINE void fit(Index row, Index t, SpectrumSpan<T> spectra, const Write& write) noexcept {
    constexpr bool isotropic = std::is_same_v<Covariance<V>, Isotropic<V>>;
    const Index count = frame_.sources(), bins = frame_.bins(), stride = frame_.stride();
    const T *magnitudes = frame_.magnitudes(0), *total = frame_.total();
    const Spectrum<T> whole = Affine ? frame_.mixture() : silence_[0];
    const SpectrumSpan<T> fitted = fitted_.from(0);
    const SpectrumSpan<T> locations = isotropic ? SpectrumSpan<T>{} : model_.locations(row, t);
    const PhasePrior<V> prior(model_.settings.model);
    const V loudness(model_.loudness[row]), root_delta(T(std::sqrt(model_.settings.delta)));
    const V least(std::numeric_limits<T>::min());
    const bool has_means = Affine && frame_.has_estimates();
    const auto towards = [](Complex<V> mean, const Covariance<V>& pull, Complex<V> z)
                             PF_LAMBDA { return mean + pull(z - mean); };
    Covariance<V>* covariances = covariances_.data();
    for (Index k = 0; k < bins; k += lanes<V>) {
      const BinScale<V> bin(load(total + k));
      const V root = min(root_delta / max(loudness * bin.scale, least), V(T(loudest)));
      const V precision = select(bin.silent > V(0), V(0), root * root);  // in the bin's own scale
      const V restoring = T{1} + precision;  // else dividing a loud bin by them could overflow
      for (Index j = 0; j < count; ++j) {
        const V magnitude = load(magnitudes + j * stride + k);
        const Complex<V> z = load(spectra[j] + k);
        if constexpr (isotropic) {
          const Isotropic<V> covariance = Isotropic<V>{bin.power(magnitude)}.tightened(precision);
          const Isotropic<V> pull = covariance * precision;
          store(fitted[j] + k,
                has_means ? towards(load(frame_.estimate(j) + k), pull, z) : pull(z));
          covariances[j] = covariance * restoring;
        } else {
          const Complex<V> location = load(locations[j] + k);
          const Anisotropic<V> covariance =
              prior.covariance(bin.power(magnitude), location).tightened(precision);
          const Anisotropic<V> pull{covariance.variance * precision,
                                    covariance.relation * precision};
          const Complex<V> mean =
              has_means ? load(frame_.estimate(j) + k) : prior.mean(magnitude, location);
          store(fitted[j] + k, Affine ? towards(mean, pull, z) : pull(z));
          covariances[j] = covariance * restoring;
        }
      }
      condition(fitted, covariances, count, k, load(whole + k));
      for (Index j = 0; j + 1 < count; ++j) {
        store(spectra[j] + k, write(load(spectra[j] + k), load(fitted[j] + k)));
      }
    }
  }

  ConsistentModel<T>& model_;
  MixtureFrame<T> frame_;
  Spectra<T> fitted_, silence_;
  Buffer<Covariance<V>> covariances_;
};

template <template <class> class Covariance, class T>
void solve_consistent(Job& job, ConsistentModel<T>& model, const Onsets<T>& onsets,
                      const Progress& progress) {
  using Solver = ConjugateGradients<T>;
  using Worker = ConsistentWorker<T, Covariance>;
  const Separation<T>& problem = model.problem;
  Buffer<T> inverted;
  const Signals<const T> mixture = mixture_waveforms(job, problem, inverted);
  Sweep<T> sweep{.framing = problem.framing,
                 .rows = problem.rows,
                 .frames = problem.frames,
                 .spectra = problem.sources(),
                 .inputs = {mixture}};
  model.measure(job, sweep);
  Solver solver(problem.framing, problem.frames, problem.sources(), mixture.length, model.levels);

  Sweep<T> first = sweep;
  first.outputs = solver.template waveforms<T>(Solver::solution);
  first.in_order = !model.settings.model.is_isotropic();
  first.run(job,
            [&] { return first.in_order ? model.anisotropic_rule(onsets) : wiener_rule(problem); });

  const auto reading = [&](typename Solver::Vector input) {
    sweep.inputs = solver.template waveforms<const T>(input);
    // A step's sweep needs the mixture only for the magnitude of the residual source.
    if (input == Solver::solution || problem.residual()) sweep.inputs.push_back(mixture);
    return sweep;
  };
  const auto rule = [&](auto member) {
    return [&model, member] { return std::bind_front(member, std::make_shared<Worker>(model)); };
  };
  const auto apply = [&](auto member, typename Solver::Vector from, typename Solver::Vector to) {
    Sweep<T> pass = reading(from);
    pass.outputs = solver.template waveforms<T>(to);
    pass.run(job, rule(member));
  };

  apply(&Worker::residual, Solver::solution, Solver::residual);
  solver.start(job);
  for (Index i = 0; i < model.settings.n_iter && !solver.converged(); ++i) {
    if (progress) {
      progress(i, spectral_convergence(job, reading(Solver::solution), rule(&Worker::measure)));
    }
    apply(&Worker::product, Solver::direction, Solver::product);
    solver.step(job);
  }
  write_sources<T>(job, problem, reading(Solver::solution), rule(&Worker::result));
}

}  // namespace

template <class T>
void consistent_wiener(Job& job, const Separation<T>& problem, ConsistentSettings settings,
                       const Onsets<T>& onsets, const Progress& progress) {
  ConsistentModel<T> model(problem, settings);
  if (settings.model.is_isotropic()) {
    solve_consistent<Isotropic>(job, model, onsets, progress);
  } else {
    solve_consistent<Anisotropic>(job, model, onsets, progress);
  }
}

#define PF_INSTANTIATE(T)                                                         \
  template void consistent_wiener(Job&, const Separation<T>&, ConsistentSettings, \
                                  const Onsets<T>&, const Progress&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
