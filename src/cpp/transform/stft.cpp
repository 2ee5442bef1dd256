#include "transform/stft.hpp"

#include <cmath>
#include <limits>

#include "transform/frame_reader.hpp"
#include "transform/sweep.hpp"

namespace phasefast {
namespace {

/// Whether the samples that lie in no window are finite. The others show in their frames' DC bins.
template <class T>
bool unseen_samples_finite(const Framing<T>& framing, Index frames, std::span<const T> signal) {
  const auto finite = [&](Index begin, Index end) {
    const auto at = [&](Index i) {
      return signal.begin() + std::clamp<Index>(i, 0, signal.size());
    };
    return begin >= end || std::all_of(at(begin), at(end), [](T v) { return std::isfinite(v); });
  };
  const auto window_end = [&](Index t) { return framing.block_start(t) + framing.win_length; };
  for (Index t = 1; t < frames && !framing.can_overlap_add(); ++t) {
    if (!finite(window_end(t - 1), framing.block_start(t))) return false;
  }
  return finite(0, framing.block_start(0)) && finite(window_end(frames - 1), std::ssize(signal));
}

}  // namespace

template <class T>
bool stft(Job& job, const Framing<T>& framing, Signals<const T> signals,
          Spectrograms<std::complex<T>> spectrograms) {
  std::atomic<bool> finite = true;
  for (Index row = 0; row < signals.rows; ++row) {
    if (!unseen_samples_finite(framing, spectrograms.frames, signals[row])) return false;
  }
  const Sweep<T> sweep{
      .framing = framing, .rows = signals.rows, .frames = spectrograms.frames, .inputs = {signals}};
  sweep.run(job, [&]() -> FrameRule<T> {
    return [&](Index row, Index t, SpectrumSpan<T> spectra) {
      if (!std::isfinite(spectra[0].re[0])) finite = false;
      copy(spectra[0], spectrograms.bins, spectrograms.frame(row, t));
    };
  });
  return finite;
}

template <class T>
bool istft(Job& job, const Framing<T>& framing, Spectrograms<const std::complex<T>> spectrograms,
           Signals<T> signals, bool damp_edges) {
  std::atomic<bool> finite = true;
  const Sweep<T> sweep{.framing = framing,
                       .rows = signals.rows,
                       .frames = spectrograms.frames,
                       .outputs = {signals},
                       .damp_edges = damp_edges};
  sweep.run(job, [&]() -> FrameRule<T> {
    const auto reader = std::make_shared<FrameReader<std::complex<T>>>(spectrograms);
    return [&, reader](Index row, Index t, SpectrumSpan<T> spectra) {
      const std::complex<T>* frame = (*reader)(row, t);
      const Vec<T> limit(std::numeric_limits<T>::max() / T(framing.n_fft));
      typename Vec<T>::batch_bool_type good(true);
      for_each_vector<T>(framing.bins, [&](Index k, Index n) PF_LAMBDA {
        const Complex<Vec<T>> z = load(frame + k, n);
        good &= abs(z.re) + abs(z.im) <= limit;
        store(spectra[0] + k, z);
      });
      if (!xsimd::all(good)) finite = false;
    };
  });
  return finite;
}

#define PF_INSTANTIATE(T)                                                                       \
  template bool stft(Job&, const Framing<T>&, Signals<const T>, Spectrograms<std::complex<T>>); \
  template bool istft(Job&, const Framing<T>&, Spectrograms<const std::complex<T>>, Signals<T>, \
                      bool);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
