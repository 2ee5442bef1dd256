#include "separation/offline.hpp"

#include "runtime/row_parts.hpp"
#include "separation/mixing.hpp"
#include "transform/stft.hpp"

namespace phasefast {
namespace {

template <class T>
void mix_waveforms(Job& job, const Separation<T>& problem) {
  const Signals<const T> mixture = *problem.waveform;
  const Index sources = problem.sources();
  const RowParts parts{mixture.rows, mixture.length, 1 << 16};
  const int threads = job.threads_for(double(mixture.rows) * mixture.length * sources);
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    std::vector<T*> samples(sources);
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      for (Index j = 0; j < sources; ++j) samples[j] = &problem.source_waveforms[j][row][first];
      mix_samples(&mixture[row][first], end - first, sources, [&](Index j) { return samples[j]; });
    }
  });
}

/// Feeds a processor ahead of the frame that it is asked for.
template <class T>
class Feeder {
 public:
  explicit Feeder(const Separation<T>& problem)
      : frames_(problem.frames), reader_(problem, batch_size(problem.framing)) {}

  void start(std::unique_ptr<FrameProcessor<T>> processor) noexcept {
    processor_ = std::move(processor);
    pushed_ = 0;
  }

  void separate(Index row, Index t, SpectrumSpan<T> sources) {
    for (; pushed_ < std::min(t + processor_->delay() + 1, frames_); ++pushed_) {
      processor_->push(reader_(row, pushed_));
    }
    processor_->pop(sources);
  }

 private:
  Index frames_, pushed_ = 0;
  MixtureReader<T> reader_;
  std::unique_ptr<FrameProcessor<T>> processor_;
};

}  // namespace

template <class T>
void read_frame(const Separation<T>& problem, Index row, Index t, Spectrum<T> analysed,
                MixtureFrame<T>& frame, const T* gains) noexcept {
  if (problem.stft) {
    copy(problem.stft->frame_in_turn(row, t), frame.bins(), frame.mixture());
  } else {
    copy(analysed, frame.bins(), frame.mixture());
  }
  const auto read = [&](const auto& sources) {
    for (Index j = 0; j < std::ssize(sources); ++j) {
      frame.set_source(j, sources[j].frame_in_turn(row, t), gains ? gains[j] : T{1});
    }
  };
  read(problem.magnitudes);
  read(problem.estimates);
  frame.complete();
}

template <class T>
Signals<const T> mixture_waveforms(Job& job, const Separation<T>& problem, Buffer<T>& storage) {
  if (problem.waveform) return *problem.waveform;
  // The signal's length is unknown, so take the longest that has these frames.
  const Framing<T>& framing = problem.framing;
  const Index length = framing.shortest_length(problem.frames + 1) - 1;
  storage = Buffer<T>::uninitialized(problem.rows * length);
  const Signals<T> signals{storage.data(), problem.rows, length, length};
  istft(job, framing, *problem.stft, signals, false);
  return signals;
}

template <class T>
void write_sources(Job& job, const Separation<T>& problem, Sweep<T> sweep,
                   const std::function<FrameRule<T>()>& make_rule, bool sum_to_mixture) {
  if (problem.waveform) {
    sweep.outputs = problem.source_waveforms;
    sweep.weak_coverage = weak_for_sources;
    sweep.run(job, make_rule);
    if (sum_to_mixture) mix_waveforms(job, problem);
    return;
  }
  sweep.run(job, [&]() -> FrameRule<T> {
    return [&, rule = make_rule()](Index row, Index t, SpectrumSpan<T> sources) {
      rule(row, t, sources);
      for (Index j = 0; j < problem.sources(); ++j) {
        copy(sources[j], problem.framing.bins, problem.source_stfts[j].frame(row, t));
      }
    };
  });
}

template <class T>
void separate_frame_by_frame(
    Job& job, const Separation<T>& problem,
    const std::function<std::unique_ptr<FrameProcessor<T>>(Index row)>& make_processor,
    bool sum_to_mixture) {
  const Sweep<T> sweep{.framing = problem.framing,
                       .rows = problem.rows,
                       .frames = problem.frames,
                       .spectra = problem.sources(),
                       .in_order = true};
  const auto make_rule = [&]() -> FrameRule<T> {
    return [&, feeder = std::make_shared<Feeder<T>>(problem)](Index row, Index t,
                                                              SpectrumSpan<T> sources) {
      if (t == 0) feeder->start(make_processor(row));
      feeder->separate(row, t, sources);
    };
  };
  write_sources<T>(job, problem, sweep, make_rule, sum_to_mixture);
}

#define PF_INSTANTIATE(T)                                                                          \
  template void read_frame(const Separation<T>&, Index, Index, Spectrum<T>, MixtureFrame<T>&,      \
                           const T*) noexcept;                                                     \
  template void write_sources(Job&, const Separation<T>&, Sweep<T>,                                \
                              const std::function<FrameRule<T>()>&, bool);                         \
  template Signals<const T> mixture_waveforms(Job&, const Separation<T>&, Buffer<T>&);             \
  template void separate_frame_by_frame(                                                           \
      Job&, const Separation<T>&, const std::function<std::unique_ptr<FrameProcessor<T>>(Index)>&, \
      bool);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
