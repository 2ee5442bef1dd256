#include "separation/misi.hpp"

#include "phase/iterates.hpp"
#include "separation/beta_misi_rule.hpp"
#include "separation/misi_rule.hpp"
#include "separation/offline.hpp"
#include "separation/online_misi.hpp"
#include "separation/traces.hpp"

namespace phasefast {
namespace {

enum class Stage { start, step, last_step };

/// One thread's part in a sweep of MISI, whose last input is the mixture.
template <class T, class Rule>
class MisiWorker {
 public:
  template <class Settings>
  MisiWorker(const Separation<T>& problem, const Settings& settings)
      : problem_(problem),
        frame_(make_frame(problem)),
        rule_(problem.sources(), problem.framing.bins, settings) {}

  void apply(Stage stage, Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    if (stage == Stage::start) {
      read_frame(problem_, row, t, spectra[0], frame_);
      return rule_.start(frame_, spectra);
    }
    read_sources(row, t, spectra);
    stage == Stage::step ? rule_.step(frame_, spectra) : rule_.last_step(frame_, spectra);
  }

  Mismatch measure(Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    read_sources(row, t, spectra);
    return mismatch(frame_, spectra, problem_.framing.n_fft);
  }

 private:
  void read_sources(Index row, Index t, SpectrumSpan<T> spectra) noexcept {
    const Spectrum<T> whole = spectra[problem_.sources() - 1];
    read_frame(problem_, row, t, whole, frame_);
    infer_last_source(frame_, whole, spectra);
  }

  const Separation<T>& problem_;
  MixtureFrame<T> frame_;
  Rule rule_;
};

/// The iterations of a `Rule`, which is made from the sources' count, the bins and `settings`.
template <class Rule, class T, class Settings>
void iterate_sources(Job& job, const Separation<T>& problem, Index n_iter, const Settings& settings,
                     T momentum, const Progress& progress) {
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
  const auto make_worker = [&] { return std::make_shared<Worker>(problem, settings); };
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

}  // namespace

template <class T>
void misi(Job& job, const Separation<T>& problem, Index n_iter, bool classic,
          const Progress& progress) {
  iterate_sources<MisiRule<T>>(job, problem, n_iter, classic, MisiRule<T>::momentum(classic),
                               progress);
}

template <class T>
void beta_misi(Job& job, const Separation<T>& problem, Index n_iter, const Descent& descent,
               const Progress& progress) {
  iterate_sources<BetaMisiRule<T>>(job, problem, n_iter, descent, T(descent.momentum), progress);
}

template <class T>
void online_misi(Job& job, const Separation<T>& problem, OnlineMisiSettings settings,
                 const Progress& progress) {
  Traces traces(progress, problem.rows, settings.n_iter);
  separate_frame_by_frame<T>(job, problem, [&](Index row) {
    auto processor = std::make_unique<OnlineMisi<T>>(problem.framing, problem.sources(), settings);
    processor->attach(job, traces[row]);
    return processor;
  });
  traces.report();
}

#define PF_INSTANTIATE(T)                                                                      \
  template void misi(Job&, const Separation<T>&, Index, bool, const Progress&);                \
  template void beta_misi(Job&, const Separation<T>&, Index, const Descent&, const Progress&); \
  template void online_misi(Job&, const Separation<T>&, OnlineMisiSettings, const Progress&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
