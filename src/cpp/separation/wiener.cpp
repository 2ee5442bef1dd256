#include "separation/wiener.hpp"

#include "separation/mixing.hpp"
#include "separation/offline.hpp"
#include "separation/wiener_processors.hpp"

namespace phasefast {
namespace {

/// With no transforms to run, copying frames into a sweep and out again would be most of the work.
template <class T>
void mask_stft(Job& job, const Separation<T>& problem) {
  using V = Vec<T>;
  const Index count = problem.sources(), bins = problem.framing.bins, frames = problem.frames;
  const Index per_task = ceil_div(Index{1} << 19, bins), parts = ceil_div(frames, per_task);
  const int threads = job.threads_for(double(problem.rows) * frames * bins * count);
  job.run(threads, problem.rows * parts, [&](Tasks& tasks) {
    std::vector<const T*> magnitudes(count);
    std::vector<std::complex<T>*> sources(count);
    while (const auto task = tasks.next()) {
      const Index row = *task / parts, first = *task % parts * per_task;
      for (Index t = first; t < std::min(first + per_task, frames); ++t) {
        const std::complex<T>* mixture = problem.stft->frame_in_turn(row, t);
        for (Index j = 0; j < count; ++j) {
          magnitudes[j] = problem.magnitudes[j].frame_in_turn(row, t);
          sources[j] = problem.source_stfts[j].frame(row, t);
        }
        for_each_vector<T>(
            bins, [=, from = magnitudes.data(), to = sources.data()](Index k, Index n) PF_LAMBDA {
              const auto magnitude = [&](Index j) PF_LAMBDA { return load(from[j] + k, n); };
              V total = magnitude(0);
              for (Index j = 1; j < count; ++j) total += magnitude(j);
              const Complex<V> x = load(mixture + k, n);
              for_each_power_share(count, total, magnitude, [&](Index j, V share) PF_LAMBDA {
                store(to[j] + k, x * share, n);
              });
            });
      }
    }
  });
}

}  // namespace

template <class T>
void wiener(Job& job, const Separation<T>& problem) {
  if (problem.stft && problem.estimates.empty() && !problem.residual)
    return mask_stft(job, problem);
  Sweep<T> sweep{.framing = problem.framing,
                 .rows = problem.rows,
                 .frames = problem.frames,
                 .spectra = problem.sources()};
  if (problem.waveform) sweep.inputs = {*problem.waveform};
  write_sources<T>(job, problem, sweep, [&] { return wiener_rule(problem); });
}

template <class T>
void anisotropic_wiener(Job& job, const Separation<T>& problem, AnisotropicSettings settings,
                        const Onsets<T>& onsets) {
  separate_frame_by_frame<T>(job, problem, [&](Index row) {
    auto processor =
        std::make_unique<AnisotropicWiener<T>>(problem.framing, problem.sources(), settings);
    processor->attach({onsets, row});
    return processor;
  });
}

#define PF_INSTANTIATE(T)                                                           \
  template void wiener(Job&, const Separation<T>&);                                 \
  template void anisotropic_wiener(Job&, const Separation<T>&, AnisotropicSettings, \
                                   const Onsets<T>&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
