#include "separation/misi.hpp"

#include "phase/iterates.hpp"
#include "separation/beta_misi_rule.hpp"
#include "separation/misi_rule.hpp"
#include "separation/whole_signals.hpp"

namespace phasefast {
namespace {

enum class Stage { start, step, last_step };

/// One thread's part in a sweep of MISI, whose last input is the mixture.
template <class T, class Rule>
class MisiWorker {
 public:
  template <class Settings>
  MisiWorker(const Separation<T>& problem, std::span<const Verdict<T>> verdicts,
             const Settings& settings)
      : problem_(problem),
        verdicts_(verdicts),
        frame_(make_frame(problem)),
        rule_(problem.sources(), problem.framing.bins, settings) {}

  void apply(Stage stage, Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    if (stage == Stage::start) {
      read(row, t, spectra[0]);
      return rule_.start(frame_, spectra);
    }
    read_sources(row, t, spectra);
    stage == Stage::step ? rule_.step(frame_, verdict(row), spectra)
                         : rule_.last_step(frame_, verdict(row), spectra);
  }

  Mismatch measure(Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    read_sources(row, t, spectra);
    return mismatch(frame_, spectra, problem_.framing.n_fft);
  }

 private:
  const Verdict<T>& verdict(Index row) const noexcept {
    return verdicts_[verdicts_.size() > 1 ? row : 0];
  }

  void read(Index row, Index t, Spectrum<T> mixture) noexcept {
    read_frame(problem_, row, t, mixture, frame_, verdict(row).gains.data());
  }

  void read_sources(Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    const Spectrum<T> whole = spectra[problem_.sources() - 1];
    read(row, t, whole);
    infer_last_source(frame_, whole, spectra);
  }

  const Separation<T>& problem_;
  std::span<const Verdict<T>> verdicts_;
  MixtureFrame<T> frame_;
  Rule rule_;
};

/// The iterations of a `Rule`, which is made from the sources' count, the bins and `settings`.
/// There is one of the `verdicts` for each row, or one for all.
template <class Rule, class T, class Settings>
void iterate_sources(Job& job, const Separation<T>& problem,
                     const std::vector<Verdict<T>>& verdicts, Index n_iter,
                     const Settings& settings, T momentum, const Progress& progress) {
  using Worker = MisiWorker<T, Rule>;
  const Framing<T>& framing = problem.framing;
  Buffer<T> inverted;
  const Signals<const T> mixture = mixture_waveforms(job, problem, inverted);

  Sweep<T> sweep{.framing = framing,
                 .rows = problem.rows,
                 .frames = problem.frames,
                 .spectra = problem.sources(),
                 .inputs = {mixture}};
  const auto read = [&](std::vector<Signals<const T>> sources) {
    sweep.inputs = std::move(sources);
    sweep.inputs.push_back(mixture);
  };
  Stage stage = Stage::start;
  const auto make_worker = [&] { return std::make_shared<Worker>(problem, verdicts, settings); };
  const auto make_rule = [&]() -> FrameRule<T> {
    return std::bind_front(&Worker::apply, make_worker(), stage);
  };

  Iterates<T> estimates(problem.sources() - 1, problem.rows, mixture.length, momentum);
  for (Index i = 0; i < n_iter; ++i) {
    estimates.update(job, sweep, make_rule);
    if (progress) {
      read(estimates.latest());
      progress(i, spectral_convergence(job, sweep, [&] {
                 return std::bind_front(&Worker::measure, make_worker());
               }));
    }
    read(estimates.ahead());
    stage = i + 1 < n_iter ? Stage::step : Stage::last_step;
  }
  write_sources<T>(job, problem, sweep, make_rule);
}

/// The verdict on each row, from a sample of its frames.
template <class T>
std::vector<Verdict<T>> appraise(Job& job, const Separation<T>& problem) {
  // One run of frames in four is enough for a verdict, and more than 128 runs add nothing to it.
  constexpr Index run = 4, usual_step = 4, fewest_runs = 2, most_runs = 128;
  const Index runs = ceil_div(problem.frames, run);
  const Index step = std::max(
      {std::min<Index>(runs / fewest_runs, usual_step), ceil_div(runs, most_runs), Index{1}});

  std::vector<Verdict<T>> verdicts(problem.rows, Verdict<T>(problem.sources()));
  const double frames = double(problem.rows) * double(problem.frames) / double(step);
  const int threads = job.threads_for(frames * problem.framing.n_fft * problem.sources());
  job.run(threads, problem.rows, [&](Tasks& tasks) {
    MixtureReader<T> read(problem, run);
    Appraisal<T> appraisal(problem.sources(), problem.framing.bins, false);
    while (const auto row = tasks.next()) {
      appraisal.reset();
      for (Index first = 0; first < problem.frames; first += step * run) {
        if (first / run / step % 16 == 15) job.checkpoint();
        for (Index t = first; t < std::min(first + run, problem.frames); ++t) {
          appraisal.add(read(*row, t));
        }
      }
      verdicts[*row] = appraisal.verdict();
    }
  });
  return verdicts;
}

template <class T>
std::vector<Verdict<T>> no_verdict(const Separation<T>& problem) {
  return {Verdict<T>(problem.sources())};
}

}  // namespace

template <class T>
void misi(Job& job, const Separation<T>& problem, Index n_iter, bool classic,
          const Progress& progress) {
  using Rule = MisiRule<T>;
  const auto verdicts = classic ? no_verdict(problem) : appraise(job, problem);
  iterate_sources<Rule>(job, problem, verdicts, n_iter, classic, Rule::momentum(classic), progress);
}

template <class T>
void beta_misi(Job& job, const Separation<T>& problem, Index n_iter, const Descent& descent,
               const Progress& progress) {
  iterate_sources<BetaMisiRule<T>>(job, problem, no_verdict(problem), n_iter, descent,
                                   T(descent.momentum), progress);
}

#define PF_INSTANTIATE(T)                                                       \
  template void misi(Job&, const Separation<T>&, Index, bool, const Progress&); \
  template void beta_misi(Job&, const Separation<T>&, Index, const Descent&, const Progress&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
