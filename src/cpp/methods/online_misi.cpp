// MISI with a few frames of lookahead (Magron and Virtanen, 2020).
#include "phase/live_frames.hpp"
#include "phase/sinusoidal_model.hpp"
#include "separation/misi_rule.hpp"
#include "separation/separator.hpp"

namespace phasefast {
namespace {

struct OnlineMisiSettings {
  Index lookahead, n_iter;
  /// Start each frame from the one before by the sinusoidal model, not from the mixture's phase.
  bool sinusoidal;
  bool classic;
};

/// The waveforms that all sources share. The first outlasts a frame.
enum SharedRow { mixture_sum, mixture, fill, shared_rows };

/// Each iteration analyses the `LiveFrames` again, and takes a MISI step.
///
/// The frames still to come are guessed to hold a share of the mixture. The published algorithm is
/// a guess of 1 and equal shares. The default is a slight guess, and shares by the sources' power
/// in the newest frame.
template <class T>
class OnlineMisi final : public FrameProcessor<T> {
 public:
  OnlineMisi(const Framing<T>& framing, Sources sources, OnlineMisiSettings settings);

  void push(const Frame<T>& frame) noexcept override;
  void pop(SpectrumSpan<T> sources) override;
  void reset() noexcept override;

 private:
  using V = Vec<T>;

  void start_by_unwrapping(const MixtureFrame<T>& frame, Index slot) noexcept;
  void prepare_iterations() noexcept;
  void set_guess_shares(const MixtureFrame<T>& newest) noexcept;
  void reanalyse(T momentum) noexcept;
  void retire_oldest() noexcept;

  const Framing<T>& framing_;
  OnlineMisiSettings settings_;
  Index sources_;

  MisiRule<T> rule_;
  Appraisal<T> appraisal_;
  SinusoidalModel<T> model_;

  std::vector<MixtureFrame<T>> frames_;  // oldest first
  LiveFrames<T> live_;                   // the last source has no waveform: see `infer_last_source`
  Spectra<T> wholes_;                    // for each slot, the sum of its sources once analysed
  Spectra<T> retired_;                   // the sources of the last frame popped
  Rows<T> advances_;
  Buffer<T> guess_shares_;

  Rows<T> shared_;  // from the start of the oldest live frame
  std::vector<const T*> mixture_frames_;
};

template <class T>
OnlineMisi<T>::OnlineMisi(const Framing<T>& framing, Sources sources, OnlineMisiSettings settings)
    : framing_(framing),
      settings_(settings),
      sources_(sources.count),
      rule_(sources_, framing.bins, settings.classic, true),
      appraisal_(sources_, framing.bins, true),
      model_(framing.n_fft, framing.hop_length),
      live_(framing, settings.lookahead, sources_, sources_ - 1),
      wholes_(settings.lookahead + 1, framing.bins),
      retired_(sources_, framing.bins),
      advances_(sources_, framing.bins),
      guess_shares_(sources_),
      shared_(shared_rows, live_.extent()) {
  for (Index slot = 0; slot <= settings.lookahead; ++slot) {
    frames_.emplace_back(sources, framing.bins);
    mixture_frames_.push_back(shared_[mixture] + slot * framing.hop_length);
  }
}

template <class T>
void OnlineMisi<T>::reset() noexcept {
  live_.reset();
  appraisal_.reset();
  retired_.clear();
  shared_.clear();
}

template <class T>
void OnlineMisi<T>::push(const Frame<T>& given) noexcept {
  const Index slot = live_.admit();
  MixtureFrame<T>& frame = frames_[slot];
  frame.read(given);
  if (!settings_.classic) {
    appraisal_.add(frame);
    frame.amplify(appraisal_.verdict().gains);
  }
  if (settings_.sinusoidal && !frame.has_estimates()) {
    start_by_unwrapping(frame, slot);
  } else {
    rule_.start(frame, live_[slot]);
  }
  live_.add(frame.mixture(), slot, shared_[mixture_sum]);
}

/// Where the frame before is silent there is nothing to unwrap, and the mixture's phase serves.
template <class T>
void OnlineMisi<T>::start_by_unwrapping(const MixtureFrame<T>& frame, Index slot) noexcept {
  const SpectrumSpan<T> before = slot > 0 ? live_[slot - 1] : retired_.from(0);
  for (Index j = 0; j < frame.given(); ++j) {
    std::copy_n(model_.advances(frame.magnitudes(j)), framing_.bins, advances_[j]);
  }
  mix_given(frame, rule_.start_shares(), live_[slot], [&](Index j, Index k) PF_LAMBDA {
    const Complex<V> z = load(before[j] + k), x = load(frame.mixture() + k);
    const Complex<V> unwrapped = z * phasor(load(advances_[j] + k) * radians_per_turn<T>);
    const auto silent = max(abs(z.re), abs(z.im)) == V(0);
    return with_magnitude({select(silent, x.re, unwrapped.re), select(silent, x.im, unwrapped.im)},
                          load(frame.magnitudes(j) + k));
  });
}

template <class T>
void OnlineMisi<T>::pop(SpectrumSpan<T> sources) {
  const auto copy_oldest = [&] {
    for (Index j = 0; j < sources_; ++j) copy(live_[0][j], framing_.bins, sources[j]);
  };
  const MixtureFrame<T>& oldest = frames_[0];
  const std::span<Mismatch> trace = this->trace();
  const Index n_iter = MisiRule<T>::is_settled(oldest) ? 0 : settings_.n_iter;
  n_iter == 0 ? copy_oldest() : prepare_iterations();
  for (Index i = 0; i < n_iter; ++i) {
    if (i % 8 == 0) this->checkpoint();
    reanalyse(i == 0 ? T{0} : MisiRule<T>::momentum(settings_.classic));
    if (!trace.empty()) trace[i] = trace[i] + mismatch(oldest, live_[0], framing_.n_fft);
    if (i == n_iter - 1) {
      copy_oldest();
      rule_.last_step(oldest, appraisal_.verdict(), sources);
    }
    for (Index slot = 0; slot < live_.waiting(); ++slot) {
      rule_.step(frames_[slot], appraisal_.verdict(), live_[slot]);
    }
  }
  retire_oldest();
}

template <class T>
void OnlineMisi<T>::prepare_iterations() noexcept {
  constexpr T epsilon = std::numeric_limits<T>::epsilon();
  const T guess = settings_.classic ? T{1} : T(slight_guess);
  live_.prepare(guess);
  const Range range = live_.active();
  for (Index i = range.begin; i < range.end; i += lanes<V>) {
    const V c = load(live_.coverage() + i), missing = guess * (T{1} - c);
    // Where c is small this magnifies rounding, but the analysis window shrinks it as much again.
    const V x = select(c > V(epsilon * epsilon), load(shared_[mixture_sum] + i) / c, V(0));
    store(shared_[mixture] + i, x);
    store(shared_[fill] + i, load(live_.unfade() + i) * missing * x);
  }
  live_.analyse(mixture_frames_.data(), live_.waiting(), wholes_.from(0));
  set_guess_shares(frames_[live_.waiting() - 1]);
}

template <class T>
void OnlineMisi<T>::set_guess_shares(const MixtureFrame<T>& newest) noexcept {
  T* shares = guess_shares_.data();
  std::fill_n(shares, sources_, T{1});
  if (!settings_.classic && newest.peak() > 0) {
    const V scale = normalizer(V(newest.peak()));
    for (Index j = 0; j < sources_; ++j) {
      V power(T{0});
      for (Index k = 0; k < framing_.bins; k += lanes<V>) {
        const V magnitude = load(newest.magnitudes(j) + k) * scale;
        power += magnitude * magnitude;
      }
      shares[j] = xsimd::reduce_add(power);
    }
  }
  const T sum = std::accumulate(shares, shares + sources_, T{0});
  for (Index j = 0; j < sources_; ++j) shares[j] /= sum;
}

/// Replaces the live frames by the spectra of the waveforms that they make.
template <class T>
void OnlineMisi<T>::reanalyse(T momentum) noexcept {
  live_.reanalyse(momentum, shared_[fill], guess_shares_.data());
  for (Index slot = 0; slot < live_.waiting(); ++slot) {
    infer_last_source(frames_[slot], wholes_[slot], live_[slot]);
  }
}

template <class T>
void OnlineMisi<T>::retire_oldest() noexcept {
  for (Index j = 0; settings_.sinusoidal && j < sources_; ++j) {
    copy(live_[0][j], framing_.bins, retired_[j]);
  }
  std::rotate(frames_.begin(), frames_.begin() + 1, frames_.begin() + live_.waiting());
  live_.shift(shared_[mixture_sum]);
  live_.retire();
}

}  // namespace

template <class T>
Method<T> online_misi_method(const Framing<T>& framing, Index, const Settings& settings) {
  const OnlineMisiSettings own{settings.count("lookahead"), settings.integer("n_iter"),
                               settings.flag("sinusoidal"), settings.flag("classic")};
  // Each slot has a frame and live spectra. Four waveforms span the slots, and the rule has rows
  // too.
  const Index waveform = ceil_div(framing.n_fft + own.lookahead * framing.hop_length, framing.bins);
  const Index rows =
      (own.lookahead + 1) * (MixtureFrame<T>::rows_per_source + 2) + 4 * waveform + 10;
  Method<T> method = separator_method<OnlineMisi<T>>(framing, settings, rows, own);
  method.delay = own.lookahead;
  method.iterations = own.n_iter;
  return method;
}

PF_METHOD(online_misi)

}  // namespace phasefast
