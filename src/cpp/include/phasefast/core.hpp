// phasefast for C++20 programs: the STFT, and three streams for an audio callback.
//
// `T` is float or double. The results are those of the Python classes of the same names.
// Constructors allocate, and throw `std::invalid_argument` for settings that cannot work.
#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace phasefast::core {

/// Frame `t` is centred on sample `t * hop_length`, and beyond the signal lie zeros.
struct Framing {
  std::size_t n_fft = 2048;
  /// 0 is a quarter of the window.
  std::size_t hop_length = 0;
  /// Up to `n_fft` weights, which are centred in the frame. None is a periodic Hann window.
  std::vector<double> window = {};

  std::size_t bins() const noexcept { return n_fft / 2 + 1; }
};

/// The transforms of whole signals, with librosa's values. Any threads may share one. A call
/// allocates, and throws if a size does not fit or a value is not finite.
template <class T>
class Stft {
 public:
  explicit Stft(const Framing& framing);

  std::size_t frames(std::size_t samples) const noexcept;

  /// `spectra` has `frames(signal.size())` frames of `bins()` each, one after another.
  void forward(std::span<const T> signal, std::span<std::complex<T>> spectra) const;
  void inverse(std::span<const std::complex<T>> spectra, std::span<T> signal) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

/// Takes blocks of any length, and gives as many samples, `latency()` late. Its methods allocate
/// nothing and take no lock. It serves one thread at a time.
template <class T>
class Stream {
 public:
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  std::size_t latency() const noexcept;

  /// Each pointer is to one channel's `length` samples, and an output may be an input. A sample or
  /// an answer that is not finite or would overflow, or a negative magnitude, counts as zero, and
  /// makes this return false. To end a signal, pass `latency()` samples of silence.
  bool process(const T* const* input, T* const* output, std::size_t length) noexcept;

  /// Forgets the signal.
  void reset() noexcept;

 protected:
  struct Engine;
  explicit Stream(std::unique_ptr<Engine> engine) noexcept;
  std::unique_ptr<Engine> engine_;
};

/// Turns the phase of every frequency by one angle, to within a degree from `low_hz` up. The
/// latency is about `0.85 / low_hz` seconds.
template <class T>
class Rotator : public Stream<T> {
 public:
  Rotator(std::size_t channels, double sample_rate, double low_hz = 20);

  /// Any thread may call this at any time. The output glides there in 20 ms. An angle that is not
  /// finite is ignored.
  void set_angle(double radians) noexcept;
};

/// Applies a function to each frame. The latency is the window's length.
template <class T>
class Effect : public Stream<T> {
 public:
  /// Changes the bins of each channel, which follow one another. It must not throw.
  using Function = std::function<void(std::span<std::complex<T>> spectra)>;

  Effect(std::size_t channels, const Framing& framing, Function function);
};

/// Separates a mixture by online MISI, behind an estimator of its sources' magnitudes. The outputs
/// are the channels of each source in turn, and sum to the input.
template <class T>
class Separator : public Stream<T> {
 public:
  /// Gets the bins of each channel for one frame, and writes the magnitudes of each channel of each
  /// source. It must not throw.
  using Estimator =
      std::function<void(std::span<const std::complex<T>> mixture, std::span<T> magnitudes)>;

  struct Options {
    std::size_t n_sources = 2;
    /// Add a last source, for all that the estimator's leave.
    bool residual = false;
    /// The frames that are waited for, and by which the estimator's answers lag. Each adds a hop to
    /// the window's length, which is the least latency.
    std::size_t lookahead = 1, estimator_delay = 0;
    std::size_t n_iter = 7;
  };

  Separator(std::size_t channels, const Framing& framing, Estimator estimator,
            Options options = {});
};

}  // namespace phasefast::core
