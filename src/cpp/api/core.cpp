// The C++ library's twin of the bindings: it checks, and calls the kernels.
#include "phasefast/core.hpp"

#include <cmath>
#include <numbers>

#include "stream/stream.hpp"
#include "transform/stft.hpp"

namespace phasefast::core {
namespace {

void expect(bool condition, const char* otherwise) {
  if (!condition) throw std::invalid_argument(std::string("phasefast: ") + otherwise);
}

Index checked_count(std::size_t count, std::size_t least, const char* name) {
  constexpr std::size_t most = 4096;
  if (count >= least && count <= most) return Index(count);
  throw std::invalid_argument(std::string("phasefast: ") + name + " must be from " +
                              std::to_string(least) + " to " + std::to_string(most));
}

template <class T>
std::unique_ptr<phasefast::Framing<T>> make_plan(const Framing& framing) {
  expect(framing.n_fft >= 2 && framing.n_fft <= max_count, "n_fft must be from 2 to 2^24");
  std::vector<double> window = framing.window;
  for (std::size_t i = 0; framing.window.empty() && i < framing.n_fft; ++i) {
    window.push_back(0.5 -
                     0.5 * std::cos(2 * std::numbers::pi * double(i) / double(framing.n_fft)));
  }
  expect(window.size() <= framing.n_fft, "the window must not be longer than n_fft");
  expect(std::ranges::all_of(window, [](double weight) { return std::abs(weight) <= 1e9; }),
         "the window's weights must be finite, and at most 1e9");
  const std::size_t hop =
      framing.hop_length > 0 ? framing.hop_length : std::max<std::size_t>(window.size() / 4, 1);
  expect(hop <= window.size(), "hop_length must not be longer than the window");
  auto plan = std::make_unique<phasefast::Framing<T>>(window, framing.n_fft, hop, Padding::zeros);
  const T* gains = plan->gains(plan->overlap - 1, plan->overlap, nullptr);
  expect(std::count(gains, gains + hop, T{0}) == 0,
         "this window and hop_length leave gaps between the frames");
  return plan;
}

/// The frames of one signal.
template <class Element>
Spectrograms<Element> frames_in(std::span<Element> spectra, Index bins, Index frames) {
  expect(frames > 0 && std::ssize(spectra) == bins * frames,
         "spectra must have frames(signal.size()) * bins() values, and some");
  return {spectra.data(), 1, bins, frames, 0, 1, bins};
}

void any_memory(double) {}

}  // namespace

template <class T>
struct Stft<T>::Plan {
  std::unique_ptr<phasefast::Framing<T>> framing;
};

template <class T>
Stft<T>::Stft(const Framing& framing) : plan_(new Plan{make_plan<T>(framing)}) {}

template <class T>
std::size_t Stft<T>::frames(std::size_t samples) const noexcept {
  return plan_->framing->frame_count(Index(samples));
}

template <class T>
void Stft<T>::forward(std::span<const T> signal, std::span<std::complex<T>> spectra) const {
  Job job(1, [] {});
  const auto output = frames_in(spectra, plan_->framing->bins, frames(signal.size()));
  const bool finite =
      stft<T>(job, *plan_->framing, {signal.data(), 1, std::ssize(signal), 0}, output);
  expect(finite && !job.overflowed(), "the signal has a value that is not finite, or too large");
}

template <class T>
void Stft<T>::inverse(std::span<const std::complex<T>> spectra, std::span<T> signal) const {
  Job job(1, [] {});
  const auto input = frames_in(spectra, plan_->framing->bins, frames(signal.size()));
  const bool finite =
      istft<T>(job, *plan_->framing, input, {signal.data(), 1, std::ssize(signal), 0}, true);
  expect(finite && !job.overflowed(), "the spectra have a value that is not finite, or too large");
}

/// A plug-in's channels lie anywhere, so they are gathered a part at a time. A part is at most a
/// hop, and so has at most one frame due.
template <class T>
struct Stream<T>::Engine {
  using Answer = std::function<void(std::span<std::complex<T>> shown, std::span<T> given)>;

  explicit Engine(std::unique_ptr<phasefast::Stream<T>> rotator) { start(std::move(rotator)); }

  Engine(const char* name, const Settings& settings, Index channels, const Framing& frames,
         Index delay, Answer answer)
      : framing(make_plan<T>(frames)),
        method(new Method<T>(method_named(name, *framing, channels, settings))),
        answer(std::move(answer)),
        part(std::min(framing->hop_length, longest_part)) {
    start(method_stream(*method, channels, {.estimator_delay = delay}, any_memory));
  }

  void start(std::unique_ptr<phasefast::Stream<T>> made) {
    stream = std::move(made);
    const auto& shape = stream->shape;
    input.resize(shape.input.rows * part);
    output.resize(shape.output.rows * part);
    shown.resize(shape.shown.rows * shape.shown.size);
    given.resize(shape.given.rows * shape.given.size * (is_complex() ? 2 : 1));
  }

  bool is_complex() const noexcept { return !stream->shape.given.may_be_real; }

  /// Zeroes what the kernels must not see, and says whether there was none.
  static bool mend(std::span<T> values, bool is_signed) noexcept {
    // Far above any audio, and far enough under the largest value for any transform's growth.
    const T limit = std::sqrt(std::numeric_limits<T>::max()), least = is_signed ? -limit : 0;
    const auto is_bad = [&](T value) { return !(value >= least && value <= limit); };
    const bool good = std::ranges::none_of(values, is_bad);
    if (!good) std::ranges::replace_if(values, is_bad, T{0});
    return good;
  }

  bool process(const T* const* from, T* const* to, Index first, Index count) noexcept {
    const auto& shape = stream->shape;
    const Block<T> in{input.data(), count, 1, shape.input.rows, count};
    const Block<T> out{output.data(), count, 1, shape.output.rows, count};
    for (Index c = 0; c < in.channels; ++c) in.write(c, from[c] + first);
    bool good = mend({in.data, std::size_t(in.channels * count)}, true);
    const Index due = answer ? stream->calls_from(count) : 0;
    if (due > 0) {
      T* parts = reinterpret_cast<T*>(shown.data());
      stream->show(in, 0, {parts, 1, 0, shape.shown.rows, 2 * shape.shown.size, 0, true});
      answer(shown, given);
      good &= mend(given, is_complex());
    }
    const Index rows = std::max<Index>(shape.given.rows, 1);
    stream->set_control(control.load(std::memory_order_relaxed));
    stream->process(in, {given.data(), due, 0, rows, std::ssize(given) / rows, 0, is_complex()},
                    out);
    for (Index row = 0; row < out.channels; ++row) out.read(row, to[row] + first);
    return good;
  }

  /// Enough to spread the cost of a call, and few enough to stay in the first-level cache.
  static constexpr Index longest_part = 256;

  std::unique_ptr<phasefast::Framing<T>> framing;
  std::unique_ptr<Method<T>> method;
  Answer answer;
  Index part = longest_part;
  std::unique_ptr<phasefast::Stream<T>> stream;
  std::vector<T> input, output, given;
  std::vector<std::complex<T>> shown;
  std::atomic<double> control = 0;
};

template <class T>
Stream<T>::Stream(std::unique_ptr<Engine> engine) noexcept : engine_(std::move(engine)) {}
template <class T>
Stream<T>::Stream(Stream&&) noexcept = default;
template <class T>
Stream<T>& Stream<T>::operator=(Stream&&) noexcept = default;
template <class T>
Stream<T>::~Stream() = default;

template <class T>
std::size_t Stream<T>::latency() const noexcept {
  return engine_->stream->latency();
}

template <class T>
void Stream<T>::reset() noexcept {
  engine_->stream->reset();
}

template <class T>
bool Stream<T>::process(const T* const* input, T* const* output, std::size_t length) noexcept {
  bool good = true;
  for (Index first = 0; first < Index(length); first += engine_->part) {
    good &= engine_->process(input, output, first, std::min(engine_->part, Index(length) - first));
  }
  return good;
}

template <class T>
Rotator<T>::Rotator(std::size_t channels, double sample_rate, double low_hz)
    : Stream<T>([&] {
        Settings settings{{"sample_rate", sample_rate}, {"low_hz", low_hz}};
        settings.add("taps", {});
        const Index count = checked_count(channels, 1, "channels");
        return std::make_unique<typename Stream<T>::Engine>(
            rotator_stream<T>(settings, count, any_memory));
      }()) {}

template <class T>
void Rotator<T>::set_angle(double radians) noexcept {
  if (std::isfinite(radians)) this->engine_->control.store(radians, std::memory_order_relaxed);
}

template <class T>
Effect<T>::Effect(std::size_t channels, const Framing& framing, Function function)
    : Stream<T>([&] {
        expect(bool(function), "the function is empty");
        const auto answer = [function](std::span<std::complex<T>> shown, std::span<T> given) {
          function(shown);
          std::copy_n(reinterpret_cast<const T*>(shown.data()), given.size(), given.begin());
        };
        return std::make_unique<typename Stream<T>::Engine>(
            "pass_on", Settings(), checked_count(channels, 1, "channels"), framing, 0, answer);
      }()) {}

template <class T>
Separator<T>::Separator(std::size_t channels, const Framing& framing, Estimator estimator,
                        Options options)
    : Stream<T>([&] {
        expect(bool(estimator), "the estimator is empty");
        const Settings settings{
            {"n_sources", checked_count(options.n_sources, 2 - options.residual, "n_sources")},
            {"residual", options.residual},
            {"lookahead", checked_count(options.lookahead, 0, "lookahead")},
            {"n_iter", checked_count(options.n_iter, 0, "n_iter")},
            {"sinusoidal", false},
            {"classic", false}};
        return std::make_unique<typename Stream<T>::Engine>(
            "online_misi", settings, checked_count(channels, 1, "channels"), framing,
            checked_count(options.estimator_delay, 0, "estimator_delay"), std::move(estimator));
      }()) {}

#define PF_INSTANTIATE(T)    \
  template class Stft<T>;    \
  template class Stream<T>;  \
  template class Rotator<T>; \
  template class Effect<T>;  \
  template class Separator<T>;
PF_INSTANTIATE(float)
PF_INSTANTIATE(double)
#undef PF_INSTANTIATE

}  // namespace phasefast::core
