#include "phase/sinusoidal.hpp"

#include "phase/phasor.hpp"
#include "phase/sinusoidal_model.hpp"
#include "transform/frame_reader.hpp"

namespace phasefast {
namespace {

constexpr Index frames_per_task = 128;

/// The phase, in turns, of a pulse at the window's centre. Frames are measured from their first
/// sample, so this is the alternating sign that the bins under any one sinusoid have.
template <class T>
void centred_phase(const Framing<T>& framing, T* turns) noexcept {
  const Index half_samples = 2 * framing.lead + framing.win_length, period = 2 * framing.n_fft;
  for (Index k = 0, delay = 0; k < framing.bins; ++k) {
    turns[k] = -T(delay) / T(period);
    delay += half_samples - (delay + half_samples >= period ? period : 0);
  }
}

}  // namespace

template <class T>
void sinusoidal_frequencies(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                            Spectrograms<T> frequencies) {
  const Index frames = magnitudes.frames, parts = ceil_div(frames, frames_per_task);
  const int threads = job.threads_for(double(magnitudes.rows) * frames * framing.n_fft);
  job.run(threads, magnitudes.rows * parts, [&](Tasks& tasks) {
    FrameReader<T> reader(magnitudes);
    SinusoidalModel<T> model(framing.n_fft, framing.hop_length);
    while (const auto task = tasks.next()) {
      const Index row = *task / parts, first = *task % parts * frames_per_task;
      for (Index t = first; t < std::min(first + frames_per_task, frames); ++t) {
        std::copy_n(model.frequencies(reader(row, t)), framing.bins, frequencies.frame(row, t));
      }
    }
  });
}

template <class T>
void sinusoidal_phase(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                      Spectrograms<T> phases, bool keep_given) {
  using V = Vec<T>;
  const int threads = job.threads_for(double(magnitudes.rows) * magnitudes.frames * framing.n_fft);
  job.run(threads, magnitudes.rows, [&](Tasks& rows) {
    FrameReader<T> reader(magnitudes);
    SinusoidalModel<T> model(framing.n_fft, framing.hop_length);
    Buffer<T> start(padded<T>(framing.bins)), state(padded<T>(framing.bins));
    centred_phase(framing, start.data());
    while (const auto row = rows.next()) {
      state.clear();
      for (Index t = 0; t < magnitudes.frames; ++t) {
        if (t % frames_per_task == 0) job.checkpoint();
        const T* advances = t == 0 ? start.data() : model.advances(reader(*row, t));
        T *latest = state.data(), *frame = phases.frame(*row, t);
        for_each_vector<T>(framing.bins, [&](Index k, Index n) PF_LAMBDA {
          V turns = wrapped(load(latest + k) + load(advances + k));
          V radians = turns * radians_per_turn<T>;
          if (keep_given) {
            const V given = load(frame + k, n);
            radians = select(isnan(given), radians, given);
            turns = select(isnan(given), turns, wrapped(given / radians_per_turn<T>));
          }
          store(latest + k, turns);
          store(frame + k, radians, n);
        });
      }
    }
  });
}

#define PF_INSTANTIATE(T)                                                                         \
  template void sinusoidal_frequencies(Job&, const Framing<T>&, Spectrograms<const T>,            \
                                       Spectrograms<T>);                                          \
  template void sinusoidal_phase(Job&, const Framing<T>&, Spectrograms<const T>, Spectrograms<T>, \
                                 bool);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
