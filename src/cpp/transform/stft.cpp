#include "transform/stft.hpp"

#include <cmath>

#include "runtime/row_parts.hpp"
#include "transform/analysis.hpp"
#include "transform/sweep.hpp"

namespace phasefast {
namespace {

// Several huge pages of output, so that two threads seldom wait for the same page to be cleared.
constexpr Index samples_per_task = 1 << 20;

}  // namespace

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

template <class T>
bool stft(Job& job, const Framing<T>& framing, Signals<const T> signals,
          Spectrograms<std::complex<T>> spectrograms) {
  const Index frames = spectrograms.frames, batch = batch_size(framing);
  const int threads = job.threads_for(double(signals.rows) * frames * framing.n_fft);
  const Index most = round_up(ceil_div(samples_per_task, framing.n_fft), batch);
  const auto parts = RowParts{signals.rows, frames, most}.shared_by(threads, batch);
  std::atomic<bool> finite = true;
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    Analysis<T> analysis(framing, std::min(batch, frames));
    auto scratch = framing.fft().make_scratch();
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      bool good = first > 0 || unseen_samples_finite(framing, frames, signals[row]);
      for (Index t = first; t < end; t += batch) {
        const Index count = std::min(batch, end - t);
        const InterleavedSpan<T> spectra{spectrograms.frame(row, t), spectrograms.frame_stride};
        prefetch(signals[row].data(), framing.frame_start(t + count - 1) + framing.n_fft,
                 count * std::min(framing.hop_length, framing.n_fft));
        analysis(signals[row], t, count, spectra, scratch);
        for (Index i = 0; i < count; ++i) good &= std::isfinite(spectra[i][0].real());
      }
      if (!good) finite = false;
    }
  });
  return finite;
}

template <class T>
bool istft(Job& job, const Framing<T>& framing, Spectrograms<const std::complex<T>> spectrograms,
           Signals<T> signals, bool damp_edges) {
  const Sweep<T> sweep{.framing = framing,
                       .rows = signals.rows,
                       .frames = spectrograms.frames,
                       .outputs = {signals},
                       .weak_coverage = damp_edges ? weak_for_transforms : 0};
  return sweep.invert(job, spectrograms);
}

#define PF_INSTANTIATE(T)                                                                       \
  template bool unseen_samples_finite(const Framing<T>&, Index, std::span<const T>);            \
  template bool stft(Job&, const Framing<T>&, Signals<const T>, Spectrograms<std::complex<T>>); \
  template bool istft(Job&, const Framing<T>&, Spectrograms<const std::complex<T>>, Signals<T>, \
                      bool);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
