// Audio from magnitudes, with a few frames of lookahead. Each new frame starts by real-time PGHI
// (Prusa and Sondergaard, 2016), and those that wait are iterated on as in RTISI-LA (Zhu,
// Beauregard and Wyse, 2007), with momentum and long steps.
#include "frames/frame_processor.hpp"
#include "phase/band_fit.hpp"
#include "phase/gradient_step.hpp"
#include "phase/live_frames.hpp"
#include "phase/phase_integrator.hpp"

namespace phasefast {
namespace {

template <class T>
struct ReconstructorSettings {
  Index lookahead, n_iter;
  Descent descent;
  double sharpness;
  /// If there is one, the frames that are given are `filterbank @ magnitudes ** power`.
  std::shared_ptr<const Filterbank<T>> filterbank;
  T power;
};

template <class T>
class Reconstructor final : public FrameProcessor<T> {
 public:
  Reconstructor(const Framing<T>& framing, const ReconstructorSettings<T>& settings)
      : settings_(settings),
        bins_(framing.bins),
        size_(settings.filterbank ? settings.filterbank->bands : bins_),
        live_(framing, settings.lookahead, 1, 1),
        targets_(settings.lookahead + 1, size_),
        recent_(recent_frames, bins_),
        phases_(phase_rows, bins_),
        integrator_(framing, {recent_[0], 1, bins_, recent_frames, 0, 1, recent_.stride()},
                    settings.sharpness) {
    if (settings.filterbank) fit_.emplace(*settings.filterbank, settings.power);
  }

  void push(const Frame<T>& frame) noexcept override {
    const Index slot = live_.admit();
    std::copy_n(frame.given[0], size_, target(slot));
    T* magnitudes = recent_[recent_frames - 1];
    std::copy(recent_[1], magnitudes + recent_.stride(), recent_[0]);
    if (fit_) {
      fit_->spread(target(slot), magnitudes);
    } else {
      std::copy_n(target(slot), bins_, magnitudes);
    }

    // PGHI goes on from the frame before, as the iterations have left it.
    if (slot > 0) integrator_.read_turns(live_[slot - 1][0], phases_[turns]);
    integrator_.prepare(0, 1);
    integrator_.integrate(phases_[turns]);
    integrator_.write(1, phases_[radians]);
    for (Index k = 0; k < bins_; k += lanes<Vec<T>>) {
      store(live_[slot][0] + k, phasor(load(phases_[radians] + k)) * load(magnitudes + k));
    }
  }

  void pop(SpectrumSpan<T> outputs) override {
    live_.prepare(T(slight_guess));
    for (Index i = 0; i < settings_.n_iter; ++i) {
      this->checkpoint();
      live_.reanalyse(i == 0 ? T{0} : T(settings_.descent.momentum));
      // The last step is Griffin and Lim's own, since no other follows to take back its excess.
      const double length = i + 1 < settings_.n_iter ? settings_.descent.step : 1;
      for (Index slot = 0; slot < live_.waiting(); ++slot) step(slot, length);
    }
    copy(live_[0][0], bins_, outputs[0]);
    if (live_.waiting() == 1) integrator_.read_turns(outputs[0], phases_[turns]);
    live_.retire();
    ++popped_;
  }

  void reset() noexcept override {
    live_.reset();
    recent_.clear();
    phases_.clear();
  }

 private:
  /// The newest frame's magnitudes, and the two before it for the slopes of the one before.
  static constexpr Index recent_frames = 3;
  enum PhaseRow { turns, radians, phase_rows };

  T* target(Index slot) noexcept { return targets_[(popped_ + slot) % (settings_.lookahead + 1)]; }

  void step(Index slot, double length) noexcept {
    if (fit_) return fit_->step(target(slot), live_[slot][0], T(length));
    GradientStep<T>({.step = length}).apply(target(slot), bins_, live_[slot][0]);
  }

  ReconstructorSettings<T> settings_;
  Index bins_, size_, popped_ = 0;
  LiveFrames<T> live_;
  Rows<T> targets_, recent_, phases_;
  PhaseIntegrator<T> integrator_;
  std::optional<BandFit<T>> fit_;
};

/// From rows of `bins` weights, or none.
template <class T>
std::shared_ptr<const Filterbank<T>> filterbank_of(std::span<const double> given, Index bins) {
  if (given.empty()) return nullptr;
  require(std::ssize(given) % bins == 0, "a weight for each bin");
  const std::vector<T> weights(given.begin(), given.end());
  return std::make_shared<Filterbank<T>>(
      Signals<const T>{weights.data(), std::ssize(weights) / bins, bins, bins});
}

}  // namespace

template <class T>
Method<T> reconstructor_method(const Framing<T>& framing, Index, const Settings& settings) {
  const ReconstructorSettings<T> own{
      .lookahead = settings.count("lookahead"),
      .n_iter = settings.integer("n_iter"),
      .descent = {.step = settings.number("step"), .momentum = settings.number("momentum")},
      .sharpness = settings.number("sharpness"),
      .filterbank = filterbank_of<T>(settings.values("filterbank"), framing.bins),
      .power = T(settings.number("power", 1, 4))};
  const Index size = own.filterbank ? own.filterbank->bands : framing.bins;
  // PGHI's tile has about 70 rows. Each slot has a spectrum, a target and a hop of six waveforms.
  const double slot = 2.0 * padded<T>(framing.bins) + padded<T>(size) + 6.0 * framing.hop_length;
  return {
      .framing = framing,
      .make = [&framing, own](Index) { return std::make_unique<Reconstructor<T>>(framing, own); },
      .values_held = 90.0 * padded<T>(framing.bins) + (own.lookahead + 1) * slot,
      .analyses = false,
      .given = {.rows = 1, .size = size},
      .delay = own.lookahead};
}

PF_METHOD(reconstructor)

}  // namespace phasefast
