#include "separation/wiener.hpp"

#include "runtime/row_parts.hpp"
#include "separation/mixing.hpp"
#include "separation/whole_signals.hpp"
#include "separation/wiener_frames.hpp"

namespace phasefast {
namespace {

/// Real magnitudes with no residual are read where they are, with no `MixtureFrame` between.
template <class T>
class Masks {
  using V = Vec<T>;

 public:
  explicit Masks(const Separation<T>& problem)
      : problem_(problem), magnitudes_(problem.sources()) {}

  /// Shares `size` bins of `mixture` among the `sources`, by the magnitudes from frame `t` on. The
  /// first source may be the mixture.
  template <class Mixture, class Sources>
  void apply(Index row, Index t, Index size, Mixture mixture, Sources sources) noexcept {
    for (Index j = 0; j < problem_.sources(); ++j) {
      magnitudes_[j] = problem_.magnitudes[j].frame_in_turn(row, t);
    }
    const auto run = [=, from = magnitudes_.data()](auto count) PF_LAMBDA {
      for_each_vector<T>(size, [=](Index k, Index n) PF_LAMBDA {
        const auto magnitude = [&](Index j) PF_LAMBDA { return load(from[j] + k, n); };
        V total(T{0});
        for_each_source(count, [&](Index j) PF_LAMBDA { total += magnitude(j); });
        const Complex<V> x = load(mixture + k, n);
        for_each_power_share(count, total, magnitude, [&](Index j, V share) PF_LAMBDA {
          store(sources[j] + k, x * share, n);
        });
      });
    };
    problem_.sources() == 2 ? run(constant<2>) : run(problem_.sources());
  }

 private:
  const Separation<T>& problem_;
  std::vector<const T*> magnitudes_;
};

/// With no transforms to run, copying frames into a sweep and out again would be most of the work.
template <class T>
void mask_stft(Job& job, const Separation<T>& problem) {
  const Index count = problem.sources(), bins = problem.framing.bins;
  const auto is_dense = [&](const auto& spectrograms) { return spectrograms.frame_stride == bins; };
  const bool dense = is_dense(*problem.stft) && std::ranges::all_of(problem.magnitudes, is_dense) &&
                     std::ranges::all_of(problem.output_stfts, is_dense);
  constexpr Index bins_per_task = 1 << 19;  // huge pages of output, which threads then seldom share
  const int threads = job.threads_for(double(problem.rows) * problem.frames * bins * count);
  const auto parts =
      RowParts{problem.rows, problem.frames, ceil_div(bins_per_task, bins)}.shared_by(threads);
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    Masks<T> masks(problem);
    std::vector<std::complex<T>*> sources(count);
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      const Index step = dense ? end - first : 1;  // frames that are one run in memory
      for (Index t = first; t < end; t += step) {
        for (Index j = 0; j < count; ++j) sources[j] = problem.output_stfts[j].frame(row, t);
        masks.apply(row, t, step * bins, problem.stft->frame(row, t), sources.data());
      }
    }
  });
}

}  // namespace

template <class T>
void wiener(Job& job, const Separation<T>& problem) {
  const bool is_mask = problem.estimates.empty() && !problem.residual();
  if (is_mask && problem.stft) return mask_stft(job, problem);
  Sweep<T> sweep{.framing = problem.framing,
                 .rows = problem.rows,
                 .frames = problem.frames,
                 .spectra = problem.sources()};
  if (problem.waveform) sweep.inputs = {*problem.waveform};
  write_sources<T>(job, problem, sweep, [&]() -> FrameRule<T> {
    if (!is_mask) return wiener_rule(problem);
    return [&, masks = Masks<T>(problem)](Index row, Index t, SpectrumSpan<T> spectra) mutable {
      masks.apply(row, t, problem.framing.bins, spectra[0], spectra);
    };
  });
}

template void wiener(Job&, const Separation<float>&);
template void wiener(Job&, const Separation<double>&);

}  // namespace phasefast
