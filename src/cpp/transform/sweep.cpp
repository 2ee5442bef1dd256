#include "transform/sweep.hpp"

#include "transform/analysis.hpp"
#include "transform/edge.hpp"
#include "transform/frame_reader.hpp"
#include "transform/overlap_add.hpp"

namespace phasefast {
namespace {

/// The spectra that a rule makes, a batch of frames at a time.
template <class T>
class RuleSpectra {
 public:
  RuleSpectra(const Sweep<T>& sweep, FrameRule<T> rule)
      : sweep_(sweep),
        rule_(std::move(rule)),
        batch_(batch_size(sweep.framing)),
        spectra_(sweep.spectra * batch_, sweep.framing.bins),
        analysis_(sweep.framing, sweep.inputs.empty() ? 0 : batch_) {}

  void make(Index row, Index t, Index count, typename FrameFft<T>::Scratch& scratch) {
    for (Index j = 0; j < std::ssize(sweep_.inputs); ++j) {
      const Framing<T>& framing = sweep_.framing;
      const Index read_so_far = framing.frame_start(t + count - 1) + framing.n_fft;
      prefetch(sweep_.inputs[j][row].data(), read_so_far,
               count * std::min(framing.hop_length, framing.n_fft));
      analysis_(sweep_.inputs[j][row], t, count, from(j, 0), scratch);
    }
    for (Index i = 0; i < count; ++i) rule_(row, t + i, spectra_.from(i, batch_));
  }

  /// Those of output `j`, from frame `i` of the batch.
  SpectrumSpan<T> from(Index j, Index i) noexcept { return spectra_.from(j * batch_ + i); }

  void add_to(OverlapAdd<T>& sum, Index j, Index count,
              typename FrameFft<T>::Scratch& scratch) noexcept {
    sum.add(from(j, 0), count, scratch);
  }

 private:
  const Sweep<T>& sweep_;
  FrameRule<T> rule_;
  Index batch_;
  Spectra<T> spectra_;
  Analysis<T> analysis_;
};

/// The same for a caller's spectrograms, which the FFT reads where they are.
template <class T>
class GivenSpectra {
 public:
  GivenSpectra(Spectrograms<const std::complex<T>> spectrograms, std::atomic<bool>& finite)
      : reader_(spectrograms), finite_(finite) {}

  void make(Index row, Index t, Index count, typename FrameFft<T>::Scratch&) noexcept {
    batch_ = {reader_(row, t, count), reader_.stride()};
  }

  InterleavedSpan<const T> from(Index, Index i) const noexcept {
    return {batch_[i], batch_.stride};
  }

  void add_to(OverlapAdd<T>& sum, Index, Index count,
              typename FrameFft<T>::Scratch& scratch) noexcept {
    if (!sum.add(batch_, count, scratch)) finite_ = false;
  }

 private:
  FrameReader<std::complex<T>> reader_;
  InterleavedSpan<const T> batch_{};
  std::atomic<bool>& finite_;
};

/// One thread's part in a sweep.
template <class T, class Source>
class Worker {
 public:
  Worker(Job& job, const Sweep<T>& sweep, Source source)
      : job_(job),
        sweep_(sweep),
        framing_(sweep.framing),
        source_(std::move(source)),
        batch_(batch_size(framing_)),
        outputs_(std::ssize(sweep.outputs)),
        scratch_(framing_.fft().make_scratch()),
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
  static constexpr Index samples_per_checkpoint = 1 << 17;  // about a millisecond at most

  void transform(Index row, Index t, Index count) {
    source_.make(row, t, count, scratch_);
    for (Index j = 0; j < outputs_; ++j) {
      source_.add_to(sums_[j], j, count, scratch_);
      if (t == 0 && !heads_.empty()) heads_[j].keep(source_.from(j, 0), scratch_);
      if (t + count == sweep_.frames && !tails_.empty()) {
        tails_[j].keep(source_.from(j, count - 1), scratch_);
      }
    }
  }

  void emit(Index row, Index j, Index block, Index ahead) noexcept {
    const std::span<T> output = sweep_.outputs[j][row];
    const Range range = framing_.block_range(block, std::ssize(output));
    if (range.size() == 0) return;
    const Index start = framing_.block_start(block);
    T* y = &output[range.begin];
    const Index next_batch = batch_ * framing_.hop_length;
    prefetch(y, next_batch, range.size());
    const T* gains = framing_.gains(block, sweep_.frames, gains_.data());
    const Range part{range.begin - start, range.end - start};
    if (sweep_.previous.empty()) return sums_[j].read(ahead, gains, part, y);
    T* previous = &sweep_.previous[j][row][range.begin];
    prefetch(previous, next_batch, range.size());
    const Vec<T> momentum(sweep_.momentum);
    sums_[j].read(ahead, gains, part, [=](Index i, Vec<T> latest, Index n) PF_LAMBDA {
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
  Source source_;
  Index batch_, outputs_, unchecked_ = 0;
  typename FrameFft<T>::Scratch scratch_;
  Buffer<T> gains_;
  std::vector<OverlapAdd<T>> sums_;
  std::vector<Edge<T>> heads_, tails_;
};

template <class T, class MakeSource>
void run_workers(Job& job, const Sweep<T>& sweep, const MakeSource& make_source) {
  const Index rows = sweep.rows, frames = sweep.frames;
  // A rule that keeps state does much more for each frame than the transforms around it.
  constexpr Index in_order_cost = 10;
  const Index transforms = sweep.in_order ? in_order_cost * sweep.spectra
                                          : std::ssize(sweep.inputs) + std::ssize(sweep.outputs);
  const int threads =
      job.threads_for(double(rows) * frames * sweep.framing.n_fft * std::max<Index>(transforms, 1));
  // A few parts for each thread even out their loads. Each part repeats `overlap - 1` frames,
  // which must stay a small share of it.
  constexpr Index parts_per_thread = 4, overlaps_per_part = 16;
  const Index parts = sweep.in_order || threads == 1
                          ? 1
                          : std::clamp<Index>(frames / (overlaps_per_part * sweep.framing.overlap),
                                              1, ceil_div(parts_per_thread * threads, rows));
  job.run(threads, rows * parts, [&](Tasks& tasks) {
    Worker worker(job, sweep, make_source());
    while (const auto task = tasks.next()) {
      const Index part = *task % parts;
      worker.run(*task / parts, {frames * part / parts, frames * (part + 1) / parts});
    }
  });
}

}  // namespace

template <class T>
void Sweep<T>::run(Job& job, const std::function<FrameRule<T>()>& make_rule) const {
  run_workers(job, *this, [&] { return RuleSpectra<T>(*this, make_rule()); });
}

template <class T>
bool Sweep<T>::invert(Job& job, Spectrograms<const std::complex<T>> spectrograms) const {
  std::atomic<bool> finite = true;
  run_workers(job, *this, [&] { return GivenSpectra<T>(spectrograms, finite); });
  return finite;
}

template struct Sweep<float>;
template struct Sweep<double>;

}  // namespace phasefast
