// Time stretching and pitch shifting.
//
// A frame has three lengths. The long one resolves the bass. The narrow one, made from it, resolves
// the partials above that, and is what is turned and transformed back. Only its middle is played:
// the short frame, which is read faster or slower to change the pitch. Neighbouring frames then
// have to agree for just a few milliseconds, which glides and noise do as well as steady tones.
#include <optional>

#include "frames/frame_processor.hpp"
#include "stretch/course.hpp"
#include "stretch/formants.hpp"
#include "stretch/interpolation.hpp"
#include "stretch/narrowing.hpp"
#include "stretch/turns.hpp"

namespace phasefast {
namespace {

template <class T>
Framing<T> hann_framing(Index size, Index hop) {
  std::vector<double> window(size);
  for (Index i = 0; i <= size / 2; ++i) {
    window[i] = window[(size - i) % size] =
        0.5 - 0.5 * std::cos(radians_per_turn<double> * double(i) / double(size));
  }
  return {window, size, hop, Padding::zeros};
}

/// What the processors of one method share.
template <class T>
struct StretchPlan {
  /// At 44.1 kHz the hop is 384 samples, and the frames have 1152, 4096 and 8192.
  static constexpr Index hops_in_short = 3;
  static Index narrow_size_for(Index hop) noexcept { return hop / 3 * 32; }

  StretchPlan(const Framing<T>& framing, Index channels, const Settings& given)
      : short_frames(framing), channels(channels), settings(given) {}

  const Framing<T>& short_frames;
  const Index channels;
  const Settings settings;

  const Index hop = short_frames.hop_length, size = narrow_size_for(hop), bins = size / 2 + 1;
  const Course course{settings, hop};
  const bool controls_pitch = settings.flag("controls_pitch");
  const bool keeps_formants = settings.flag("preserve_formants");
  const double hertz_per_bin = settings.number("sample_rate", 1) / double(size);

  const Framing<T> long_frames = hann_framing<T>(2 * size, hop);
  const std::unique_ptr<const FrameFft<T>> narrow_fft = FrameFft<T>::make(size);
  const std::optional<Interpolation<T>> interpolation =
      course.keeps_pitch() && !controls_pitch ? std::nullopt : std::optional(Interpolation<T>());
};

template <class T>
class Stretch final : public FrameProcessor<T> {
  using V = Vec<T>;
  static constexpr Index bass_bins = Turns<T>::bass_bins, shift = Turns<T>::shift;
  static constexpr Index margin = Turns<T>::margin;

 public:
  explicit Stretch(std::shared_ptr<const StretchPlan<T>> plan) : plan_(std::move(plan)) {
    std::fill_n(samples_[flat_window], plan_->size, T{1} / T(plan_->size));
  }

  static double values_held(const StretchPlan<T>& plan) noexcept {
    const Index rows = 4 * plan.channels + Turns<T>::row_count + Formants<T>::rows_held + 32;
    return double(rows) * double(plan.bins + 4 * margin);
  }

  void reset() noexcept override {
    course_.reset();
    turns_.reset();
    number_ = 0;
  }

  double position(Index t) const noexcept override { return course_.position(t); }
  Index output_length(Index samples) const noexcept override {
    return course_.output_length(samples);
  }

  void set_control(double ratio) noexcept override {
    plan_->controls_pitch ? course_.set_pitch(ratio) : course_.set_rate(ratio, number_);
  }

  void push(const Frame<T>& frame) noexcept override {
    number_ = frame.number;
    long_spectra_ = frame.spectra;
    for (Index c = 0; c < plan_->channels; ++c) make_cells(frame.spectra[c], cells(number_)[c]);

    const double centre = std::round(course_.position(number_)), pitch = course_.pitch(number_);
    // Two frames meet half a hop from the centre of each, and each is read at its own pitch.
    const double taken = centre - centre_, played = double(plan_->hop) * (pitch + pitch_) / 2;
    const double per_sample = number_ > 0 ? 1 / double(plan_->size) : 0;
    turns_.advance(cells(number_), cells(number_ + 1),
                   {taken * per_sample, played * per_sample, course_.rate(number_) / pitch});
    centre_ = centre;
    if (std::exchange(pitch_, pitch) != pitch) weigh_short_frame();
  }

  void pop(SpectrumSpan<T> outputs) noexcept override {
    find_factors();
    const Spectrum<T> turned = spectra_[turned_bins], factor = spectra_[factors];
    for (Index c = 0, bins = plan_->bins; c < plan_->channels; ++c) {
      const Spectrum<T> narrow = cells(number_)[c] + shift;
      for (Index j = 0; j < bins; j += lanes<V>) {
        store(turned + j, load(narrow + j) * load(factor + j));
      }
      turn_bass(long_spectra_[c], turned);
      play(turned, outputs[c]);
    }
  }

 private:
  enum SpectrumRow { factors, turned_bins, bass_factors, long_bass, narrow_bass, spectrum_rows };
  enum SampleRow { flat_window, narrow_frame, short_frame, short_window, spare, sample_rows };

  /// The long bins that the narrow bass is made of, rounded up for `Narrowing`.
  static constexpr Index bass_reach = 33;
  static_assert(bass_reach > bass_bins + 2 * narrowing_order);
  /// The short frame is not divided by less of the narrow window than this, which it comes to only
  /// when the pitch rises by over an octave.
  static constexpr T least_window = T(0.25);

  /// Those of frame `t`, which are kept for one frame more.
  SpectrumSpan<T> cells(Index t) noexcept {
    const SpectrumSpan<T> rows = cells_.from(t % 2, 2);
    return {rows.first + margin, rows.stride};
  }

  /// Moves the origin of time between the start of a frame and its centre.
  static V alternating() noexcept {
    return by_lane<V>([](Index i) { return 1 - i % 2 * 2; });
  }

  void make_cells(Spectrum<T> spectrum, Spectrum<T> cells) noexcept {
    narrowing_(spectrum, plan_->long_frames.bins, cells + shift);
    store(cells + shift + plan_->bins, Complex<V>{V(0), V(0)});
    for (Index k = 0; k < bass_bins; k += lanes<V>) {
      store(cells + k, load(spectrum + k) * (alternating() * Narrowing<T>::peak_gain()));
    }
  }

  /// What each bin is multiplied by, in every channel.
  void find_factors() noexcept {
    const T* angles = turns_.angles();
    T* row = samples_[spare];
    for (Index k = 0; k < bass_reach; ++k) row[k] = angles[k < bass_bins ? k : k / 2 + shift];
    for (Index k = 0; k < bass_reach; k += lanes<V>) {
      store(spectra_[bass_factors] + k, phasor_of_turns(load(row + k, bass_reach - k)));
    }
    const T* gains = nullptr;
    if (plan_->keeps_formants && pitch_ != 1) {
      const T* sizes = turns_.magnitudes();
      std::copy_n(sizes + shift, plan_->bins, row);
      for (Index j = 0; j < shift; ++j) row[j] = sizes[2 * j];
      gains = formants_.gains(row, pitch_);
    }
    // What would rise above Nyquist's frequency, or be mirrored in it, is left out.
    const double band = pitch_ == 1 ? 1 : std::min(1 / pitch_, Interpolation<T>::band);
    const V highest(T(std::floor(double(plan_->bins - 1) * band)));
    const Spectrum<T> factor = spectra_[factors];
    for (Index j = 0, bins = plan_->bins; j < bins; j += lanes<V>) {
      const V bin = lane_numbers<V>() + T(j);
      const V angle = select(bin < V(T{shift}), V(0), load(angles + shift + j));
      const V gain = select(bin > highest, V(0), gains ? load(gains + j) : V(1));
      store(factor + j, phasor_of_turns(angle) * (gain * alternating()));
    }
  }

  /// The bass is turned in the long frame, and narrowed afterwards.
  void turn_bass(Spectrum<T> spectrum, Spectrum<T> turned) noexcept {
    for (Index k = 0; k < bass_reach; k += lanes<V>) {
      store(spectra_[long_bass] + k, load(spectrum + k) * load(spectra_[bass_factors] + k));
    }
    const Spectrum<T> bass = spectra_[narrow_bass];
    narrowing_(spectra_[long_bass], bass_reach, bass);
    for (Index j = 0; j < shift; ++j) {
      turned.re[j] = bass.re[j] * spectra_[factors].re[j];
      turned.im[j] = bass.im[j] * spectra_[factors].re[j];
    }
  }

  /// From a narrow spectrum to that of the short frame at its centre.
  void play(Spectrum<T> narrow, Spectrum<T> output) noexcept {
    const Index size = plan_->size, half = plan_->short_frames.n_fft / 2;
    T* frame = samples_[narrow_frame] + overhang_;
    std::fill_n(frame, size, T{0});
    plan_->narrow_fft->add_backward(SpectrumSpan<T>{narrow}, 1, samples_[flat_window], &frame,
                                    narrow_scratch_);
    const T* played = frame + size / 2 - half;
    if (pitch_ != 1) {
      const double start = double(overhang_ + size / 2) - double(half) * pitch_;
      plan_->interpolation->read(samples_[narrow_frame], start, pitch_, 2 * half,
                                 samples_[short_frame]);
      played = samples_[short_frame];
    }
    plan_->short_frames.fft().forward(&played, 1, samples_[short_window], SpectrumSpan<T>{output},
                                      short_scratch_);
  }

  /// The framing's own window, over what is left of the narrow one at this pitch.
  void weigh_short_frame() noexcept {
    const Index hop = plan_->hop, count = plan_->short_frames.n_fft;
    const T* own = plan_->short_frames.analysis_window();
    T *weights = samples_[short_window], *kept = samples_[spare];
    for (Index i = 0; i < count; i += lanes<V>) {
      const V time = (lane_numbers<V>() + T(i - count / 2)) * T(pitch_ / double(plan_->size));
      const V narrow = Narrowing<T>::window(time), divisor = max(narrow, V(least_window));
      store(weights + i, load(own + i) / divisor);
      store(kept + i, narrow / divisor);
    }
    for (Index i = 0; i < hop; ++i) {
      T wanted = 0, found = 0;
      for (Index j = i; j < count; j += hop) {
        wanted += own[j] * own[j];
        found += own[j] * own[j] * kept[j];
      }
      for (Index j = i; j < count; j += hop) weights[j] *= wanted / found;
    }
  }

  std::shared_ptr<const StretchPlan<T>> plan_;
  /// Zeros on either side of the narrow frame, which the highest pitch reads beyond.
  const Index overhang_ = padded<T>(plan_->size / 8 + 2 * Interpolation<T>::taps);

  Course course_ = plan_->course;
  Narrowing<T> narrowing_{plan_->long_frames.bins};
  Turns<T> turns_{plan_->channels, plan_->bins + shift};
  Formants<T> formants_{plan_->bins, plan_->hertz_per_bin};
  Spectra<T> cells_{2 * plan_->channels, plan_->bins + shift + 3 * margin};
  Spectra<T> spectra_{spectrum_rows, plan_->bins};
  Rows<T> samples_{sample_rows, plan_->size + 2 * overhang_};
  typename FrameFft<T>::Scratch narrow_scratch_ = plan_->narrow_fft->make_scratch();
  typename FrameFft<T>::Scratch short_scratch_ = plan_->short_frames.fft().make_scratch();

  // The frame last pushed.
  Index number_ = 0;
  double centre_ = 0, pitch_ = 0;
  SpectrumSpan<T> long_spectra_{};
};

}  // namespace

template <class T>
Method<T> stretch_method(const Framing<T>& framing, Index channels, const Settings& settings) {
  const Index hop = framing.hop_length;
  require(hop % 24 == 0 && hop <= 1 << 14 && framing.padding == Padding::zeros &&
              framing.n_fft == StretchPlan<T>::hops_in_short * hop,
          "a stretcher's framing");
  const auto plan = std::make_shared<const StretchPlan<T>>(framing, channels, settings);
  const bool is_in_step = plan->controls_pitch && plan->course.keeps_speed();
  return {.framing = framing,
          .make = [plan](Index) { return std::make_unique<Stretch<T>>(plan); },
          .values_held = Stretch<T>::values_held(*plan),
          .channels = channels,
          .own_analysis = &plan->long_frames,
          .outputs = channels,
          .longest_own_hop = is_in_step ? 0 : Index(greatest_ratio) * hop + 2,
          .ends_in_silence = true};
}

PF_METHOD(stretch)

}  // namespace phasefast
