// Runs each class of phasefast::core as a plug-in would, on two tones, and checks what comes out.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <phasefast/core.hpp>

namespace pf = phasefast::core;
using Signal = std::vector<float>;

constexpr double rate = 16000, low_hz = 440, high_hz = 3000;
constexpr std::size_t length = 16000, block = 100;

Signal tone(double hertz, double phase = 0) {
  Signal samples(length);
  for (std::size_t i = 0; i < length; ++i) {
    samples[i] = float(std::sin(2 * std::numbers::pi * hertz * double(i) / rate + phase));
  }
  return samples;
}

/// What a host does: it calls with one block after another. Returns the first output, lined up.
Signal play(pf::Stream<float>& stream, Signal input) {
  input.resize(length + stream.latency());
  Signal first(input.size()), second(input.size());
  for (std::size_t i = 0; i < input.size(); i += block) {
    const float* in[] = {&input[i]};
    float* out[] = {&first[i], &second[i]};
    stream.process(in, out, std::min(block, input.size() - i));
  }
  return {first.end() - length, first.end()};
}

/// Compares the middle half, away from where the tones start and stop.
bool agrees(const char* name, const Signal& result, const Signal& expected, float tolerance) {
  bool good = true;
  for (std::size_t i = length / 4; i < 3 * length / 4; ++i) {
    good &= std::abs(result[i] - expected[i]) < tolerance;
  }
  std::printf("%s: %s\n", name, good ? "as expected" : "WRONG");
  return good;
}

int main() {
  const pf::Framing framing{.n_fft = 512, .hop_length = 128};
  const std::size_t bins = framing.bins(), split = bins / 4;  // at 2 kHz
  const Signal low = tone(low_hz);
  Signal mixture = tone(high_hz);
  std::ranges::transform(mixture, low, mixture.begin(), std::plus());

  const pf::Stft<float> stft(framing);
  std::vector<std::complex<float>> spectra(stft.frames(length) * bins);
  Signal restored(length);
  stft.forward(mixture, spectra);
  stft.inverse(spectra, restored);
  bool good = agrees("Stft", restored, mixture, 1e-5f);

  pf::Rotator<float> rotator(1, rate);
  rotator.set_angle(1.0);
  good &= agrees("Rotator", play(rotator, low), tone(low_hz, 1.0), 0.02f);

  pf::Effect<float> low_pass(1, framing, [&](std::span<std::complex<float>> frame) {
    std::ranges::fill(frame.subspan(split), 0);
  });
  good &= agrees("Effect", play(low_pass, mixture), low, 1e-3f);

  // A network would go here.
  const auto estimator = [&](std::span<const std::complex<float>> frame, std::span<float> sources) {
    for (std::size_t k = 0; k < bins; ++k) {
      sources[k] = k < split ? std::abs(frame[k]) : 0;
      sources[bins + k] = k < split ? 0 : std::abs(frame[k]);
    }
  };
  pf::Separator<float> separator(1, framing, estimator);
  good &= agrees("Separator", play(separator, mixture), low, 1e-3f);

  // A bad sample is taken as zero, and does not stay in the stream.
  mixture[0] = NAN;
  separator.reset();
  good &= agrees("Separator, after NaN", play(separator, mixture), low, 1e-3f);
  return good ? 0 : 1;
}
