#include "transform/framing.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "fft/frame_fft.hpp"

namespace phasefast {
namespace {

Index total_padding(Index n_fft, Index hop_length, Padding padding, Margins margins) noexcept {
  if (padding == Padding::none) return 0;
  return margins == Margins::same ? n_fft - hop_length : n_fft / 2 * 2;
}

}  // namespace

template <class T>
Framing<T>::Framing(std::span<const double> window, Index n_fft, Index hop_length, Padding padding,
                    Margins margins)
    : n_fft(n_fft),
      hop_length(hop_length),
      win_length(std::ssize(window)),
      bins(n_fft / 2 + 1),
      padding(padding),
      pad(total_padding(n_fft, hop_length, padding, margins) / 2),
      pad_after(total_padding(n_fft, hop_length, padding, margins) - pad),
      lead((n_fft - win_length) / 2),
      overlap(ceil_div(win_length, hop_length)),
      fft_(FrameFft<T>::make(n_fft)),
      windows_(window_rows, n_fft) {
  for (Index i = 0; i < win_length; ++i) {
    windows_[analysis][lead + i] = static_cast<T>(window[i]);
    windows_[synthesis][lead + i] = static_cast<T>(window[i] / n_fft);
  }
  std::fill_n(windows_[flat], n_fft, static_cast<T>(1.0 / n_fft));
  if (can_overlap_add()) plan_overlap_add(window);
}

template <class T>
Framing<T>::~Framing() = default;

template <class T>
void Framing<T>::plan_overlap_add(std::span<const double> window) {
  const Index size = overlap * hop_length, last_frame = size - hop_length;
  squares_ = Buffer<double>(size);
  for (Index i = 0; i < win_length; ++i) squares_[i] = window[i] * window[i];
  peak_ = std::max_element(squares_.data(), squares_.data() + size) - squares_.data();

  // Coverage rises under the first frame and falls under the last. They share one block.
  std::vector<double> rise(squares_.data(), squares_.data() + size), fall = rise;
  for (Index i = hop_length; i < size; ++i) rise[i] += rise[i - hop_length];
  for (Index i = last_frame - 1; i >= 0; --i) fall[i] += fall[i + hop_length];

  const double greatest = *std::max_element(rise.begin(), rise.end());
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  least_coverage_ = greatest * epsilon * epsilon;  // under this, a sample is all rounding error
  gains_ = Buffer<T>(last_frame + size);
  for (Index i = 0; i < size; ++i) gains_[last_frame + i] = gain_for(fall[i]);
  for (Index i = 0; i < size; ++i) gains_[i] = gain_for(rise[i]);

  const double weak = weak_for_sources * greatest;
  well_covered_ = {peak_, peak_};
  while (well_covered_.begin > 0 && rise[well_covered_.begin - 1] >= weak) --well_covered_.begin;
  while (well_covered_.end < win_length && fall[well_covered_.end] >= weak) ++well_covered_.end;
}

template <class T>
T Framing<T>::gain_for(double coverage) const noexcept {
  return coverage > least_coverage_ ? static_cast<T>(1 / coverage) : T{0};
}

template <class T>
const T* Framing<T>::partial_gains(Index first, Index last, T* scratch) const noexcept {
  for (Index i = 0; i < hop_length; ++i) {
    double coverage = 0;
    for (Index part = first; part <= last; ++part) coverage += squares_[part * hop_length + i];
    scratch[i] = gain_for(coverage);
  }
  return scratch;
}

template class Framing<float>;
template class Framing<double>;

}  // namespace phasefast
