#include "transform/adjoint_sweep.hpp"

namespace phasefast {
namespace {

// A task borrows the frames that reach into its first one, which at this size adds 2% of work.
constexpr Index frame_lengths_per_task = 48;

// The same for the samples that are weighed at once, which must also stay in the cache.
constexpr Index frame_lengths_per_tile = 6;

/// One thread's part in an adjoint sweep. It mirrors `Analysis`: a frame is added to the signal
/// where it lies, or else goes through a spare frame to the samples that its padding came from.
template <class T>
class AdjointWorker {
 public:
  AdjointWorker(const AdjointSweep<T>& sweep, GradientRule<T> rule)
      : sweep_(sweep),
        framing_(sweep.framing),
        rule_(std::move(rule)),
        batch_(batch_size(framing_)),
        spectra_(batch_, framing_.bins),
        half_window_(1, framing_.n_fft),
        spare_frames_(batch_, framing_.n_fft),
        scratch_(framing_.fft().make_scratch()) {
    const T* window = framing_.analysis_window();
    for (Index i = 0; i < framing_.n_fft; ++i) half_window_[0][i] = window[i] / 2;
  }

  /// Writes the samples from the start of these frames to the start of the next.
  void run(Index row, Range frames) {
    signal_ = sweep_.output[row];
    const auto start = [&](Index t) {
      return std::clamp<Index>(framing_.frame_start(t), 0, std::ssize(signal_));
    };
    own_ = {start(frames.begin),
            frames.end == sweep_.frames ? std::ssize(signal_) : start(frames.end)};
    cleared_ = own_.begin;
    const Index reach = (framing_.n_fft - 1) / framing_.hop_length;
    for (Index t = std::max<Index>(frames.begin - reach, 0); t < frames.begin; t += batch_) {
      add({.row = row, .first = t, .count = std::min(batch_, frames.begin - t), .borrowed = true});
    }
    for (Index t = frames.begin; t < frames.end; t += batch_) {
      add({.row = row, .first = t, .count = std::min(batch_, frames.end - t)});
    }
    clear_until(own_.end);
  }

 private:
  void add(FrameBatch batch) {
    const Index n_fft = framing_.n_fft;
    // A reflection of the first frames reaches up to a frame beyond them.
    clear_until(framing_.frame_start(batch.first + batch.count - 1) + 2 * n_fft);
    rule_(batch, spectra_.from(0), scratch_);
    T* frames[max_batch];
    for (Index i = 0; i < batch.count; ++i) {
      scale_real_bins(spectra_[i], n_fft, T{2});
      const Index start = framing_.frame_start(batch.first + i);
      const bool inside = start >= own_.begin && start + n_fft <= own_.end;
      frames[i] = inside ? &signal_[start] : spare_frames_[i];
    }
    framing_.fft().add_backward(spectra_.from(0), batch.count, half_window_[0], frames, scratch_);
    for (Index i = 0; i < batch.count; ++i) {
      if (frames[i] == spare_frames_[i]) fold(frames[i], framing_.frame_start(batch.first + i));
    }
  }

  /// Adds a spare frame to those of its samples that are this task's, and leaves it zero.
  void fold(T* frame, Index start) noexcept {
    const Index n_fft = framing_.n_fft, length = std::ssize(signal_);
    const auto in_frame = [=](Index position) {
      return std::clamp<Index>(position - start, 0, n_fft);
    };
    for (Index i = in_frame(own_.begin), end = in_frame(own_.end); i < end; ++i) {
      signal_[start + i] += frame[i];
    }
    if (framing_.padding > Padding::zeros && length > 0) {
      for (const Range outside : {Range{0, in_frame(0)}, Range{in_frame(length), n_fft}}) {
        for (Index i = outside.begin; i < outside.end; ++i) {
          const auto [position, weight] = padding_at(framing_, start + i, length);
          if (position >= own_.begin && position < own_.end) signal_[position] += weight * frame[i];
        }
      }
    }
    std::fill_n(frame, n_fft, T{0});
  }

  /// Samples are cleared just before their first frame is added, so as to be in the cache for it.
  void clear_until(Index position) noexcept {
    const Index end = std::clamp(position, cleared_, own_.end);
    std::fill(signal_.begin() + cleared_, signal_.begin() + end, T{0});
    cleared_ = end;
  }

  const AdjointSweep<T>& sweep_;
  const Framing<T>& framing_;
  GradientRule<T> rule_;
  Index batch_;
  Spectra<T> spectra_;
  Rows<T> half_window_, spare_frames_;
  typename FrameFft<T>::Scratch scratch_;
  std::span<T> signal_;
  Range own_{};
  Index cleared_ = 0;
};

}  // namespace

template <class T>
void AdjointSweep<T>::run(Job& job, const std::function<GradientRule<T>()>& make_rule) const {
  // No part is shorter than this, so the first and the last hold all that their padding copies.
  const Index least = frame_lengths_per_task * ceil_div(framing.n_fft, framing.hop_length);
  const Index parts = std::max<Index>(frames / least, 1);
  const int threads = job.threads_for(double(output.rows) * frames * framing.n_fft * transforms);
  job.run(threads, output.rows * parts, [&](Tasks& tasks) {
    AdjointWorker<T> worker(*this, make_rule());
    while (const auto task = tasks.next()) {
      const Index part = *task % parts;
      worker.run(*task / parts, {frames * part / parts, frames * (part + 1) / parts});
    }
  });
}

template <class T>
SynthesisAdjoint<T>::SynthesisAdjoint(const Framing<T>& framing, Signals<const T> signals,
                                      Index frames)
    : framing_(framing),
      signals_(signals),
      frames_(frames),
      tile_(std::min(round_up(frame_lengths_per_tile * framing.overlap, batch_size(framing)),
                     frames)),
      weighted_(framing.n_fft + tile_ * framing.hop_length),
      gains_(Buffer<T>::uninitialized(framing.hop_length)) {}

template <class T>
void SynthesisAdjoint<T>::weigh(Index row, Index first) noexcept {
  row_ = row;
  first_ = first;
  const Index hop = framing_.hop_length;
  const Index end = framing_.block_count(std::min(first + tile_, frames_));
  for (Index b = first; b < end; ++b) {
    T* block = &weighted_[framing_.lead + (b - first) * hop];
    const Range range = framing_.block_range(b, signals_.length);
    if (range.size() < hop) std::fill_n(block, hop, T{0});
    if (range.size() == 0) continue;
    const Index skipped = range.begin - framing_.block_start(b);
    const T* gains = framing_.gains(b, frames_, gains_.data()) + skipped;
    const T* samples = &signals_[row][range.begin];
    for_each_vector<T>(range.size(), [=](Index i, Index n) PF_LAMBDA {
      store(block + skipped + i, T{2} * load(samples + i, n) * load(gains + i, n), n);
    });
  }
  // What an earlier tile left beyond these blocks lies under no window, but may not be finite.
  std::fill(&weighted_[framing_.lead + (end - first) * hop], weighted_.data() + weighted_.size(),
            T{0});
}

template struct AdjointSweep<float>;
template struct AdjointSweep<double>;
template class SynthesisAdjoint<float>;
template class SynthesisAdjoint<double>;

}  // namespace phasefast
