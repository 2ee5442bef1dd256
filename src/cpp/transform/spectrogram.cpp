#include "transform/spectrogram.hpp"

#include "runtime/row_parts.hpp"
#include "transform/feature_analysis.hpp"
#include "transform/stft.hpp"

namespace phasefast {

template <class T>
bool spectrogram(Job& job, const Framing<T>& framing, Features<T> features,
                 Signals<const T> signals, Spectrograms<T> spectrograms) {
  // About 0.1 ms of work, so that two threads can share a call of a millisecond evenly.
  constexpr Index samples_per_part = 1 << 18;
  const Index frames = spectrograms.frames;
  const RowParts parts{signals.rows, frames,
                       round_up(ceil_div(samples_per_part, framing.n_fft), batch_size(framing))};
  const int threads = job.threads_for(double(signals.rows) * frames * framing.n_fft);
  std::atomic<bool> finite = true;
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    FeatureAnalysis<T> analysis(framing, features, frames);
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      if (first == 0 && !unseen_samples_finite(framing, frames, signals[row])) finite = false;
      if (!analysis(WholeSignal<T>{signals[row]}, first, end - first,
                    spectrograms.frame(row, first), spectrograms.frame_stride)) {
        finite = false;
      }
    }
  });
  return finite;
}

template bool spectrogram(Job&, const Framing<float>&, Features<float>, Signals<const float>,
                          Spectrograms<float>);
template bool spectrogram(Job&, const Framing<double>&, Features<double>, Signals<const double>,
                          Spectrograms<double>);

}  // namespace phasefast
