#include "transform/sweep.hpp"

#include "transform/analysis.hpp"
#include "transform/edge.hpp"
#include "transform/overlap_add.hpp"

namespace phasefast {
namespace {

/// One thread's part in a sweep.
template <class T>
class Worker {
 public:
  Worker(Job& job, const Sweep<T>& sweep, FrameRule<T> rule)
      : job_(job),
        sweep_(sweep),
        framing_(sweep.framing),
        rule_(std::move(rule)),
        batch_(batch_size(framing_)),
        outputs_(std::ssize(sweep.outputs)),
        scratch_(framing_.fft().make_scratch()),
        spectra_(sweep.spectra * batch_, framing_.bins),
        analysis_(framing_, sweep.inputs.empty() ? 0 : batch_),
        gains_(Buffer<T>::uninitialized(outputs_ > 0 ? framing_.hop_length : 0)) {
    sums_.reserve(outputs_);
    for (const Signals<T>& output : sweep.outputs) {
      sums_.emplace_back(framing_, batch_);
      if (sweep.weak_coverage == 0) continue;
      if (Edge<T>::is_weak(framing_, Side::head, sweep.frames, output.length)) {
        heads_.emplace_back(framing_, Side::head, sweep.weak_coverage);
      }
      if (Edge<T>::is_weak(framing_, Side::tail, sweep.frames, output.length)) {
        tails_.emplace_back(framing_, Side::tail, sweep.weak_coverage);
      }
    }
  }

  /// Does the frames and the blocks in `own`, and whatever lies beyond them at the row's ends.
  void run(Index row, Range own) {
    for (auto& sum : sums_) sum.reset();
    const Index warm_up = outputs_ > 0 ? std::min(own.begin, framing_.overlap - 1) : 0;
    for (Index t = own.begin - warm_up; t < own.end; t += batch_) {
      const Index count = std::min(batch_, own.end - t);
      transform(row, t, count);
      for (Index j = 0; j < outputs_; ++j) {
        for (Index b = std::max(t, own.begin); b < t + count; ++b) emit(row, j, b, b - t);
        sums_[j].advance(count);
      }
      if ((unchecked_ += count * sweep_.spectra * framing_.n_fft) > samples_per_checkpoint) {
        unchecked_ = 0;
        job_.checkpoint();
      }
    }
    for (Index j = 0; j < outputs_; ++j) {
      if (own.end == sweep_.frames) finish_tail(row, j);
      if (own.begin == 0) finish_head(row, j);
    }
  }

 private:
  static constexpr Index samples_per_checkpoint = 1 << 17;

  void transform(Index row, Index t, Index count) {
    for (Index j = 0; j < std::ssize(sweep_.inputs); ++j) {
      analysis_(sweep_.inputs[j][row], t, count, spectra_.from(j * batch_), scratch_);
    }
    for (Index i = 0; i < count; ++i) rule_(row, t + i, spectra_.from(i, batch_));
    for (Index j = 0; j < outputs_; ++j) {
      const SpectrumSpan<T> spectra = spectra_.from(j * batch_);
      sums_[j].add(spectra, count, scratch_);
      if (t == 0 && !heads_.empty()) heads_[j].keep(spectra[0], scratch_);
      if (t + count == sweep_.frames && !tails_.empty())
        tails_[j].keep(spectra[count - 1], scratch_);
    }
  }

  void emit(Index row, Index j, Index block, Index ahead) noexcept {
    const std::span<T> output = sweep_.outputs[j][row];
    const Range range = framing_.block_range(block, std::ssize(output));
    if (range.size() == 0) return;
    const Index start = framing_.block_start(block);
    T* y = &output[range.begin];
    sums_[j].read(ahead, framing_.gains(block, sweep_.frames, gains_.data()),
                  {range.begin - start, range.end - start}, y);
    if (sweep_.previous.empty()) return;
    T* previous = &sweep_.previous[j][row][range.begin];
    const Vec<T> momentum(sweep_.momentum);
    for_each_vector<T>(range.size(), [&](Index i, Index n) PF_LAMBDA {
      const Vec<T> latest = load(y + i, n);
      store(y + i, latest + momentum * (latest - load(previous + i, n)), n);
      store(previous + i, latest, n);
    });
  }

  void finish_head(Index row, Index j) noexcept {
    const std::span<T> output = sweep_.outputs[j][row];
    std::fill_n(output.data(), framing_.block_range(0, std::ssize(output)).begin, T{0});
    if (!heads_.empty()) heads_[j].damp(sweep_.frames, output);
  }

  void finish_tail(Index row, Index j) noexcept {
    const Index blocks = framing_.block_count(sweep_.frames);
    for (Index b = sweep_.frames; b < blocks; ++b) {
      emit(row, j, b, 0);
      sums_[j].advance(1);
    }
    const std::span<T> output = sweep_.outputs[j][row];
    std::fill(output.begin() + framing_.block_range(blocks, std::ssize(output)).begin, output.end(),
              T{0});
    if (!tails_.empty()) tails_[j].damp(sweep_.frames, output);
  }

  Job& job_;
  const Sweep<T>& sweep_;
  const Framing<T>& framing_;
  FrameRule<T> rule_;
  Index batch_, outputs_, unchecked_ = 0;
  typename FrameFft<T>::Scratch scratch_;
  Spectra<T> spectra_;
  Analysis<T> analysis_;
  Buffer<T> gains_;
  std::vector<OverlapAdd<T>> sums_;
  std::vector<Edge<T>> heads_, tails_;
};

}  // namespace

template <class T>
void Sweep<T>::run(Job& job, const std::function<FrameRule<T>()>& make_rule) const {
  // A rule that keeps state does much more for each frame than the transforms around it.
  const Index transforms = in_order ? 10 * spectra : std::ssize(inputs) + std::ssize(outputs);
  const int threads =
      job.threads_for(double(rows) * frames * framing.n_fft * std::max<Index>(transforms, 1));
  // A few parts for each thread even out their loads. Each part repeats `overlap - 1` frames.
  const Index parts = in_order || threads == 1
                          ? 1
                          : std::clamp<Index>(frames / (16 * framing.overlap), 1,
                                              ceil_div(4 * Index{threads}, rows));
  job.run(threads, rows * parts, [&](Tasks& tasks) {
    Worker<T> worker(job, *this, make_rule());
    while (const auto task = tasks.next()) {
      const Index part = *task % parts;
      worker.run(*task / parts, {frames * part / parts, frames * (part + 1) / parts});
    }
  });
}

template struct Sweep<float>;
template struct Sweep<double>;

}  // namespace phasefast
