#include "phase/suspects.hpp"

#include "phase/outliers.hpp"
#include "runtime/row_parts.hpp"

namespace phasefast {
namespace suspects {
namespace {

// `reference/_suspects.py` gives the reason for each of these, and for the sizes.
constexpr Index passes = 4, lead = 8, join = 4;
constexpr double noise_floor = 1e-6, silent_error = 1e-13, settled = 0.8, clipped_to_variance = 1.9;
constexpr double step_share = 0.6, step_ratio = 2;

/// A task is long enough to spread its cost, and examining takes as long as 20 transforms do.
constexpr Index blocks_per_task = 8, transforms_per_sample = 20;

using dense::V;
using dense::width;

struct BlockPlan {
  explicit BlockPlan(double rate)
      : order(rate < 30000 ? 16 : 24),
        longest(Index(rate / 500)),
        tile(2 * order + longest + lead),
        margin(tile / 2 + order + longest),
        block(std::max<Index>(16 * longest, 256)),
        stretch(std::max<Index>(longest, 32)),
        moment(std::max<Index>(longest / 2, 16)) {}

  Index order, longest, tile, margin, block, stretch, moment;
};

/// Examines a block of a signal, with a margin on either side, and knows nothing of other blocks.
class Examiner {
 public:
  Examiner(Job& job, const BlockPlan& sizes, Index length)
      : job_(job),
        sizes_(sizes),
        order_(sizes.order),
        size_(std::min(length + order_, sizes.block + 2 * sizes.margin)),
        predictor_(order_),
        search_(sizes.tile),
        repaired_(spacious()),
        samples_(spacious()),
        errors_(spacious()),
        slopes_(spacious()),
        variances_(spacious()),
        scratch_(spacious()),
        marks_(size_ + 1) {}

  template <class T>
  void examine(std::span<const T> signal, Index row, Index start, std::vector<Suspect>& found) {
    // Before its start a signal is taken for silence, whose samples are free to be anything.
    const Index first = std::clamp(start - sizes_.margin, -order_, std::ssize(signal) - size_);
    padding_ = std::max<Index>(-first, 0);
    const T* from = &signal[first + padding_];
    const double gain = dense::unit_gain(from, size_ - padding_);
    if (gain == 0) return;
    double* samples = samples_.data();
    std::fill_n(samples, padding_, 0.0);
    for (Index i = padding_, end = size_; i < end; ++i) samples[i] = gain * from[i - padding_];
    std::copy_n(samples, size_, repaired_.data());
    marks_.clear();
    std::fill_n(marks_.data(), padding_, true);
    power_ = dense::dot(samples, samples, size_) / double(size_);
    repair();

    for (Range span{0, std::max(order_, padding_)}; next_span(span, join);) {
      if (first + span.end < start - 1 || first + span.begin > start + sizes_.block) continue;
      Suspect suspect = measure(span);
      suspect.centre += double(first), suspect.begin += double(first), suspect.end += double(first);
      suspect.row = double(row), suspect.size /= gain;
      // Centres tend to be whole or half numbers, on which two blocks might disagree.
      const double place = suspect.centre + 0.25 - double(start);
      const bool last = start + sizes_.block >= std::ssize(signal);
      if (place >= 0 && (place < double(sizes_.block) || last)) found.push_back(suspect);
    }
  }

 private:
  Index spacious() const noexcept { return size_ + order_ + 2 + filter_slack; }
  double offset(Index i) const noexcept { return i < size_ ? samples_[i] - repaired_[i] : 0; }
  double floor(double share) const noexcept { return share * power_ * predictor_.overlaps()[0]; }

  /// Moves `span` to the next run of marks, which may have holes of up to `hole` samples.
  bool next_span(Range& span, Index hole) const noexcept {
    const void* mark = std::memchr(&marks_[span.end], true, size_ - span.end);
    if (!mark) return false;
    span.begin = static_cast<const char*>(mark) - marks_.data();
    span.end = span.begin + 1;
    for (Index i = span.end; i < std::min(size_, span.end + hole + 1); ++i) {
      if (marks_[i]) span.end = i + 1;
    }
    return true;
  }

  /// Clicks spoil the predictor that is to find them, so it is fitted again to each repair.
  void repair() {
    double last_error = 0;
    bool bridged = false;
    for (Index pass = 0; pass < passes; ++pass) {
      const double error = predictor_.fit(repaired_.data(), size_, noise_floor * power_);
      if (pass > 0 && error > settled * last_error && !bridged) return;
      last_error = error;
      predictor_.adopt();
      correlate(predictor_.reversed_taps(), order_ + 1, repaired_.data(), size_ - order_,
                &errors_[order_]);
      clear_outer_errors();
      measure_variances();
      for (Range run{0, 0}; next_span(run, 0);) {
        for (Index i = run.begin; i < run.end; ++i) shift(i, offset(i)), repaired_[i] = samples_[i];
      }
      clear_outer_errors();
      const double before = pass == 0 ? error_energy() : 0;
      if (!sweep()) return;
      bridged = pass + 1 < passes && bridge_steps();
      if (pass == 0 && error_energy() > settled * before && !bridged) return;
    }
  }

  double error_energy() const noexcept { return dense::dot(&errors_[0], &errors_[0], size_); }

  /// Has the errors follow a change in one sample.
  void shift(Index i, double change) noexcept {
    dense::add_scaled(&errors_[i], change, predictor_.taps(), order_ + 1);
  }

  void clear_outer_errors() noexcept {
    std::fill_n(errors_.data(), order_, 0.0);
    std::fill_n(&errors_[size_], order_ + 2, 0.0);
  }

  /// Each stretch's variance, outliers aside, and then the median of each three.
  void measure_variances() noexcept {
    const Index count = std::max<Index>((size_ - order_) / sizes_.stretch, 1);
    const auto border = [&](Index j) { return order_ + j * (size_ - order_) / count; };
    double* own = scratch_.data();
    for (Index j = 0; j < count; ++j) {
      const Index begin = border(j), size = border(j + 1) - begin;
      const double* errors = &errors_[begin];
      double mean = std::numeric_limits<double>::max() / 2;
      for (int round = 0; round < 4; ++round) {
        const V limit(2 * mean);
        V sums(0.0);
        for_each_vector<double>(size, [&](Index i, Index n) PF_LAMBDA {
          const V clipped = xsimd::min(xsimd::abs(load(errors + i)), limit);
          sums +=
              n == width ? clipped : xsimd::select(lane_numbers<V>() < double(n), clipped, V(0.0));
        });
        mean = xsimd::reduce_add(sums) / double(size);
      }
      const Index sound = std::max(unmarked(begin, begin + size), size / 4);
      own[j] = clipped_to_variance * mean * mean * double(size) / double(sound);
    }
    for (Index j = 0; j < count; ++j) {
      const double left = own[j > 0 ? j - 1 : std::min<Index>(1, count - 1)];
      const double right = own[j + 1 < count ? j + 1 : std::max<Index>(j - 1, 0)];
      const double median = std::clamp(own[j], std::min(left, right), std::max(left, right));
      std::fill(&variances_[j > 0 ? border(j) : 0], &variances_[border(j + 1)],
                median + floor(noise_floor));
    }
  }

  Index unmarked(Index begin, Index end) const noexcept {
    int marked = 0;
    for (Index i = begin; i < end; ++i) marked += marks_[i];
    return end - begin - marked;
  }

  /// The first sample from `i` on that is marked, or that would be worth freeing alone.
  Index next_outlier(Index i) const noexcept {
    const void* mark = std::memchr(&marks_[i], true, size_ - i);
    const Index end = mark ? static_cast<const char*>(mark) - marks_.data() : size_;
    const double price = outlier_prices[0] * predictor_.overlaps()[0];
    for (; i < end; i += width) {
      const V slope = load(&slopes_[i]);
      const auto over = (slope * slope > price * load(&variances_[i])).mask();
      if (over) return std::min(i + std::countr_zero(over), end);
    }
    return end;
  }

  /// Searches one tile after another, and keeps what lies in the first half of each. It returns
  /// whether anything is marked.
  bool sweep() {
    correlate(predictor_.taps(), order_ + 1, errors_.data(), size_, slopes_.data());
    bool any = false;
    for (Index done = 0, outlier; (outlier = next_outlier(done)) < size_;) {
      const Index first = std::max(done, outlier - lead);
      const Index size = std::min(sizes_.tile, size_ - first);
      search_.run(predictor_, {size, std::max<Index>(order_ - first, 0), &errors_[first],
                               &slopes_[first], &variances_[first], &marks_[first]});
      Index kept = first + size == size_ ? size : size / 2;
      for (Index i = kept - 1; i < std::min(size, kept + join); ++i) {
        if (search_.is_free(i)) kept = std::max(kept, i + 1);
      }
      Index last = -size_;
      for (Index i = 0; i < kept; ++i) {
        if (!(marks_[first + i] = search_.is_free(i))) continue;
        any = true, last = first + i;
        repaired_[last] -= search_.offset(i);
        shift(last, -search_.offset(i));
      }
      clear_outer_errors();
      done = first + kept;
      for (Index i = done; i < std::min(last + order_ + 1, size_); ++i) {
        slopes_[i] = dense::dot(predictor_.taps(), &errors_[i], order_ + 1);
      }
      if (sizes_.tile > 256) job_.checkpoint();  // only such tiles can make a task long
    }
    return any;
  }

  /// The search smooths each edge of a flat-topped click, and leaves its top. This marks whatever
  /// lies between two steps that cancel, and returns whether there were any.
  bool bridge_steps() noexcept {
    bool any = false;
    double last_step = 0;
    Index last_end = 0;
    for (Range run{0, std::max<Index>(padding_, 1)}; next_span(run, 0); last_end = run.end) {
      double step = 0, sum = 0;
      for (Index i = run.begin; i <= run.end; ++i) {
        const double change = offset(i) - offset(i - 1);
        sum += change * change;
        if (std::abs(change) > std::abs(step)) step = change;
      }
      if (step * step < step_share * sum) step = 0;
      const double ratio = last_step == 0 ? 0 : -step / last_step;
      if (2 * (run.begin - last_end) <= sizes_.longest && ratio * step_ratio > 1 &&
          ratio < step_ratio) {
        std::fill(&marks_[last_end], &marks_[run.begin], true);
        any = true, step = 0;
      }
      last_step = step;
    }
    return any;
  }

  /// The variance of the errors that are left between two positions.
  double variance(Index begin, Index end) const noexcept {
    begin = std::max(begin, order_), end = std::min(end, size_);
    const double sum = dense::dot(&errors_[begin], &errors_[begin], end - begin);
    return sum / double(std::max<Index>(unmarked(begin, end), 1)) + floor(silent_error);
  }

  Suspect measure(Range span) noexcept {
    const auto [begin, end] = span;
    const Index size = span.size(), moment = sizes_.moment;
    const double* errors = &errors_[begin];
    double changes = 0, lever = 0, energy = 0;
    double* own = scratch_.data();  // the errors with this click put back
    std::copy_n(errors, size + order_ + 1, own);
    for (Index i = 0; i <= size; ++i) {
      const double value = offset(begin + i), change = value - offset(begin + i - 1);
      changes += change * change, lever += double(i) * change * change, energy += value * value;
      dense::add_scaled(own + i, value, predictor_.taps(), order_ + 1);
    }
    changes = std::max(changes, std::numeric_limits<double>::min());
    const Index reach = std::min(size + order_, size_ - begin);
    const double gain = dense::dot(own, own, reach) - dense::dot(errors, errors, reach);
    const double innovation = dense::dot(own, own, size);
    const auto unwhiten = [&] {
      for (Index i = 0; i <= size; ++i) {
        dense::add_scaled(own + i + 1, -own[i], predictor_.taps() + 1, order_);
      }
    };
    // The repair departs from a prediction that runs through the span by its errors, unwhitened.
    std::copy_n(errors, size + 2, own);
    unwhiten();
    const double miss = dense::dot(own + size, own + size, 2) / 2;
    std::fill_n(own, size + 2, 0.0);
    own[0] = 1;
    unwhiten();
    const double spread = dense::dot(own, own, size + 2);
    return {.row = 0,
            .begin = double(begin),
            .end = double(end),
            .centre = double(begin) + lever / changes,
            .freed = double(size - unmarked(begin, end)),
            .size = std::sqrt(changes),
            .energy = energy / changes,
            .miss = miss / changes,
            .spread = spread / changes,
            .gain = gain,
            .innovation = innovation,
            .near = variance(begin - moment / 2, end + moment),
            .before = variance(begin - 4 * moment, begin),
            .after = variance(end, end + 4 * moment),
            .wide = variance(begin - 12 * moment, end + 12 * moment)};
  }

  Job& job_;
  BlockPlan sizes_;
  Index order_, size_, padding_ = 0;
  double power_ = 0;
  Predictor predictor_;
  OutlierSearch search_;
  Buffer<double> repaired_, samples_, errors_, slopes_, variances_, scratch_;
  Buffer<char> marks_;
};

}  // namespace
}  // namespace suspects

template <class T>
std::vector<Suspect> find_suspects(Job& job, Signals<const T> signals, double sample_rate) {
  const suspects::BlockPlan sizes(sample_rate);
  if (signals.length < 4 * sizes.order) return {};
  const RowParts parts{signals.rows, signals.length, suspects::blocks_per_task * sizes.block};
  std::vector<std::vector<Suspect>> found(parts.count());
  const int threads = job.threads_for(suspects::transforms_per_sample * double(signals.rows) *
                                      double(signals.length));
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    suspects::Examiner examiner(job, sizes, signals.length);
    while (const auto task = tasks.next()) {
      const auto [row, begin, end] = parts[*task];
      for (Index start = begin; start < end; start += sizes.block) {
        examiner.examine(signals[row], row, start, found[*task]);
      }
    }
  });
  std::vector<Suspect> all;
  for (const auto& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

template std::vector<Suspect> find_suspects(Job&, Signals<const float>, double);
template std::vector<Suspect> find_suspects(Job&, Signals<const double>, double);

}  // namespace phasefast
