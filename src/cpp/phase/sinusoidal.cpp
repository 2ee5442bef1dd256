#include "phase/sinusoidal.hpp"

#include <vector>

#include "phase/onset.hpp"
#include "phase/phasor.hpp"
#include "phase/sinusoidal_model.hpp"
#include "runtime/relay.hpp"
#include "transform/frame_reader.hpp"

namespace phasefast {
namespace {

/// Enough to spread the cost of a task, and of the frame before it that it must read again.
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

/// Moves the `latest` phases on, in turns, and writes them in `radians`. With `keep_given`, what is
/// there already and is not NaN holds instead.
template <class T>
void advance(T* latest, const T* advances, Index bins, bool keep_given, T* radians) noexcept {
  using V = Vec<T>;
  for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
    V turns = wrapped(load(latest + k) + load(advances + k));
    V angles = turns * radians_per_turn<T>;
    if (keep_given) {
      const V given = load(radians + k, n);
      angles = select(isnan(given), angles, given);
      turns = select(isnan(given), turns, wrapped(given / radians_per_turn<T>));
    }
    store(latest + k, turns);
    store(radians + k, angles, n);
  });
}

/// Compares each frame's phases with those that the model predicts from the frame before.
template <class T>
class AgreementMeter {
  using V = Vec<T>;

 public:
  struct Sums {
    double cosines = 0, count = 0;
  };

  explicit AgreementMeter(const Framing<T>& framing)
      : bins_(framing.bins),
        model_(framing.n_fft, framing.hop_length),
        phasors_(2, bins_),
        magnitudes_(padded<T>(bins_)),
        chosen_(padded<T>(bins_)) {}

  /// A bin of zero has no phase: its phasor is left at zero, and it is not counted.
  void read(const std::complex<T>* frame) noexcept {
    newest_ = 1 - newest_;
    const Spectrum<T> phasors = phasors_[newest_];
    for_each_vector<T>(bins_, [&](Index k, Index n) PF_LAMBDA {
      const Complex<V> z = load(frame + k, n);
      const V magnitude = magnitude_of(z);
      store(&magnitudes_[k], magnitude);
      store(phasors + k, z * select(magnitude > V(0), T{1} / magnitude, V(0)));
    });
  }

  /// Adds the comparison of the last two frames read.
  void add_to(Sums& sums) noexcept {
    const Spectrum<T> rotations = model_.rotations(magnitudes_.data());
    const Spectrum<T> now = phasors_[newest_], before = phasors_[1 - newest_];
    chosen_.clear();
    for (const T peak : model_.peak_bins()) {
      std::fill_n(&chosen_[static_cast<Index>(peak) - 1], 3, T{1});
    }
    V cosines(T{0}), count(T{0});
    for (Index k = 0; k < bins_; k += lanes<V>) {
      const Complex<V> error = times_conj(load(now + k), load(before + k) * load(rotations + k));
      const V weight = select(norm(error) > V(0), load(&chosen_[k]), V(0));
      cosines += weight * error.re;
      count += weight;
    }
    sums.cosines += xsimd::reduce_add(cosines);
    sums.count += xsimd::reduce_add(count);
  }

 private:
  Index bins_, newest_ = 0;
  SinusoidalModel<T> model_;
  Spectra<T> phasors_;
  Buffer<T> magnitudes_, chosen_;
};

}  // namespace

template <class T>
void sinusoidal_frequencies(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                            Spectrograms<T> frequencies) {
  const Index frames = magnitudes.frames;
  const RowParts parts{magnitudes.rows, frames, frames_per_task};
  const int threads = job.threads_for(double(magnitudes.rows) * frames * framing.n_fft);
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    FrameReader<T> reader(magnitudes);
    SinusoidalModel<T> model(framing.n_fft, framing.hop_length);
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      for (Index t = first; t < end; ++t) {
        std::copy_n(model.frequencies(reader(row, t)), framing.bins, frequencies.frame(row, t));
      }
    }
  });
}

template <class T>
void sinusoidal_phase(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
                      Spectrograms<T> phases, bool keep_given) {
  const Index frames = magnitudes.frames, bins = framing.bins;
  const Index tile = std::min(frames_per_tile<T>(bins), frames);
  Relay<T> relay(job, {magnitudes.rows, frames, tile}, bins);
  const int threads = relay.threads_for(double(magnitudes.rows) * frames * framing.n_fft);
  job.run(threads, relay.count(), [&](Tasks& tasks) {
    FrameReader<T> reader(magnitudes);
    SinusoidalModel<T> model(framing.n_fft, framing.hop_length);
    Rows<T> advances(tile, bins);
    while (const auto task = tasks.next()) {
      const auto part = relay[*task];
      for (Index t = part.begin; t < part.end; ++t) {
        const T* frame = reader(part.row, t);
        t == 0 ? centred_phase(framing, advances[0])
               : void(std::copy_n(model.advances(frame), bins, advances[t - part.begin]));
        prefetch(phases.frame(part.row, t), 0, bins);
      }
      relay.take_turn(part, [&](T* latest) {
        for (Index t = part.begin; t < part.end; ++t) {
          advance(latest, advances[t - part.begin], bins, keep_given, phases.frame(part.row, t));
        }
      });
    }
  });
}

template <class T>
void sinusoidal_agreement(Job& job, const Framing<T>& framing,
                          Spectrograms<const std::complex<T>> spectrograms,
                          std::span<double> agreements) {
  using Sums = typename AgreementMeter<T>::Sums;
  const Index frames = spectrograms.frames;
  const RowParts parts{spectrograms.rows, frames, frames_per_task};
  std::vector<Sums> sums(parts.count());
  const int threads = job.threads_for(double(spectrograms.rows) * frames * framing.n_fft);
  job.run(threads, std::ssize(sums), [&](Tasks& tasks) {
    FrameReader<std::complex<T>> reader(spectrograms);
    AgreementMeter<T> meter(framing);
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      meter.read(reader(row, first));
      for (Index t = first + 1; t <= std::min(end, frames - 1); ++t) {
        meter.read(reader(row, t));
        meter.add_to(sums[*task]);
      }
    }
  });
  for (Index row = 0; row < spectrograms.rows; ++row) {
    double cosines = 0, count = 0;
    for (const Sums& part : std::span(sums).subspan(row * parts.per_row(), parts.per_row())) {
      cosines += part.cosines;
      count += part.count;
    }
    agreements[row] = cosines / std::max(count, 1.0);
  }
}

template <class T>
void detect_onsets(Job& job, Spectrograms<const T> magnitudes, Signals<bool> onsets) {
  const Index bins = magnitudes.bins;
  const int threads = job.threads_for(double(magnitudes.rows) * magnitudes.frames * bins);
  const RowParts parts{magnitudes.rows, magnitudes.frames, 8 * frames_per_task};
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    FrameReader<T> reader(magnitudes);
    Buffer<T> before(padded<T>(bins));
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      before.clear();
      if (first > 0) std::copy_n(reader(row, first - 1), bins, before.data());
      for (Index t = first; t < end; ++t) {
        const T* frame = reader(row, t);
        onsets[row][t] = is_onset(before.data(), frame, bins);
        std::copy_n(frame, bins, before.data());
      }
    }
  });
}

#define PF_INSTANTIATE(T)                                                                          \
  template void sinusoidal_agreement(Job&, const Framing<T>&, Spectrograms<const std::complex<T>>, \
                                     std::span<double>);                                           \
  template void detect_onsets(Job&, Spectrograms<const T>, Signals<bool>);                         \
  template void sinusoidal_frequencies(Job&, const Framing<T>&, Spectrograms<const T>,             \
                                       Spectrograms<T>);                                           \
  template void sinusoidal_phase(Job&, const Framing<T>&, Spectrograms<const T>, Spectrograms<T>,  \
                                 bool);
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast
