// The frames that an online method may still change, and the waveforms that they make.
#pragma once

#include <vector>

#include "fft/frame_fft.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// See `LiveFrames`. It all but undoes the fade. With no guess at all, the fade's last samples
/// would be only magnified error.
inline constexpr double slight_guess = 0.005;

/// Frames that were retired are final, and stay overlap-added in a buffer. The ones that wait are
/// live: each iteration adds them to that buffer and analyses them again.
///
/// That partial sum fades towards its end, where the coverage c by known frames falls from 1 to 0.
/// A waveform is taken to be
///
///     (partial sum + guess * (1 - c) * what the missing frames hold) / (c + guess * (1 - c)).
///
/// All waveforms are `padded` rows that begin at the start of the oldest live frame.
template <class T>
class LiveFrames {
  using V = Vec<T>;

 public:
  /// Each frame has `spectra`, of which the first `signals` make waveforms.
  LiveFrames(const Framing<T>& framing, Index lookahead, Index spectra, Index signals)
      : framing_(framing),
        spectra_(spectra),
        signals_(signals),
        slots_(lookahead + 1),
        extent_(framing.n_fft + lookahead * framing.hop_length),
        scratch_(framing.fft().make_scratch()),
        windows_(window_rows, framing.n_fft),
        live_(spectra * slots_, framing.bins),
        fade_(fade_rows, extent_),
        final_sums_(signals, extent_),
        partial_sums_(signals, extent_),
        previous_(signals, extent_),
        extrapolated_(signals, extent_) {
    // The dual window makes a complete overlap-add the inverse STFT, with nothing to divide by.
    const T* steady_gains = framing.gains(framing.overlap - 1, framing.overlap, nullptr);
    const T* window = framing.analysis_window();
    for (Index i = 0; i < framing.win_length; ++i) {
      const Index n = framing.lead + i;
      const T weight = window[n] * steady_gains[i % framing.hop_length];
      windows_[dual][n] = weight / T(framing.n_fft);
      windows_[coverage_of_one][n] = weight * window[n];
    }
    for (Index i = 0; i < signals * slots_; ++i) {
      const Index start = i % slots_ * framing.hop_length;
      synthesis_targets_.push_back(partial_sums_[i / slots_] + start);
      analysis_sources_.push_back(extrapolated_[i / slots_] + start);
    }
  }

  /// The number of live frames. The oldest is in slot 0.
  Index waiting() const noexcept { return waiting_; }
  SpectrumSpan<T> operator[](Index slot) noexcept { return live_.from(slot, slots_); }

  /// The length of a waveform.
  Index extent() const noexcept { return extent_; }
  const T* coverage() const noexcept { return fade_[covered]; }
  /// The divisor's reciprocal, once `prepare` has been called.
  const T* unfade() const noexcept { return fade_[unfading]; }

  /// The samples under the live frames' windows, from the start of a vector.
  Range active() const noexcept {
    return {framing_.lead / lanes<V> * lanes<V>,
            framing_.lead + (waiting_ - 1) * framing_.hop_length + framing_.win_length};
  }

  void reset() noexcept {
    waiting_ = 0;
    fade_.clear();
    final_sums_.clear();
  }

  /// Returns the slot of a new frame, whose spectra the caller is to set.
  Index admit() noexcept {
    T* sums = fade_[covered] + waiting_ * framing_.hop_length;
    const T* added = windows_[coverage_of_one];
    for_each_vector<T>(framing_.n_fft, [&](Index i, Index n) PF_LAMBDA {
      store(sums + i, load(sums + i, n) + load(added + i), n);
    });
    return waiting_++;
  }

  /// Adds a spectrum to a partial sum, as the frame in `slot`.
  void add(Spectrum<T> spectrum, Index slot, T* sum) noexcept {
    sum += slot * framing_.hop_length;
    framing_.fft().add_backward(SpectrumSpan<T>{spectrum}, 1, windows_[dual], &sum, scratch_);
  }

  void analyse(const T* const* frames, Index count, SpectrumSpan<T> spectra) noexcept {
    framing_.fft().forward(frames, count, framing_.analysis_window(), spectra, scratch_);
  }

  /// Comes before the iterations on one set of live frames.
  void prepare(T guess) noexcept {
    const Range range = active();
    for (Index i = range.begin; i < range.end; i += lanes<V>) {
      const V c = load(fade_[covered] + i);
      store(fade_[unfading] + i, T{1} / (c + guess * (T{1} - c)));
    }
    for (Index j = 0; j < signals_; ++j) std::copy_n(final_sums_[j], extent_, partial_sums_[j]);
  }

  /// Replaces the live frames by the spectra of the waveforms that they make. If there are `fills`,
  /// waveform `j` gains `shares[j]` of them, for the frames that are missing.
  void reanalyse(T momentum, const T* fills = nullptr, const T* shares = nullptr) noexcept {
    // With every slot in use, all frames of all signals go in one batch.
    const Index all = signals_ * slots_;
    const bool is_full = waiting_ == slots_;
    const Index step = is_full ? all : slots_, count = is_full ? all : waiting_;
    for (Index i = 0; i < all; i += step) {
      framing_.fft().add_backward(live_.from(i), count, windows_[dual], &synthesis_targets_[i],
                                  scratch_);
    }
    const Range range = active();
    const T* gains = unfade();
    for (Index j = 0; j < signals_; ++j) {
      T *partial = partial_sums_[j], *previous = previous_[j], *extrapolated = extrapolated_[j];
      const T* final_sum = final_sums_[j];
      const V share(fills ? shares[j] : T{0});
      for (Index i = range.begin; i < range.end; i += lanes<V>) {
        const V fill = fills ? share * load(fills + i) : V(T{0});
        const V s = load(partial + i) * load(gains + i) + fill;
        store(extrapolated + i, s + momentum * (s - load(previous + i)));
        store(previous + i, s);
        store(partial + i, load(final_sum + i));  // ready for the next iteration
      }
    }
    for (Index i = 0; i < all; i += step) analyse(&analysis_sources_[i], count, live_.from(i));
  }

  /// Makes the oldest frame final. The others move down a slot.
  void retire() noexcept {
    for (Index j = 0; j < signals_; ++j) {
      add((*this)[0][j], 0, final_sums_[j]);
      shift(final_sums_[j]);
    }
    shift(fade_[covered]);
    for (Index j = 0; j < spectra_; ++j) {
      for (Index slot = 1; slot < waiting_; ++slot) {
        copy((*this)[slot][j], framing_.bins, (*this)[slot - 1][j]);
      }
    }
    --waiting_;
  }

  /// Moves a waveform one hop into the past.
  void shift(T* samples) const noexcept {
    const Index hop = framing_.hop_length;
    std::copy(samples + hop, samples + extent_, samples);
    std::fill_n(samples + extent_ - hop, hop, T{0});
  }

 private:
  enum WindowRow { dual, coverage_of_one, window_rows };
  enum FadeRow { covered, unfading, fade_rows };

  const Framing<T>& framing_;
  Index spectra_, signals_, slots_, extent_;
  Index waiting_ = 0;
  typename FrameFft<T>::Scratch scratch_;
  Rows<T> windows_;
  Spectra<T> live_;  // the slots of each of a frame's spectra in turn
  Rows<T> fade_, final_sums_, partial_sums_, previous_, extrapolated_;
  std::vector<T*> synthesis_targets_;
  std::vector<const T*> analysis_sources_;
};

}  // namespace phasefast
