// Rotated by theta, a sample is d + (x - d) cos(theta) - H(x) sin(theta): a sinusoid in theta. The
// peak is the upper envelope of them all, and has many local minima.
//
// The search keeps the arcs of the circle that could still beat the best angle so far, and tries
// the middle of the widest. Either the peak there is a new best, or some sample is too loud. In
// both cases the loudest sample seen rules out the whole arc over which it stays that loud. Blocks
// of samples are tried in the order of their envelopes, so most trials read only a few.
#include "transform/headroom.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "fft/simd.hpp"

namespace phasefast {
namespace {

constexpr double half_circle = std::numbers::pi, full_circle = 2 * half_circle;

/// The share by which the peak found may exceed the least: 0.007 dB.
constexpr double peak_tolerance = 8e-4;

/// What is left of the circle.
class OpenArcs {
 public:
  bool empty() const noexcept { return arcs_.empty(); }

  double middle_of_widest() const noexcept {
    const Arc widest = std::ranges::max(arcs_, {}, [](Arc arc) { return arc.end - arc.begin; });
    return (widest.begin + widest.end) / 2;
  }

  /// Removes the angles within `radius` of `centre`, both at most half a circle.
  void close(double centre, double radius) {
    remove(centre - radius, centre + radius);
    if (std::abs(centre) + radius <= half_circle) return;
    const double wrapped = centre - std::copysign(full_circle, centre);
    remove(wrapped - radius, wrapped + radius);
  }

 private:
  struct Arc {
    double begin, end;
  };

  void remove(double begin, double end) {
    const auto first = std::ranges::upper_bound(arcs_, begin, {}, &Arc::end);
    const auto last = std::ranges::lower_bound(first, arcs_.end(), end, {}, &Arc::begin);
    if (first == last) return;
    const Arc before{first->begin, begin}, after{end, last[-1].end};
    auto gap = arcs_.erase(first, last);
    if (after.begin < after.end) gap = arcs_.insert(gap, after);
    if (before.begin < before.end) arcs_.insert(gap, before);
  }

  std::vector<Arc> arcs_{{-half_circle, half_circle}};  // in order
};

/// One sample as a function of the angle: `offset + a cos(theta) - h sin(theta)`.
struct TurningSample {
  double offset, a, h;

  /// Closes the angles at which the sample is at least `level` from zero, on either side.
  void rule_out(OpenArcs& open, double level) const {
    const double re = a / level, im = -h / level, d = offset / level;
    const double swing = std::sqrt(re * re + im * im), crest = std::atan2(im, re);
    const auto close = [&](double centre, double gap) {
      if (gap < swing) open.close(centre, gap > -swing ? std::acos(gap / swing) : half_circle);
    };
    close(crest, 1 - d);
    close(crest - std::copysign(half_circle, crest), 1 + d);
  }
};

/// A run of samples that starts at an even position.
template <class T>
struct TurningBlock {
  using V = Vec<T>;
  static constexpr Index most_samples = 256;  // in which a loud sample is found quickly

  const T *x, *hilbert;
  Index size;
  Unturned<T> unturned;
  T reach;  ///< no angle makes any of its samples louder

  /// The greatest `measure(d, x - d, H(x))`, which must not be negative.
  template <class Measure>
  PF_INLINE T greatest(const Measure& measure) const noexcept {
    // Four maxima, so that each waits less for its last value.
    V best[4] = {T{0}, T{0}, T{0}, T{0}};
    const V d = offsets();
    Index i = 0;
    for (; i + 4 * lanes<V> <= size; i += 4 * lanes<V>) {
      unroll<4>([&](auto k) PF_LAMBDA {
        const Index j = i + k * lanes<V>;
        best[k] = xsimd::max(best[k], measure(d, load(x + j) - d, load(hilbert + j)));
      });
    }
    for (; i < size; i += lanes<V>) best[0] = xsimd::max(best[0], measure_at(i, d, measure));
    return xsimd::reduce_max(
        xsimd::max(xsimd::max(best[0], best[1]), xsimd::max(best[2], best[3])));
  }

  /// Sets `reach`. The squares are taken at a scale at which they stay in range.
  void find_reach() noexcept {
    const T scale =
        greatest([](V, V a, V h) PF_LAMBDA { return xsimd::max(xsimd::abs(a), xsimd::abs(h)); });
    const V inverse(scale > 0 ? 1 / scale : 0);
    const T square = greatest([=](V, V a, V h) PF_LAMBDA {
      return (a * inverse) * (a * inverse) + (h * inverse) * (h * inverse);
    });
    reach = scale * std::sqrt(square) + std::max(std::abs(unturned.even), std::abs(unturned.odd));
  }

  /// The first sample that measures at least `value`, or else the last.
  template <class Measure>
  TurningSample find(T value, const Measure& measure) const noexcept {
    const V d = offsets();
    Index i = 0;
    for (; i < size; i += lanes<V>) {
      if (const auto found = (measure_at(i, d, measure) >= value).mask()) {
        i += std::countr_zero(found);
        break;
      }
    }
    i = std::min(i, size - 1);
    const T offset = i % 2 == 0 ? unturned.even : unturned.odd;
    return {offset, x[i] - offset, hilbert[i]};
  }

 private:
  PF_INLINE V offsets() const noexcept {
    V even(unturned.even), odd(unturned.odd);
    interleave(even, odd);
    return even;
  }

  /// Zero past the end.
  template <class Measure>
  PF_INLINE V measure_at(Index i, V d, const Measure& measure) const noexcept {
    const Index left = size - i;
    if (left < lanes<V>) d = xsimd::select(lane_numbers<V>() < T(left), d, V(T{0}));
    return measure(d, load(x + i, left) - d, load(hilbert + i, left));
  }
};

/// The best angle for `blocks`, which are in order of falling reach. It is `start` unless another
/// is clearly better.
template <class T>
double search_circle(Job& job, std::span<const TurningBlock<T>> blocks, double start) {
  using V = Vec<T>;
  OpenArcs open;
  Index read = 0;
  double best_angle = start, best_peak = std::numeric_limits<double>::infinity();
  for (double angle = start;; angle = open.middle_of_widest()) {
    const auto level = [c = V(T(std::cos(angle))), s = V(T(std::sin(angle)))](V d, V a, V h)
                           PF_LAMBDA { return xsimd::abs(xsimd::fnma(h, s, xsimd::fma(a, c, d))); };
    // Half of the tolerance, so that even a sample that only just fails rules out some arc.
    const double too_loud = best_peak * (1 - peak_tolerance / 2);
    const TurningBlock<T>* loudest = nullptr;
    T peak = 0;
    for (const TurningBlock<T>& block : blocks) {
      if (block.reach <= peak || peak >= too_loud) break;
      if (++read % 4096 == 0) job.checkpoint();
      if (const T value = block.greatest(level); value > peak) {
        peak = value;
        loudest = &block;
      }
    }
    if (!loudest) return angle;  // silence
    if (peak < too_loud) {
      best_angle = angle;
      best_peak = peak;
    }
    loudest->find(peak, level).rule_out(open, best_peak * (1 - peak_tolerance));
    // That arc holds this one unless rounding has lost it, as it can near the subnormal numbers.
    open.close(angle, peak_tolerance / 64);
    if (open.empty()) return best_angle;
  }
}

}  // namespace

template <class T>
std::optional<double> min_peak_angle(Job& job, const HilbertTransform<T>& plan,
                                     Signals<const T> signals) {
  using Block = TurningBlock<T>;
  const Index rows = signals.rows, length = signals.length;
  auto transformed = Buffer<T>::uninitialized(rows * length);
  const Signals<T> hilbert{transformed.data(), rows, length, length};
  Buffer<Unturned<T>> unturned(rows);
  if (!plan.split(job, signals, hilbert, unturned.data())) return std::nullopt;

  constexpr Index blocks_per_task = 1024;  // enough to spread the cost of a task
  const Index per_row = ceil_div(length, Block::most_samples), count = rows * per_row;
  auto storage = Buffer<Block>::uninitialized(count);
  const std::span<Block> blocks(storage.data(), count);
  std::atomic<bool> finite = true;
  job.run(job.threads_for(rows * length * pass_cost), ceil_div(count, blocks_per_task),
          [&](Tasks& tasks) {
            while (const auto task = tasks.next()) {
              const Index end = std::min(count, (*task + 1) * blocks_per_task);
              for (Index b = *task * blocks_per_task; b < end; ++b) {
                const Index row = b / per_row, first = b % per_row * Block::most_samples;
                blocks[b] = {&signals[row][first], &hilbert[row][first],
                             std::min(Block::most_samples, length - first), unturned[row], T{0}};
                blocks[b].find_reach();
                if (!std::isfinite(blocks[b].reach + *blocks[b].hilbert)) finite = false;
              }
            }
          });
  if (!finite) return std::nullopt;
  std::ranges::sort(blocks, std::greater{}, &Block::reach);
  return search_circle<T>(job, blocks, 0);
}

template std::optional<double> min_peak_angle(Job&, const HilbertTransform<float>&,
                                              Signals<const float>);
template std::optional<double> min_peak_angle(Job&, const HilbertTransform<double>&,
                                              Signals<const double>);

}  // namespace phasefast
