// Phase unwrapping with iterations (Magron, Badeau and David, 2018).
#include "phase/onset.hpp"
#include "phase/sinusoidal_model.hpp"
#include "separation/separator.hpp"

namespace phasefast {
namespace {

/// Where the phases of a frame start, unless it is an onset.
enum class PuIterStart { sinusoidal, mixture, random };

struct PuIterSettings {
  Index n_iter;
  PuIterStart start;
  /// A random phase depends only on this, its frame, its source and its bin.
  std::uint32_t seed;
};

/// Mixes the bits of a counter: MurmurHash3's last step. Compilers vectorise a loop of these.
constexpr std::uint32_t scrambled(std::uint32_t x) noexcept {
  x = (x ^ x >> 16) * 0x85ebca6bU;
  x = (x ^ x >> 13) * 0xc2b2ae35U;
  return x ^ x >> 16;
}

template <class T>
void random_turns(std::uint32_t seed, Index draw, Index count, T* turns) noexcept {
  const std::uint32_t key = scrambled(scrambled(seed) + static_cast<std::uint32_t>(draw));
  for (Index k = 0; k < count; ++k) {
    const auto bits = static_cast<std::int32_t>(scrambled(key + static_cast<std::uint32_t>(k)));
    turns[k] = T(bits) * T(0x1p-32);
  }
}

/// Repeats Y_j = V_j unit(Y_j + V_j^2 / sum(V^2) (X - sum(Y))) in each bin. The result has the
/// magnitudes V, so it does not quite sum to the mixture X, and its waveforms are not to be made
/// to.
///
/// Phases are held as unit phasors, measured from the mixture's. Sources that all have the
/// mixture's phase are at a saddle point, which rounding would tip one way or the other; measured
/// so, they are exactly real and stay so.
template <class T>
class PuIter final : public FrameProcessor<T> {
  using V = Vec<T>;

 public:
  static constexpr Index rows_per_source = MixtureFrame<T>::rows_per_source + 9;

  PuIter(const Framing<T>& framing, Sources sources, PuIterSettings settings);

  void push(const Frame<T>& given) noexcept override;
  void pop(SpectrumSpan<T> sources) override;
  void reset() noexcept override;

 private:
  void start_phases(const MixtureFrame<T>& frame, Index j, Index t) noexcept;
  void prepare_iterations(const MixtureFrame<T>& frame) noexcept;
  void iterate(Range bins) noexcept;
  Mismatch mixing_error(Range bins) noexcept;

  Index sources_, bins_;
  PuIterSettings settings_;
  MixtureFrame<T> frame_;
  SinusoidalModel<T> model_;

  Spectra<T> phasors_, latest_;  // the frame in hand, and the result for the one before
  Rows<T> magnitudes_;
  Spectra<T> mixture_phasors_;
  Buffer<T> turns_;

  // These are times `scales_`, which keep each bin's squares in range.
  Buffer<T> scales_, mixture_lengths_;
  Rows<T> lengths_, gains_;  // V, and V / sum(V^2)
  Spectra<T> errors_;
};

template <class T>
PuIter<T>::PuIter(const Framing<T>& framing, Sources sources, PuIterSettings settings)
    : sources_(sources.count),
      bins_(framing.bins),
      settings_(settings),
      frame_(sources, framing.bins),
      model_(framing.n_fft, framing.hop_length),
      phasors_(sources_, bins_),
      latest_(sources_, bins_),
      magnitudes_(sources_, bins_),
      mixture_phasors_(1, bins_),
      turns_(padded<T>(bins_)),
      scales_(padded<T>(bins_)),
      mixture_lengths_(padded<T>(bins_)),
      lengths_(sources_, bins_),
      gains_(sources_, bins_),
      errors_(1, bins_) {}

template <class T>
void PuIter<T>::reset() noexcept {
  latest_.clear();
  magnitudes_.clear();
}

template <class T>
void PuIter<T>::push(const Frame<T>& given) noexcept {
  MixtureFrame<T>& frame = frame_;
  frame.read(given);
  for (Index k = 0; k < bins_; k += lanes<V>) {
    store(mixture_phasors_[0] + k, with_magnitude(load(frame.mixture() + k), V(1)));
  }
  for (Index j = 0; j < sources_; ++j) {
    start_phases(frame, j, given.number);
    std::copy_n(frame.magnitudes(j), bins_, magnitudes_[j]);
  }
  prepare_iterations(frame);
}

template <class T>
void PuIter<T>::start_phases(const MixtureFrame<T>& frame, Index j, Index t) noexcept {
  const Spectrum<T> phasors = phasors_[j], mixture = mixture_phasors_[0], before = latest_[j];
  // Where `phase_of` is zero it has no phase, and the mixture's serves.
  const auto start_from = [&](const auto& phase_of) PF_LAMBDA {
    for_each_vector<T>(bins_, [&](Index k, Index n) PF_LAMBDA {
      store(phasors + k, with_magnitude(times_conj(phase_of(k, n), load(mixture + k)), V(1)));
    });
  };
  const RowOnsets<T> onsets = this->onsets();
  const bool onset = onsets.has_marks() ? onsets.is_marked(j, t)
                                        : is_onset(magnitudes_[j], frame.magnitudes(j), bins_);
  if (const T* radians = onsets.phases(j, t); onset && radians) {
    start_from([&](Index k, Index n) PF_LAMBDA { return phasor(load(radians + k, n)); });
  } else if (frame.has_estimates()) {
    start_from([&](Index k, Index) PF_LAMBDA { return load(frame.estimate(j) + k); });
  } else if (onset || settings_.start == PuIterStart::mixture) {
    std::fill_n(phasors.re, padded<T>(bins_), T{1});
    std::fill_n(phasors.im, padded<T>(bins_), T{0});
  } else if (settings_.start == PuIterStart::random) {
    random_turns(settings_.seed, t * sources_ + j, bins_, turns_.data());
    start_from([&](Index k, Index)
                   PF_LAMBDA { return phasor(load(&turns_[k]) * radians_per_turn<T>); });
  } else {
    const Spectrum<T> rotations = model_.rotations(frame.magnitudes(j));
    start_from([&](Index k, Index) PF_LAMBDA { return load(before + k) * load(rotations + k); });
  }
}

template <class T>
void PuIter<T>::prepare_iterations(const MixtureFrame<T>& frame) noexcept {
  const V least_power(T(1e-30));  // of sources that are nothing beside the mixture
  for (Index k = 0; k < bins_; k += lanes<V>) {
    const V mixture = times_conj(load(frame.mixture() + k), load(mixture_phasors_[0] + k)).re;
    const V scale = normalizer(max(mixture, load(frame.total() + k)));
    Complex<V> error{mixture * scale, T{0}};
    store(&scales_[k], scale);
    store(&mixture_lengths_[k], error.re);
    V power(T{0});
    for (Index j = 0; j < sources_; ++j) {
      const V length = load(magnitudes_[j] + k) * scale;
      store(lengths_[j] + k, length);
      power += length * length;
      error = error - load(phasors_[j] + k) * length;
    }
    store(errors_[0] + k, error);
    const V reciprocal = T{1} / max(power, least_power);
    for (Index j = 0; j < sources_; ++j) store(gains_[j] + k, load(lengths_[j] + k) * reciprocal);
  }
}

template <class T>
void PuIter<T>::iterate(Range bins) noexcept {
  const Index count = sources_, stride = lengths_.stride();
  const SpectrumSpan<T> phasors = phasors_.from(0);
  const Spectrum<T> errors = errors_[0];
  const T *lengths = lengths_[0], *gains = gains_[0], *mixture = mixture_lengths_.data();
  // Far too small to change a phasor, but it gives zero the phase 0 at the cost of one addition.
  constexpr T epsilon = std::numeric_limits<T>::epsilon(), nudge = epsilon * epsilon / 1000;
  for (Index k = bins.begin; k < bins.end; k += lanes<V>) {
    const Complex<V> error = load(errors + k);
    Complex<V> next_error{load(mixture + k), T{0}};
    for (Index j = 0; j < count; ++j) {
      Complex<V> z = load(phasors[j] + k) + error * load(gains + j * stride + k);
      z.re += nudge;
      z = z * inverse_sqrt(norm(z));
      store(phasors[j] + k, z);
      next_error = next_error - z * load(lengths + j * stride + k);
    }
    store(errors + k, next_error);
  }
}

template <class T>
Mismatch PuIter<T>::mixing_error(Range bins) noexcept {
  Mismatch sum;
  for (Index k = bins.begin; k < bins.end; ++k) {
    const double scale = scales_[k], mixture = mixture_lengths_[k] / scale;
    const double re = errors_[0].re[k] / scale, im = errors_[0].im[k] / scale;
    sum = sum + Mismatch{re * re + im * im, mixture * mixture};
  }
  return sum;
}

template <class T>
void PuIter<T>::pop(SpectrumSpan<T> sources) {
  // A band is narrow enough to stay in the first-level cache through all of its iterations, and
  // wide enough that no vector waits for its own last square root.
  constexpr Index widest_band = 160;
  const Index band = round_up(ceil_div(bins_, ceil_div(bins_, widest_band)), lanes<V>);
  const std::span<Mismatch> trace = this->trace();
  for (Index first = 0; first < bins_; first += band) {
    const Range bins{first, std::min(first + band, bins_)};
    for (Index i = 0; i < settings_.n_iter; ++i) {
      if (i % 64 == 63) this->checkpoint();
      if (!trace.empty()) trace[i] = trace[i] + mixing_error(bins);
      iterate(bins);
    }
  }
  for (Index j = 0; j < sources_; ++j) {
    for (Index k = 0; k < bins_; k += lanes<V>) {
      const Complex<V> direction = load(phasors_[j] + k) * load(mixture_phasors_[0] + k);
      const Complex<V> source = direction * load(magnitudes_[j] + k);
      store(latest_[j] + k, source);
      store(sources[j] + k, source);
    }
  }
}

}  // namespace

/// Its loss is the mixing error, relative to the mixture.
template <class T>
Method<T> pu_iter_method(const Framing<T>& framing, Index, const Settings& settings) {
  const PuIterSettings own{settings.integer("n_iter"), PuIterStart(settings.integer("start", 0, 2)),
                           std::uint32_t(settings.integer("seed"))};
  Method<T> method =
      separator_method<PuIter<T>>(framing, settings, PuIter<T>::rows_per_source, own);
  method.iterations = own.n_iter;
  method.sums_to_input = false;
  return method;
}

PF_METHOD(pu_iter)

}  // namespace phasefast
