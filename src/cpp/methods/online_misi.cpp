// MISI with a few frames of lookahead (Magron and Virtanen, 2020).
#include "fft/frame_fft.hpp"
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

/// See `OnlineMisi`. With none at all, the fade's last samples would be only magnified error.
constexpr double default_guess = 0.005;

enum OnlineWindowRow { dual, coverage_of_one, online_window_rows };

/// The waveforms that all sources share. The first two outlast a frame.
enum SharedRow { coverage, mixture_sum, mixture, unfade, fill, shared_rows };

/// Moves a waveform one hop into the past.
template <class T>
void shift(T* samples, Index size, Index hop) noexcept {
  std::copy(samples + hop, samples + size, samples);
  std::fill_n(samples + size - hop, hop, T{0});
}

/// Frames that were popped are final, and stay overlap-added in a buffer. The ones that wait are
/// live: each iteration adds them to that buffer, analyses them again, and takes a MISI step.
///
/// That partial sum fades towards its end, where the coverage c by known frames falls from 1 to 0.
/// A source's waveform is taken to be
///
///     (partial sum + guess * (1 - c) * share * mixture) / (c + guess * (1 - c)),
///
/// as if the missing frames held a share of the mixture, with the weight `guess`. The published
/// algorithm is a guess of 1 and equal shares. The default all but undoes the fade, and shares by
/// the sources' power in the newest frame.
template <class T>
class OnlineMisi final : public FrameProcessor<T> {
 public:
  OnlineMisi(const Framing<T>& framing, Sources sources, OnlineMisiSettings settings);

  void push(const Frame<T>& frame) noexcept override;
  void pop(SpectrumSpan<T> sources) override;
  void reset() noexcept override;

 private:
  using V = Vec<T>;

  SpectrumSpan<T> live(Index slot) noexcept { return live_.from(slot, slots_); }
  Range active() const noexcept;

  void start_by_unwrapping(const MixtureFrame<T>& frame, Index slot) noexcept;
  void prepare_iterations() noexcept;
  void set_guess_shares(const MixtureFrame<T>& newest) noexcept;
  void reanalyse(T momentum) noexcept;
  void retire_oldest() noexcept;

  const Framing<T>& framing_;
  OnlineMisiSettings settings_;
  Index sources_, slots_, extent_;
  Index waiting_ = 0;

  MisiRule<T> rule_;
  Appraisal<T> appraisal_;
  SinusoidalModel<T> model_;
  typename FrameFft<T>::Scratch scratch_;
  Rows<T> windows_;

  std::vector<MixtureFrame<T>> frames_;  // oldest first
  Spectra<T> live_;                      // each source's slots in turn
  Spectra<T> wholes_;                    // for each slot, the sum of its sources once analysed
  Spectra<T> retired_;                   // the sources of the last frame popped
  Rows<T> advances_;
  Buffer<T> guess_shares_;

  // Waveforms from the start of the oldest live frame. The last source has none: see
  // `infer_last_source`.
  Rows<T> shared_, final_sums_, partial_sums_, previous_, extrapolated_;
  std::vector<T*> synthesis_targets_;
  std::vector<const T*> analysis_sources_, mixture_frames_;
};

template <class T>
OnlineMisi<T>::OnlineMisi(const Framing<T>& framing, Sources sources, OnlineMisiSettings settings)
    : framing_(framing),
      settings_(settings),
      sources_(sources.count),
      slots_(settings.lookahead + 1),
      extent_(framing.n_fft + settings.lookahead * framing.hop_length),
      rule_(sources_, framing.bins, settings.classic, true),
      appraisal_(sources_, framing.bins, true),
      model_(framing.n_fft, framing.hop_length),
      scratch_(framing.fft().make_scratch()),
      windows_(online_window_rows, framing.n_fft),
      live_(sources_ * slots_, framing.bins),
      wholes_(slots_, framing.bins),
      retired_(sources_, framing.bins),
      advances_(sources_, framing.bins),
      guess_shares_(sources_),
      shared_(shared_rows, extent_),
      final_sums_(sources_ - 1, extent_),
      partial_sums_(sources_ - 1, extent_),
      previous_(sources_ - 1, extent_),
      extrapolated_(sources_ - 1, extent_) {
  // The dual window makes a complete overlap-add the inverse STFT, with nothing to divide by.
  const T* steady_gains = framing.gains(framing.overlap - 1, framing.overlap, nullptr);
  const T* window = framing.analysis_window();
  for (Index i = 0; i < framing.win_length; ++i) {
    const Index n = framing.lead + i;
    const T weight = window[n] * steady_gains[i % framing.hop_length];
    windows_[dual][n] = weight / T(framing.n_fft);
    windows_[coverage_of_one][n] = weight * window[n];
  }
  for (Index slot = 0; slot < slots_; ++slot) {
    frames_.emplace_back(sources, framing.bins);
    mixture_frames_.push_back(shared_[mixture] + slot * framing.hop_length);
  }
  for (Index i = 0; i < (sources_ - 1) * slots_; ++i) {
    const Index start = i % slots_ * framing.hop_length;
    synthesis_targets_.push_back(partial_sums_[i / slots_] + start);
    analysis_sources_.push_back(extrapolated_[i / slots_] + start);
  }
}

/// The samples under the live frames' windows, from the start of a vector.
template <class T>
Range OnlineMisi<T>::active() const noexcept {
  return {framing_.lead / lanes<V> * lanes<V>,
          framing_.lead + (waiting_ - 1) * framing_.hop_length + framing_.win_length};
}

template <class T>
void OnlineMisi<T>::reset() noexcept {
  waiting_ = 0;
  appraisal_.reset();
  retired_.clear();
  shared_.clear();
  final_sums_.clear();
}

template <class T>
void OnlineMisi<T>::push(const Frame<T>& given) noexcept {
  const Index slot = waiting_++, start = slot * framing_.hop_length;
  MixtureFrame<T>& frame = frames_[slot];
  frame.read(given);
  if (!settings_.classic) {
    appraisal_.add(frame);
    frame.amplify(appraisal_.verdict().gains);
  }
  if (settings_.sinusoidal && !frame.has_estimates()) {
    start_by_unwrapping(frame, slot);
  } else {
    rule_.start(frame, live(slot));
  }
  T *sum = shared_[mixture_sum] + start, *covered = shared_[coverage] + start;
  framing_.fft().add_backward(SpectrumSpan<T>{frame.mixture()}, 1, windows_[dual], &sum, scratch_);
  const T* added = windows_[coverage_of_one];
  for_each_vector<T>(framing_.n_fft, [&](Index i, Index n) PF_LAMBDA {
    store(covered + i, load(covered + i, n) + load(added + i), n);
  });
}

/// Where the frame before is silent there is nothing to unwrap, and the mixture's phase serves.
template <class T>
void OnlineMisi<T>::start_by_unwrapping(const MixtureFrame<T>& frame, Index slot) noexcept {
  const SpectrumSpan<T> before = slot > 0 ? live(slot - 1) : retired_.from(0);
  for (Index j = 0; j < frame.given(); ++j) {
    std::copy_n(model_.advances(frame.magnitudes(j)), framing_.bins, advances_[j]);
  }
  mix_given(frame, rule_.start_shares(), live(slot), [&](Index j, Index k) PF_LAMBDA {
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
    for (Index j = 0; j < sources_; ++j) copy(live(0)[j], framing_.bins, sources[j]);
  };
  const MixtureFrame<T>& oldest = frames_[0];
  const std::span<Mismatch> trace = this->trace();
  const Index n_iter = MisiRule<T>::is_settled(oldest) ? 0 : settings_.n_iter;
  n_iter == 0 ? copy_oldest() : prepare_iterations();
  for (Index i = 0; i < n_iter; ++i) {
    if (i % 8 == 0) this->checkpoint();
    reanalyse(i == 0 ? T{0} : MisiRule<T>::momentum(settings_.classic));
    if (!trace.empty()) trace[i] = trace[i] + mismatch(oldest, live(0), framing_.n_fft);
    if (i == n_iter - 1) {
      copy_oldest();
      rule_.last_step(oldest, appraisal_.verdict(), sources);
    }
    for (Index slot = 0; slot < waiting_; ++slot) {
      rule_.step(frames_[slot], appraisal_.verdict(), live(slot));
    }
  }
  retire_oldest();
}

template <class T>
void OnlineMisi<T>::prepare_iterations() noexcept {
  constexpr T epsilon = std::numeric_limits<T>::epsilon();
  const V guess(settings_.classic ? T{1} : T(default_guess));
  const Range range = active();
  for (Index i = range.begin; i < range.end; i += lanes<V>) {
    const V c = load(shared_[coverage] + i), missing = guess * (T{1} - c);
    // Where c is small this magnifies rounding, but the analysis window shrinks it as much again.
    const V x = select(c > V(epsilon * epsilon), load(shared_[mixture_sum] + i) / c, V(0));
    const V gain = T{1} / (c + missing);
    store(shared_[mixture] + i, x);
    store(shared_[unfade] + i, gain);
    store(shared_[fill] + i, gain * missing * x);
  }
  framing_.fft().forward(mixture_frames_.data(), waiting_, framing_.analysis_window(),
                         wholes_.from(0), scratch_);
  for (Index j = 0; j + 1 < sources_; ++j) std::copy_n(final_sums_[j], extent_, partial_sums_[j]);
  set_guess_shares(frames_[waiting_ - 1]);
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
  // With every slot in use, all frames of all sources go in one batch.
  const Index all = (sources_ - 1) * slots_;
  const Index step = waiting_ == slots_ ? all : slots_, count = waiting_ == slots_ ? all : waiting_;
  for (Index i = 0; i < all; i += step) {
    framing_.fft().add_backward(live_.from(i), count, windows_[dual], &synthesis_targets_[i],
                                scratch_);
  }
  const Range range = active();
  const T *gains = shared_[unfade], *fills = shared_[fill];
  for (Index j = 0; j + 1 < sources_; ++j) {
    T *partial = partial_sums_[j], *previous = previous_[j], *extrapolated = extrapolated_[j];
    const T* final_sum = final_sums_[j];
    const V share(guess_shares_[j]);
    for (Index i = range.begin; i < range.end; i += lanes<V>) {
      const V s = load(partial + i) * load(gains + i) + share * load(fills + i);
      store(extrapolated + i, s + momentum * (s - load(previous + i)));
      store(previous + i, s);
      store(partial + i, load(final_sum + i));  // ready for the next iteration
    }
  }
  for (Index i = 0; i < all; i += step) {
    framing_.fft().forward(&analysis_sources_[i], count, framing_.analysis_window(), live_.from(i),
                           scratch_);
  }
  for (Index slot = 0; slot < waiting_; ++slot) {
    infer_last_source(frames_[slot], wholes_[slot], live(slot));
  }
}

template <class T>
void OnlineMisi<T>::retire_oldest() noexcept {
  const Index hop = framing_.hop_length;
  for (Index j = 0; j + 1 < sources_; ++j) {
    T* sum = final_sums_[j];
    framing_.fft().add_backward(live_.from(j * slots_), 1, windows_[dual], &sum, scratch_);
    shift(sum, extent_, hop);
  }
  shift(shared_[coverage], extent_, hop);
  shift(shared_[mixture_sum], extent_, hop);
  for (Index j = 0; j < sources_; ++j) {
    if (settings_.sinusoidal) copy(live(0)[j], framing_.bins, retired_[j]);
    for (Index slot = 1; slot < waiting_; ++slot)
      copy(live(slot)[j], framing_.bins, live(slot - 1)[j]);
  }
  std::rotate(frames_.begin(), frames_.begin() + 1, frames_.begin() + waiting_);
  --waiting_;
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
