#include "phase/gaps.hpp"

#include <vector>

#include "fft/frame_fft.hpp"
#include "phase/dense.hpp"

namespace phasefast {
namespace gaps {
namespace {

// `reference/_gaps.py` gives the reason for each of these.
constexpr Index largest_block = 512, loose_spacing = 16, small_block = 24, full_block = 64;
constexpr Index part_frames = 16;
constexpr double variance_floor = 1e-10, silent_power = 1e-40, blur = 0.15;

using dense::V;
using dense::width;
using Positions = std::span<const std::int64_t>;

/// The cost that one STFT puts on the missing samples of a part, a few frames at a time.
template <class T>
class FrameCost {
 public:
  FrameCost(const Framing<double>& framing, Index span, std::span<const T> signal)
      : framing_(framing),
        size_(framing.n_fft),
        hop_(framing.hop_length),
        bins_(framing.bins),
        held_((span + size_) / hop_ + 2),
        signal_(signal),
        scratch_(framing.fft().make_scratch()),
        samples_(size_),
        sums_(bins_ + 3 * width),
        spectra_(3, bins_),
        weighted_(2, bins_),
        powers_(3, bins_),
        responses_(held_, size_ + 2 * width),
        pushes_(largest_block + width) {}

  /// The frames lie evenly around the part.
  void start(Positions missing, double gain) noexcept {
    const Index extent = missing.back() - missing.front() + 1;
    const Index count = std::max<Index>((extent + size_) / hop_ - 1, 1);
    origin_ = missing.front() + (extent - size_ - (count - 1) * hop_) / 2;
    missing_ = missing, gain_ = gain, count_ = count, opened_ = 0, analysed_ = -1;
  }

  /// Adds the second derivatives within a block to the upper triangle of `curvature`. A frame that
  /// no earlier block has touched adds its first derivatives to `slopes`, for all that it holds.
  void add(Range block, Rows<double>& curvature, double* slopes) noexcept {
    for_each_frame(block, [&](Index t, Range inside) {
      if (t >= opened_) open(t, inside.begin, slopes);
      const Index count = inside.size(), skipped = inside.begin - block.begin;
      const Index stride = curvature.stride();
      const std::int64_t* at = &missing_[inside.begin];
      double *weights = pushes_.data(), *corner = curvature[skipped] + skipped;
      for (Index i = 0; i < count; ++i) weights[i] = window(t, inside.begin + i);
      // A vector at a time, as far as the columns' samples are adjacent.
      for (Index j = 0, end; j < count; j = end) {
        for (end = j + 1; end < std::min(count, j + width) && at[end] == at[end - 1] + 1;) ++end;
        const V columns =
            xsimd::select(lane_numbers<V>() < double(end - j), load(weights + j), V(0.0));
        const double* lags = response(t);
        const Index position = at[j];
        for (Index i = 0; i < end; ++i) {
          double* to = corner + i * stride + j;
          store(to, xsimd::fma(columns * weights[i], load(lags + (position - at[i])), load(to)));
        }
      }
    });
  }

  /// Brings the slopes after a block up to date, once `steps` are taken from its samples.
  void move(Range block, const double* steps, double* slopes) noexcept {
    for_each_frame(block, [&](Index t, Range inside) {
      const Index end = first_from(frame_start(t) + size_, block.end), count = inside.size();
      const std::int64_t* from = &missing_[inside.begin];
      const double* lags = response(t);
      double* pushes = pushes_.data();
      for (Index i = 0; i < count; ++i) {
        pushes[i] = window(t, inside.begin + i) * steps[inside.begin - block.begin + i];
      }
      for (Index j = block.end; j < end;) {
        // One vector serves all the missing samples that it spans.
        const Index first = missing_[j];
        V sums[4] = {0.0, 0.0, 0.0, 0.0};
        const auto push = [&](Index i, V& sum) PF_LAMBDA {
          sum = xsimd::fma(V(pushes[i]), load(lags + (first - from[i])), sum);
        };
        Index i = 0;
        for (; i + 4 <= count; i += 4) unroll<4>([&](auto k) PF_LAMBDA { push(i + k, sums[k]); });
        for (; i < count; ++i) push(i, sums[0]);
        double pulls[width];
        store(pulls, (sums[0] + sums[1]) + (sums[2] + sums[3]));
        for (; j < end && missing_[j] < first + width; ++j) {
          slopes[j] -= window(t, j) * pulls[missing_[j] - first];
        }
      }
    });
  }

 private:
  Index frame_start(Index t) const noexcept { return origin_ + t * hop_; }

  /// From lag 0, with a vector to spare on either side.
  double* response(Index t) noexcept { return responses_[t % held_] + width; }

  double window(Index t, Index i) const noexcept {
    return framing_.analysis_window()[missing_[i] - frame_start(t)];
  }

  /// The first missing sample, from number `i` on, that is not before `position`.
  Index first_from(Index position, Index i) const noexcept {
    const Index end = std::min(std::ssize(missing_), i + size_ + largest_block);
    return std::lower_bound(missing_.begin() + i, missing_.begin() + end, position) -
           missing_.begin();
  }

  /// Calls `body(t, inside)` for each frame that holds some of a block.
  template <class Body>
  void for_each_frame(Range block, const Body& body) noexcept {
    Range inside{block.begin, block.begin};
    const Index ahead = missing_[block.begin] - origin_ - size_;
    for (Index t = ahead < 0 ? 0 : ahead / hop_ + 1; t < count_ && inside.begin < block.end; ++t) {
      const Index start = frame_start(t);
      while (inside.begin < block.end && missing_[inside.begin] < start) ++inside.begin;
      while (inside.end < block.end && missing_[inside.end] < start + size_) ++inside.end;
      if (inside.size() > 0) body(t, inside);
    }
  }

  void analyse(Index t) noexcept {
    const Index start = frame_start(t), slot = (t + 3) % 3;
    const Index begin = std::clamp<Index>(-start, 0, size_);
    const Index end = std::clamp<Index>(std::ssize(signal_) - start, begin, size_);
    double* frame = samples_.data();
    if (end - begin < size_) samples_.clear();
    const double gain = gain_;
    const T* signal = signal_.data();
    for (Index i = begin; i < end; ++i) frame[i] = gain * double(signal[start + i]);
    framing_.fft().forward(&frame, 1, framing_.analysis_window(), spectra_.from(slot), scratch_);
    const Spectrum<double> spectrum = spectra_[slot];
    double* power = powers_[slot];
    for_each_vector<double>(
        bins_, [&](Index k, Index n) PF_LAMBDA { store(power + k, norm(load(spectrum + k)), n); });
  }

  /// Weighting a frame's bins is a circular convolution of its windowed samples with a response.
  void open(Index t, Index first, double* slopes) noexcept {
    for (Index u = std::max(analysed_, t - 1); u <= t + 1; ++u) analyse(u);
    analysed_ = t + 2, opened_ = t + 1;
    double *lags = response(t), *filtered = samples_.data();
    std::fill_n(lags, size_, 0.0);
    if (!weigh(spectra_[t % 3])) return;
    samples_.clear();
    const double* flat = framing_.flat_window();
    framing_.fft().add_backward(weighted_.from(0), 1, flat, &lags, scratch_);
    framing_.fft().add_backward(weighted_.from(1), 1, flat, &filtered, scratch_);
    const Index start = frame_start(t), end = first_from(start + size_, first);
    for (Index i = first; i < end; ++i) slopes[i] += window(t, i) * filtered[missing_[i] - start];
  }

  /// Fills `weighted_` with one over the variances, and with the spectrum times that.
  bool weigh(Spectrum<double> spectrum) noexcept {
    double* sums = &sums_[width];
    const double *before = powers_[0], *during = powers_[1], *after = powers_[2];
    const Index bins = bins_;
    V peaks(0.0);
    for (Index k = 0; k < bins; k += width) {
      const V sum = load(before + k) + load(during + k) + load(after + k);
      store(sums + k, sum);
      peaks = xsimd::max(peaks, sum);
    }
    const double peak = xsimd::reduce_max(peaks);
    if (!(peak > silent_power)) return false;
    const V floor(variance_floor * peak), size(static_cast<double>(size_));
    const Spectrum<double> weights = weighted_[0], product = weighted_[1];
    for (Index k = 0; k < bins; k += width) {
      const V variance = load(sums + k) + blur * (load(sums + k - 1) + load(sums + k + 1));
      const V weight = size / (variance + floor);
      store(weights.re + k, weight);
      store(product + k, load(spectrum + k) * weight);
    }
    return true;
  }

  const Framing<double>& framing_;
  Index size_, hop_, bins_, held_;
  std::span<const T> signal_;
  FrameFft<double>::Scratch scratch_;
  Buffer<double> samples_, sums_;
  Spectra<double> spectra_, weighted_;
  Rows<double> powers_, responses_;
  Buffer<double> pushes_;

  Positions missing_;
  double gain_ = 0;
  Index origin_ = 0, count_ = 0, opened_ = 0, analysed_ = 0;
};

/// Cuts the positions into parts, each of which is solved as if the others stood still.
std::vector<Range> parts_of(Positions missing, Index size) {
  std::vector<Range> parts;
  for (Index begin = 0, i = 1; i <= std::ssize(missing); ++i) {
    if (i < std::ssize(missing)) {
      const Index spacing = missing[i] - missing[i - 1], extent = missing[i] - missing[begin];
      const Index longest = part_frames * size * (spacing > loose_spacing ? 1 : 2);
      if (spacing <= size && extent <= longest) continue;
    }
    parts.push_back({begin, i});
    begin = i;
  }
  return parts;
}

/// The samples from `begin` on that are solved for at once.
Range block_from(Positions missing, Index begin, Index span) noexcept {
  const Index limit = std::min(std::ssize(missing), begin + largest_block);
  Index end = begin + 1;
  for (; end < limit && missing[end] - missing[begin] < span; ++end) {
    const Index spacing = missing[end] - missing[end - 1];
    if (spacing > 1 && end - begin >= (spacing > loose_spacing ? small_block : full_block)) break;
  }
  return {begin, end};
}

}  // namespace
}  // namespace gaps

template <class T>
void refine_gaps(Job& job, const Framing<double>& long_frames, const Framing<double>& short_frames,
                 std::span<const T> signal, std::span<const std::int64_t> missing,
                 std::span<T> restored) {
  using gaps::block_from, gaps::FrameCost, gaps::largest_block, gaps::parts_of, gaps::Positions;
  const Index size = std::max(long_frames.n_fft, short_frames.n_fft);
  const Index span = std::max<Index>(long_frames.hop_length, 4);
  const std::vector<Range> parts = parts_of(missing, size);
  constexpr double transforms_per_sample = 30;  // that take as long as restoring it does
  double work = 0;
  Index most = 0;
  for (const Range part : parts) {
    work += transforms_per_sample * double(missing[part.end - 1] - missing[part.begin] + size);
    most = std::max(most, part.size());
  }
  const int threads = int(std::clamp<Index>(std::ssize(parts), 1, job.threads_for(work)));
  job.run(threads, std::ssize(parts), [&](Tasks& tasks) {
    FrameCost<T> costs[] = {{long_frames, span, signal}, {short_frames, span, signal}};
    Rows<double> curvature(std::min(most, largest_block),
                           std::min(most, largest_block) + dense::width);
    Buffer<double> slopes(most);
    while (const auto task = tasks.next()) {
      const Range part = parts[*task];
      const Positions at = missing.subspan(part.begin, part.size());
      const Index first = std::max<Index>(at.front() - 2 * size, 0);
      const Index last = std::min<Index>(at.back() + 2 * size, std::ssize(signal));
      const double gain = dense::unit_gain(&signal[first], last - first);
      for (auto& cost : costs) cost.start(at, gain);
      std::fill_n(slopes.data(), part.size(), 0.0);
      for (Range block{0, 0}; block.end < part.size();) {
        block = block_from(at, block.end, span);
        for (Index i = 0; i < block.size(); ++i)
          std::fill_n(curvature[i], block.size() + dense::width, 0.0);
        for (auto& cost : costs) cost.add(block, curvature, slopes.data());
        double* steps = &slopes[block.begin];
        const bool solved = dense::solve(curvature, steps, block.size());  // not so in silence
        for (Index i = block.begin; i < block.end; ++i) {
          restored[part.begin + i] = T(signal[at[i]] - (solved ? slopes[i] / gain : 0));
        }
        if (solved) {
          for (auto& cost : costs) cost.move(block, steps, slopes.data());
        }
        job.checkpoint();
      }
    }
  });
}

template void refine_gaps(Job&, const Framing<double>&, const Framing<double>&,
                          std::span<const float>, std::span<const std::int64_t>, std::span<float>);
template void refine_gaps(Job&, const Framing<double>&, const Framing<double>&,
                          std::span<const double>, std::span<const std::int64_t>,
                          std::span<double>);

}  // namespace phasefast
