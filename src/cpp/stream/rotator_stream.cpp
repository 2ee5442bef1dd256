#include <cmath>

#include "phase/phasor.hpp"
#include "runtime/subnormals.hpp"
#include "stream/hilbert_taps.hpp"
#include "stream/history.hpp"
#include "stream/partitioned_filter.hpp"
#include "stream/stream.hpp"

namespace phasefast {
namespace {

/// A change of angle takes this long, which is too slow to click and too quick to hear as a sweep.
constexpr double glide_seconds = 0.02;

/// An angle that moves to each new target at a steady rate, the shorter way round.
class Glide {
 public:
  explicit Glide(Index samples) noexcept : samples_(samples) {}

  void jump_to(double target) noexcept {
    target_ = target;
    step_ = left_ = 0;
  }

  void move_to(double target) noexcept {
    if (target == target_) return;
    step_ = std::remainder(target - angle(), 2 * std::numbers::pi) / samples_;
    target_ = target;
    left_ = samples_;
  }

  void advance(Index samples) noexcept { left_ = std::max<Index>(left_ - samples, 0); }

  double target() const noexcept { return target_; }
  double step() const noexcept { return step_; }
  Index left() const noexcept { return left_; }

 private:
  double angle() const noexcept { return target_ - step_ * left_; }

  Index samples_, left_ = 0;
  double target_ = 0, step_ = 0;
};

/// x cos - H(x) sin. The angle is applied after the filter, so a change is heard at once.
template <class T>
class RotatorStream final : public Stream<T> {
  using V = Vec<T>;

 public:
  RotatorStream(std::span<const double> taps, Index channels, Index glide)
      : Stream<T>({.input = {channels}, .output = {channels}, .in_step = true}),
        channels_(channels),
        filter_(taps, channels),
        partition_(filter_.partition()),
        latency_(std::ssize(taps) / 2 + partition_),
        history_(channels, latency_ + 2 * partition_),
        glide_(glide),
        filtered_(channels, partition_),
        rows_(row_count, 2 * partition_) {}

  Index latency() const noexcept override { return latency_; }
  Index taken() const noexcept override { return history_.size(); }

  Index length_from(Index length) const noexcept override { return length; }
  Index length_left() const noexcept override { return latency_; }

  void set_control(double radians) noexcept override {
    angle_ = std::remainder(radians, 2 * std::numbers::pi);
  }

  void reset() noexcept override {
    history_.reset();
    filter_.reset();
    filtered_.clear();
  }

  void process(Block<const T> block, Block<const T>, Block<T> rotated) noexcept override {
    const FlushSubnormals flush;
    taken() == 0 ? glide_.jump_to(angle_) : glide_.move_to(angle_);
    for (Index i = 0, count; i < block.length; i += count) {
      const Index position = taken(), offset = position % partition_;
      count = std::min(block.length - i, partition_ - offset);
      history_.append(block.part(i, count));
      set_turns(count);
      for (Index c = 0; c < channels_; ++c) {
        const T* x = delayed(c, {position - latency_, position - latency_ + count});
        for_each_vector<T>(count, [&](Index k, Index n) PF_LAMBDA {
          const V hilbert = load(filtered_[c] + offset + k, n);
          store(rows_[result] + k,
                fnma(hilbert, load(rows_[sines] + k), load(x + k, n) * load(rows_[cosines] + k)));
        });
        rotated.part(i, count).write(c, rows_[result]);
        if (offset + count < partition_) continue;
        const T* input = delayed(c, {taken() - 2 * partition_, taken()});
        std::copy_n(filter_.filter(c, position / partition_, input), partition_, filtered_[c]);
      }
    }
  }

  void flush(Block<const T>, Block<T> rotated) noexcept override {
    const T zero = 0;
    process({.data = &zero, .length = rotated.length, .stride = 0}, {}, rotated);
    reset();
  }

 private:
  enum Row { cosines, sines, spare, result, row_count };

  /// The input over a range, with silence before its start.
  const T* delayed(Index channel, Range range) noexcept {
    T* samples = rows_[spare];
    if (range.begin >= 0) return history_.signal(channel).view(range, samples);
    for (Index i = range.begin; i < range.end; ++i) {
      samples[i - range.begin] = i < 0 ? T{0} : history_.signal(channel)[i];
    }
    return samples;
  }

  /// The cosine and the sine of the angle at each of the next samples.
  void set_turns(Index count) noexcept {
    const V target(static_cast<T>(glide_.target())), step(static_cast<T>(glide_.step()));
    Complex<V> turn{T{1}, T{0}};
    for (Index k = 0; k < count; k += lanes<V>) {
      const Index left = glide_.left() - k;
      if (k == 0 || left > -lanes<V>) {
        turn = phasor(target - step * max(T(left) - lane_numbers<V>(), V(T{0})));
      }
      store(rows_[cosines] + k, turn.re);
      store(rows_[sines] + k, turn.im);
    }
    glide_.advance(count);
  }

  Index channels_;
  PartitionedFilter<T> filter_;
  Index partition_, latency_;
  History<T> history_;
  double angle_ = 0;
  Glide glide_;
  Rows<T> filtered_;  // of the last complete partition
  Rows<T> rows_;
};

}  // namespace

template <class T>
std::unique_ptr<Stream<T>> rotator_stream(const Settings& settings, Index channels,
                                          const MemoryCheck& check) {
  const double rate = settings.number("sample_rate", 1, 1e9);
  const auto given = settings.values("taps");
  const auto taps =
      given.empty() ? hilbert_taps(settings.number("low_hz", lowest_band * rate, rate / 4) / rate)
                    : std::vector(given.begin(), given.end());
  require(taps.size() % 2 == 1, "an odd number of taps");
  // A channel has the spectra of as many samples as there are taps, and up to as many samples.
  check(3.0 * sizeof(T) * double(channels + 1) * double(taps.size()));
  return std::make_unique<RotatorStream<T>>(taps, channels, Index(std::ceil(glide_seconds * rate)));
}

template decltype(rotator_stream<float>) rotator_stream;
template decltype(rotator_stream<double>) rotator_stream;

}  // namespace phasefast
