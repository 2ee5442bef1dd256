// The interface of every method that goes frame by frame, in a stream or offline.
#pragma once

#include "frames/method.hpp"
#include "frames/onsets.hpp"
#include "phase/mismatch.hpp"
#include "transform/edge.hpp"

namespace phasefast {

/// What a processor is told about one moment. Its `Method` says how many there are of each.
template <class T>
struct Frame {
  Index number;                     ///< from 0
  SpectrumSpan<T> spectra;          ///< of each channel
  std::span<const T* const> given;  ///< the caller's rows, which are not padded
  bool is_complex;                  ///< whether those rows are

  const std::complex<T>* given_spectrum(Index j) const noexcept {
    return reinterpret_cast<const std::complex<T>*>(given[j]);
  }
};

/// A processor allocates only when it is made, and checks nothing: a driver checks all of its input
/// first, and only then pushes it. So a call that fails leaves the processor as it was.
template <class T>
class FrameProcessor {
 public:
  virtual ~FrameProcessor() = default;

  /// Takes the next frame, which stays valid through the `pop` that follows it, if one is due.
  virtual void push(const Frame<T>& frame) noexcept = 0;

  /// Gives the outputs of the oldest frame that is waiting. Only `checkpoint` may make it throw.
  virtual void pop(SpectrumSpan<T> outputs) = 0;

  /// Forgets the signal.
  virtual void reset() noexcept {}

  /// For a method with an analysis hop of its own: how many samples after frame 0 frame `t` is to
  /// be taken. It rises with `t`, and is asked of the last frame pushed and of any later one.
  /// Synthesis always has the framing's hop.
  virtual double position(Index /*t*/) const noexcept { return 0; }

  /// Takes the setting that may change between the blocks of a stream, if there is one.
  virtual void set_control(double) noexcept {}

  /// All that it remembers, if that can be saved.
  virtual std::span<T> state() noexcept { return {}; }

  /// What only an offline call has.
  void attach(Job& job, std::span<Mismatch> trace, RowOnsets<T> onsets) noexcept {
    job_ = &job;
    trace_ = trace;
    onsets_ = onsets;
  }

 protected:
  /// Lets Ctrl-C stop a long `pop`.
  void checkpoint() const {
    if (job_) job_->checkpoint();
  }

  /// Each iteration's loss is to be added to this, unless it is empty.
  std::span<Mismatch> trace() const noexcept { return trace_; }
  RowOnsets<T> onsets() const noexcept { return onsets_; }

 private:
  Job* job_ = nullptr;
  std::span<Mismatch> trace_;
  RowOnsets<T> onsets_;
};

/// The samples by which frame `t` is taken later than the framing would take it.
template <class T>
Index displacement(const Method<T>& method, const FrameProcessor<T>& processor, Index t) noexcept {
  if (method.longest_own_hop == 0) return 0;
  return std::llround(processor.position(t)) - t * method.framing.hop_length;
}

/// The samples that are final after `frames` frames, however the signal goes on or ends.
template <class T>
Index final_samples(const Framing<T>& framing, Index frames) noexcept {
  if (frames == 0) return 0;
  // A weak head is damped once all that overlaps the first frame is in.
  const bool weak_head = Edge<T>::is_weak(framing, Side::head, framing.overlap, 0);
  if (weak_head && frames < framing.overlap) return 0;
  const Index before_tail = framing.block_start(frames - 1) + framing.well_covered().end;
  return std::max<Index>(
      std::min({framing.block_start(frames), before_tail, framing.shortest_length(frames)}), 0);
}

/// The frames that a method gives for an output of `length` samples.
template <class T>
Index frames_for_length(const Method<T>& method, Index length) noexcept {
  Index frames = method.framing.frame_count(length);
  while (method.ends_in_silence && final_samples(method.framing, frames) < length) ++frames;
  return frames;
}

}  // namespace phasefast
