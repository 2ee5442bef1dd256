#include "training/distances.hpp"

#include <array>
#include <vector>

#include "phase/phasor.hpp"
#include "runtime/row_parts.hpp"
#include "transform/adjoint_sweep.hpp"

namespace phasefast {
namespace {

/// `max`, which keeps a NaN on every processor.
template <class V>
PF_INLINE V floored(V power, V floor) noexcept {
  return select(power < floor, floor, power);
}

/// Adds one frame's terms to `sums`, from the two rows of powers.
template <class T>
void add_distances(const T* powers, const T* other_powers, Index bins, Vec<T> floor,
                   std::span<double> sums) noexcept {
  using V = Vec<T>;
  V squared(T{0}), energy(T{0}), logarithmic(T{0}), linear(T{0});
  for_each_vector<T>(bins, [&](Index k, Index n) PF_LAMBDA {
    // Lanes beyond the last bin are the floor in both, so they differ by nothing.
    const V p = floored(load(powers + k, n), floor), q = floored(load(other_powers + k, n), floor);
    const V difference = sqrt(p) - sqrt(q);
    squared = fma(difference, difference, squared);
    energy += n < lanes<V> ? select(lane_numbers<V>() < V(T(n)), p, V(0)) : p;
    logarithmic += abs(log(p / q));
    linear += abs(difference);
  });
  sums[Distances<T>::squared] += reduce_add(squared);
  sums[Distances<T>::energy] += reduce_add(energy);
  sums[Distances<T>::logarithmic] += reduce_add(logarithmic) / 2;
  sums[Distances<T>::linear] += reduce_add(linear);
}

/// The gradient of a in its bin A is A / a.
template <class T>
class DistanceGradientRule {
  using V = Vec<T>;
  using D = Distances<T>;

 public:
  DistanceGradientRule(const Framing<T>& framing, const D& distances, Signals<const T> of_sums)
      : distances_(distances),
        of_sums_(of_sums),
        analysis_(framing, batch_size(framing)),
        others_(batch_size(framing), framing.bins) {}

  void operator()(FrameBatch batch, SpectrumSpan<T> spectra,
                  typename FrameFft<T>::Scratch& scratch) noexcept {
    analysis_(distances_.signals[batch.row], batch.first, batch.count, spectra, scratch);
    analysis_(distances_.others[batch.row], batch.first, batch.count, others_.from(0), scratch);
    const std::span<const T> weights = of_sums_[batch.row];
    const V floor(distances_.floor), of_squared(2 * weights[D::squared]),
        of_energy(2 * weights[D::energy]), of_logarithmic(weights[D::logarithmic]),
        of_linear(weights[D::linear]);
    for (Index i = 0; i < batch.count; ++i) {
      const Spectrum<T> spectrum = spectra[i], other = others_[i];
      for (Index k = 0, bins = distances_.framing.bins; k < bins; k += lanes<V>) {
        const Complex<V> z = load(spectrum + k);
        const V power = norm(z);
        const V p = floored(power, floor), q = floored(norm(load(other + k)), floor);
        const V a = sqrt(p), difference = a - sqrt(q), inverse = T{1} / a;
        const V of_distance = fma(of_logarithmic, inverse, of_linear) ^ (difference & V(T{-0.0}));
        const V of_a = fma(of_squared, difference, select(p == q, V(0), of_distance));
        store(spectrum + k, z * select(power < floor, V(0), fma(of_a, inverse, of_energy)));
      }
    }
  }

 private:
  const D& distances_;
  Signals<const T> of_sums_;
  Analysis<T> analysis_;
  Spectra<T> others_;
};

}  // namespace

template <class T>
void Distances<T>::run(Job& job, Signals<T> sums) const {
  // About 0.3 ms of work, so that two threads can share a short call evenly.
  constexpr Index samples_per_part = 1 << 18;
  const Index frames = framing.frame_count(signals.length), size = batch_size(framing);
  const RowParts parts{signals.rows, frames,
                       round_up(ceil_div(samples_per_part, framing.n_fft), size)};
  std::vector<std::array<double, terms>> of_parts(parts.count());
  const int threads = job.threads_for(2.0 * signals.rows * frames * framing.n_fft);
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    Analysis<T> analysis(framing, size);
    auto scratch = framing.fft().make_scratch();
    Rows<T> powers(2 * size, framing.bins);
    const LengthSpan<T> ours{powers[0], powers.stride(), true};
    const LengthSpan<T> theirs{powers[size], powers.stride(), true};
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      for (Index t = first; t < end; t += size) {
        const Index count = std::min(size, end - t);
        analysis(signals[row], t, count, ours, scratch);
        analysis(others[row], t, count, theirs, scratch);
        for (Index i = 0; i < count; ++i) {
          add_distances<T>(ours[i], theirs[i], framing.bins, floor, of_parts[*task]);
        }
      }
    }
  });
  for (Index row = 0; row < signals.rows; ++row) {
    for (Index term = 0; term < terms; ++term) {
      double sum = 0;
      for (Index i = 0; i < parts.per_row(); ++i) sum += of_parts[row * parts.per_row() + i][term];
      sums[row][term] = T(sum);
    }
  }
}

template <class T>
void Distances<T>::gradient(Job& job, Signals<const T> of_sums, Signals<T> of_signals) const {
  const AdjointSweep<T> sweep{.framing = framing,
                              .frames = framing.frame_count(signals.length),
                              .output = of_signals,
                              .transforms = 3};
  sweep.template run_with<DistanceGradientRule<T>>(job, *this, of_sums);
}

template struct Distances<float>;
template struct Distances<double>;

}  // namespace phasefast
