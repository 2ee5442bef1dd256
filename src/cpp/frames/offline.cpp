#include "frames/offline.hpp"

#include "frames/frame_processor.hpp"
#include "frames/outputs.hpp"
#include "frames/sharing.hpp"
#include "frames/traces.hpp"
#include "runtime/row_parts.hpp"
#include "transform/analysis.hpp"

namespace phasefast {
namespace {

template <class T>
void share_out_rest(Job& job, const Problem<T>& problem) {
  constexpr Index samples_per_part = 1 << 16;  // enough to make a task's own cost nothing
  const Signals<const T> input = *problem.waveform;
  const Index count = problem.outputs();
  const RowParts parts{input.rows, input.length, samples_per_part};
  const int threads = job.threads_for(double(input.rows) * input.length * count);
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    std::vector<T*> samples(count);
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      for (Index j = 0; j < count; ++j) samples[j] = &problem.output_waveforms[j][row][first];
      mix_samples(&input[row][first], end - first, count, [&](Index j) { return samples[j]; });
    }
  });
}

/// Feeds a processor ahead of the frame that it is asked for.
template <class T>
class Feeder {
 public:
  /// Each row has `frames` frames to push.
  Feeder(const Method<T>& method, const Problem<T>& problem, Index frames)
      : method_(method),
        problem_(problem),
        frames_(frames),
        batch_(problem.waveform ? batch_size(problem.framing) : 1),
        analysis_(problem.framing, batch_),
        analysed_(method.channels * batch_, problem.framing.bins),
        scratch_(problem.framing.fft().make_scratch()),
        given_(problem.given()) {}

  FrameProcessor<T>& start(Index row) {
    processor_ = nullptr;  // first, so that two are never held
    processor_ = method_.make(row);
    pushed_ = 0;
    return *processor_;
  }

  void pop(Index row, Index t, SpectrumSpan<T> outputs) {
    while (pushed_ < std::min(t + method_.delay + 1, frames_)) push(row, pushed_++);
    processor_->pop(outputs);
  }

 private:
  void push(Index row, Index t) noexcept {
    for (Index c = 0; method_.analyses && t % batch_ == 0 && c < method_.channels; ++c) {
      analyse(row * method_.channels + c, t, analysed_.from(c * batch_));
    }
    const auto point_to = [&](const auto& arrays) {
      for (Index j = 0; j < std::ssize(arrays); ++j) {
        given_[j] = reinterpret_cast<const T*>(arrays[j].frame_in_turn(row, t));
      }
    };
    point_to(problem_.magnitudes);
    point_to(problem_.estimates);
    processor_->push({t, analysed_.from(t % batch_, batch_), given_, !problem_.estimates.empty()});
  }

  void analyse(Index channel, Index first, SpectrumSpan<T> spectra) noexcept {
    const Framing<T>& framing = problem_.framing;
    if (problem_.stft) {
      return copy(problem_.stft->frame_in_turn(channel, first), framing.bins, spectra[0]);
    }
    const auto start = [&](Index i) {
      return framing.frame_start(first + i) + displacement(method_, *processor_, first + i);
    };
    analysis_.at(WholeSignal<T>{(*problem_.waveform)[channel]}, start,
                 std::min(batch_, frames_ - first), spectra, scratch_);
  }

  const Method<T>& method_;
  const Problem<T>& problem_;
  Index frames_, batch_, pushed_ = 0;
  Analysis<T> analysis_;
  Spectra<T> analysed_;
  typename FrameFft<T>::Scratch scratch_;
  std::vector<const T*> given_;
  std::unique_ptr<FrameProcessor<T>> processor_;
};

}  // namespace

template <class T>
void write_outputs(Job& job, const Problem<T>& problem, Sweep<T> sweep,
                   const std::function<FrameRule<T>()>& make_rule, bool sum_to_input) {
  if (problem.output_stfts.empty()) {
    sweep.outputs = problem.output_waveforms;
    sweep.run(job, make_rule);
    if (sum_to_input && problem.waveform) share_out_rest(job, problem);
    return;
  }
  sweep.run(job, [&]() -> FrameRule<T> {
    return [&, rule = make_rule()](Index row, Index t, SpectrumSpan<T> spectra) {
      rule(row, t, spectra);
      for (Index j = 0; j < problem.outputs(); ++j) {
        copy(spectra[j], problem.framing.bins, problem.output_stfts[j].frame(row, t));
      }
    };
  });
}

template <class T>
void process_offline(Job& job, const Method<T>& method, const Problem<T>& problem,
                     const Onsets<T>& onsets, const Progress& progress) {
  // Unless frames are given, there are as many as the output needs.
  const bool is_free = problem.frames == 0;
  const Index frames =
      is_free ? frames_for_length(method, problem.output_waveforms[0].length) : problem.frames;
  const bool runs_on = is_free && method.ends_in_silence;
  if (frames == 0) return;
  const Sweep<T> sweep{.framing = problem.framing,
                       .rows = problem.rows,
                       .frames = frames,
                       .spectra = method.outputs,
                       .weak_coverage = runs_on ? 0 : method.weak_coverage,
                       .in_order = true};
  Traces traces(progress, problem.rows, method.iterations);
  const auto make_rule = [&]() -> FrameRule<T> {
    const auto feeder =
        std::make_shared<Feeder<T>>(method, problem, frames + runs_on * method.delay);
    return [&, feeder](Index row, Index t, SpectrumSpan<T> outputs) {
      if (t == 0) feeder->start(row).attach(job, traces[row], {onsets, row});
      feeder->pop(row, t, outputs);
    };
  };
  write_outputs<T>(job, problem, sweep, make_rule, method.sums_to_input);
  traces.report();
}

#define PF_INSTANTIATE(T)                                                                    \
  template void write_outputs(Job&, const Problem<T>&, Sweep<T>,                             \
                              const std::function<FrameRule<T>()>&, bool);                   \
  template void process_offline(Job&, const Method<T>&, const Problem<T>&, const Onsets<T>&, \
                                const Progress&);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
