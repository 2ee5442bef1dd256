#include "transform/edge.hpp"

#include <limits>

namespace phasefast {
namespace {

struct Mean {
  double sum = 0;
  Index count = 0;

  void add_square(double value) noexcept {
    sum += value * value;
    ++count;
  }
  double value() const noexcept { return count > 0 ? sum / count : 0; }
};

/// Lambda as a share of the greatest coverage. The square of the mismatch would be Wiener's choice,
/// but where one frame dominates, most of its error does not show as mismatch. So the mismatch
/// itself is added, less what rounding explains.
double damping_for(double relative_mismatch) noexcept {
  constexpr double rounding = 1e-5;
  return relative_mismatch * relative_mismatch + std::max(relative_mismatch - rounding, 0.0);
}

}  // namespace

template <class T>
bool Edge<T>::is_weak(const Framing<T>& framing, Side side, Index frames, Index length) noexcept {
  // A padded signal starts well inside its first window, where a stream cannot wait.
  if (side == Side::head && framing.padding != Padding::none) return false;
  if (frames < framing.overlap) return true;
  const Range well = framing.well_covered();
  if (side == Side::head) return well.begin > 0;
  return framing.block_start(frames - 1) + well.end < length;
}

template <class T>
Edge<T>::Edge(const Framing<T>& framing, Side side, double weak_coverage)
    : framing_(framing),
      side_(side),
      weak_coverage_(weak_coverage),
      frame_(framing.n_fft),
      gains_(framing.overlap * framing.hop_length) {}

template <class T>
void Edge<T>::damp(Index frames, std::span<T> samples, Index first) noexcept {
  const Index t = side_ == Side::head ? 0 : frames - 1, hop = framing_.hop_length;
  for (Index b = 0; b < framing_.overlap; ++b) {
    T* gains = &gains_[b * hop];
    std::memmove(gains, framing_.gains(t + b, frames, gains), hop * sizeof(T));
  }
  T least_gain = std::numeric_limits<T>::max();
  for (Index i = 0; i < framing_.win_length; ++i) {
    if (gains_[i] > 0 && gains_[i] < least_gain) least_gain = gains_[i];
  }
  const double weak_gain = least_gain / weak_coverage_;

  // From here on, i counts from the start of the edge frame's window.
  const Index start = framing_.block_start(t) - first;
  const Range present{std::max<Index>(-start, 0),
                      std::min(std::ssize(samples) - start, framing_.win_length)};
  const T* window = framing_.analysis_window();
  const T* frame = frame_.data();
  const Index lead = framing_.lead;

  // The squares of float64 samples could leave the range of a double.
  T peak = std::numeric_limits<T>::min();
  for (Index i = 0; i < framing_.n_fft; ++i) peak = std::max(peak, std::abs(frame[i]));
  for (Index i = present.begin; i < present.end; ++i) {
    if (gains_[i] <= weak_gain) peak = std::max(peak, std::abs(samples[start + i]));
  }
  const double scale = 1.0 / peak;

  Mean signal, mismatch, stray;
  for (Index i = present.begin; i < present.end; ++i) {
    if (gains_[i] == 0 || gains_[i] > weak_gain) continue;
    const double sample = scale * samples[start + i];
    signal.add_square(sample);
    mismatch.add_square(scale * frame[lead + i] - window[lead + i] * sample);
  }
  // A frame that overlaps no other always matches the result, but not where its window is zero.
  for (Index i = 0; i < framing_.n_fft; ++i) {
    if (window[i] == 0) stray.add_square(scale * frame[i]);
  }
  const double error = std::max(mismatch.value(), stray.value());
  if (error == 0) return;
  // With no well-covered sample in the output, the frame's own peak stands in for the signal.
  const double level = signal.count > 0 ? signal.value() / least_gain : 1;
  const double lambda = damping_for(std::sqrt(error / level)) / least_gain;

  const Range outer = side_ == Side::head
                          ? Range{present.begin, std::min(present.end, framing_.peak())}
                          : Range{std::max(present.begin, framing_.peak()), present.end};
  for (Index i = outer.begin; i < outer.end; ++i) {
    if (gains_[i] > weak_gain) samples[start + i] /= T(1 + lambda * gains_[i]);
  }
}

template class Edge<float>;
template class Edge<double>;

}  // namespace phasefast
