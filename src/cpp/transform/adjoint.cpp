#include "transform/adjoint.hpp"

#include "runtime/row_parts.hpp"
#include "transform/adjoint_sweep.hpp"
#include "transform/frame_reader.hpp"

namespace phasefast {

template <class T>
void stft_adjoint(Job& job, const Framing<T>& framing,
                  Spectrograms<const std::complex<T>> spectrograms, Signals<T> signals) {
  const AdjointSweep<T> sweep{.framing = framing, .frames = spectrograms.frames, .output = signals};
  sweep.run(job, [&]() -> GradientRule<T> {
    return [&, reader = std::make_shared<FrameReader<std::complex<T>>>(spectrograms)](
               FrameBatch batch, SpectrumSpan<T> spectra, auto&) {
      const std::complex<T>* frames = (*reader)(batch.row, batch.first, batch.count);
      for (Index i = 0; i < batch.count; ++i) {
        copy(frames + i * reader->stride(), framing.bins, spectra[i]);
      }
    };
  });
}

template <class T>
void istft_adjoint(Job& job, const Framing<T>& framing, Signals<const T> signals,
                   Spectrograms<std::complex<T>> spectrograms) {
  // As for `stft`: several huge pages of output, so that two threads seldom wait for the same one.
  constexpr Index values_per_task = 1 << 20;
  const Index frames = spectrograms.frames, size = batch_size(framing);
  const RowParts parts{signals.rows, frames,
                       round_up(ceil_div(values_per_task, framing.n_fft), size)};
  const int threads = job.threads_for(double(signals.rows) * frames * framing.n_fft);
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    SynthesisAdjoint<T> adjoint(framing, signals, frames);
    auto scratch = framing.fft().make_scratch();
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      for (Index t = first; t < end; t += size) {
        const InterleavedSpan<T> spectra{spectrograms.frame(row, t), spectrograms.frame_stride};
        adjoint({.row = row, .first = t, .count = std::min(size, end - t)}, spectra, scratch);
      }
    }
  });
}

#define PF_INSTANTIATE(T)                                                                  \
  template void stft_adjoint(Job&, const Framing<T>&, Spectrograms<const std::complex<T>>, \
                             Signals<T>);                                                  \
  template void istft_adjoint(Job&, const Framing<T>&, Signals<const T>,                   \
                              Spectrograms<std::complex<T>>);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
