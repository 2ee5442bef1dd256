// Where frames lie in a signal, and what is precomputed for transforming them.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "runtime/buffer.hpp"

namespace phasefast {

template <class T>
class FrameFft;

/// What lies beyond the ends of a signal. `none` is librosa's `center=False`.
enum class Padding { none, zeros, edge, linear_ramp, reflect, symmetric };

/// How much of it there is. `centred` is half a frame at each end. `same` is a frame less a hop in
/// all, so that each hop of the signal has one frame; it needs a hop no longer than the frame.
enum class Margins { centred, same };

/// Under which share of the greatest coverage a sample at either end is weak, and is damped (see
/// `Edge`). A transform keeps librosa's values as far out as it can. Separated sources are loosely
/// held wherever one frame dominates, and can fall back on the mixture; their share is just under
/// the least that a centred Hann window has at the default hop.
inline constexpr double weak_for_transforms = 0.01, weak_for_sources = 0.15;

/// The samples from `begin` up to `end`.
struct Range {
  Index begin, end;

  Index size() const noexcept { return end - begin; }
};

/// An immutable plan, which calls and threads share.
///
/// Overlap-add works in blocks of one hop. Block `b` starts where the window of frame `b` does, so
/// it is complete as soon as that frame is added, also when the window is shorter than the FFT.
template <class T>
class Framing {
 public:
  Framing(std::span<const double> window, Index n_fft, Index hop_length, Padding padding,
          Margins margins = Margins::centred);
  ~Framing();

  const Index n_fft, hop_length, win_length, bins;
  const Padding padding;
  const Index pad;        ///< samples from the start of frame 0 to the start of the signal
  const Index pad_after;  ///< samples by which the last frame may pass the signal's end
  const Index lead;       ///< samples from the start of a frame to the start of its window
  const Index overlap;    ///< blocks that one window touches

  Index frame_start(Index t) const noexcept { return t * hop_length - pad; }
  Index block_start(Index b) const noexcept { return frame_start(b) + lead; }
  Index block_count(Index frames) const noexcept { return frames + overlap - 1; }

  /// The frames in a signal of `length` samples.
  Index frame_count(Index length) const noexcept {
    const Index spare = pad + length + pad_after - n_fft;
    return spare < 0 ? 0 : 1 + spare / hop_length;
  }

  /// The shortest signal that has `frames` frames.
  Index shortest_length(Index frames) const noexcept {
    return frames > 0 ? frame_start(frames - 1) + n_fft - pad_after : 0;
  }

  /// The part of block `b` that lies within a signal.
  Range block_range(Index b, Index length) const noexcept {
    const Index start = block_start(b);
    return {std::clamp<Index>(start, 0, length), std::clamp<Index>(start + hop_length, 0, length)};
  }

  /// Whether every sample lies in some window. Only then is there an inverse.
  bool can_overlap_add() const noexcept { return hop_length <= win_length; }

  const FrameFft<T>& fft() const noexcept { return *fft_; }
  /// Centred in a frame.
  const T* analysis_window() const noexcept { return windows_[analysis]; }
  /// The same over `n_fft`, which the inverse FFT leaves out.
  const T* synthesis_window() const noexcept { return windows_[synthesis]; }
  /// 1 / `n_fft` throughout the frame.
  const T* flat_window() const noexcept { return windows_[flat]; }

  /// For each sample of block `b`, one over its coverage: the summed squares of the windows of
  /// `frames` frames. Zero where there is none. `scratch` holds a hop, and may be what is returned.
  const T* gains(Index b, Index frames, T* scratch) const noexcept {
    // Block b holds these blocks of the window, one from each frame that reaches it.
    const Index first = std::max<Index>(b - (frames - 1), 0), last = std::min(b, overlap - 1);
    if (first == 0 || last == overlap - 1) return &gains_[(first + last) * hop_length];
    return partial_gains(first, last, scratch);
  }

  /// The part of the window, from its start, in which the first and the last frame of a long signal
  /// have a coverage that is never weak.
  Range well_covered() const noexcept { return well_covered_; }
  /// Where the window peaks, from its start.
  Index peak() const noexcept { return peak_; }

 private:
  enum WindowRow { analysis, synthesis, flat, window_rows };

  void plan_overlap_add(std::span<const double> window);
  T gain_for(double coverage) const noexcept;
  const T* partial_gains(Index first, Index last, T* scratch) const noexcept;

  std::unique_ptr<const FrameFft<T>> fft_;
  Rows<T> windows_;
  Buffer<double> squares_;  // of the window, `overlap` blocks of them
  Buffer<T> gains_;         // the 2 * overlap - 1 blocks of a signal of `overlap` frames
  double least_coverage_ = 0;
  Range well_covered_{};
  Index peak_ = 0;
};

}  // namespace phasefast
