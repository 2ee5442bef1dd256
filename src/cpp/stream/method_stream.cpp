// The stream driver: runs a frame-by-frame method on blocks.
#include "frames/frame_processor.hpp"
#include "frames/sharing.hpp"
#include "runtime/subnormals.hpp"
#include "stream/input_frames.hpp"
#include "stream/output_signal.hpp"
#include "stream/stream.hpp"

namespace phasefast {
namespace {

/// Samples go in and out this many at a time, which bounds what must be kept of a long block.
constexpr Index stream_chunk = 256;

/// What follows from a method and its schedule.
template <class T>
struct StreamPlan : Schedule {
  const Method<T>& method;
  Index channels;

  const Framing<T>& framing = method.framing;
  const Framing<T>& analysis = method.analysis();
  Index groups = channels / method.channels;
  bool in_step = takes_samples && method.longest_own_hop == 0;
  bool ends_in_silence = takes_samples && method.ends_in_silence;
  /// Frames are inverted, to have the waveform that the outputs must sum to.
  bool inverts_input = !takes_samples && method.sums_to_input;

  /// In samples: the most by which the schedule delays a frame, and by which the method does.
  Index lag = (estimator_delay + frames_per_call - 1) * framing.hop_length;
  Index wait = method.delay * framing.hop_length;
  Index latency = takes_samples ? (analysis.win_length + framing.win_length) / 2 + lag + wait : 0;

  /// As for `InputFrames` and `OutputSignal`.
  Index reach = stream_chunk + method.longest_own_hop + (method.sums_to_input ? latency : lag);
  Index backlog = stream_chunk + lag + (ends_in_silence ? 0 : wait);

  Index signals = method.gives_magnitudes ? 0 : method.outputs + inverts_input;

  typename Stream<T>::Shape shape() const noexcept {
    const Layout spectra = Layout::spectra(channels, analysis.bins);
    const Layout output{groups * method.outputs, method.gives_magnitudes ? framing.bins : 0};
    Layout given = method.given;
    given.rows *= groups;
    if (takes_samples)
      return {{channels}, output, given, spectra, given.rows ? frames_per_call : 0, in_step};
    if (method.analyses) return {spectra, output, given};
    return {given, output};
  }

  double values_held() const noexcept {
    const double frames = 2.0 * padded<T>(analysis.bins) * (method.channels + method.outputs);
    const double sums = signals * OutputSignal<T>::values_held(framing, backlog);
    return groups * (method.values_held + frames + sums) +
           InputFrames<T>::values_held(analysis, channels * takes_samples, reach);
  }
};

/// A frame that an estimator has seen is analysed again once its estimate has come. That costs one
/// FFT, and spares a queue of spectra that a failed call would have to undo.
template <class T>
class MethodStream final : public Stream<T>, StreamPlan<T> {
  using Plan = StreamPlan<T>;
  using Plan::method, Plan::framing, Plan::groups, Plan::takes_samples, Plan::in_step,
      Plan::frames_per_call, Plan::estimator_delay;

  struct Group {
    std::unique_ptr<FrameProcessor<T>> processor;
    Spectra<T> input, output;  // the last pushed, and the last popped
    std::vector<OutputSignal<T>> signals = {};
  };

 public:
  explicit MethodStream(const Plan& plan)
      : Stream<T>(plan.shape()),
        Plan(plan),
        input_(plan.analysis, plan.channels * takes_samples, plan.reach),
        given_rows_(method.given.rows),
        chunks_(method.outputs + 1, stream_chunk),
        scratch_(framing.fft().make_scratch()) {
    for (Index g = 0; g < groups; ++g) {
      Group& group = groups_.emplace_back(Group{
          method.make(g), {method.channels, plan.analysis.bins}, {method.outputs, framing.bins}});
      group.signals.reserve(plan.signals);
      for (Index j = 0; j < plan.signals; ++j) {
        const double weak = j < method.outputs ? method.weak_coverage : weak_for_transforms;
        group.signals.emplace_back(framing, weak, plan.backlog);
      }
    }
  }

  Index taken() const noexcept override { return takes_samples ? input_.history.size() : pushed_; }
  Index latency() const noexcept override { return Plan::latency; }

  void reset() noexcept override {
    input_.history.reset();
    pushed_ = popped_ = written_ = 0;
    for (Group& group : groups_) {
      group.processor->reset();
      for (auto& signal : group.signals) signal.reset();
    }
  }

  Index length_from(Index length) const noexcept override {
    if (in_step || method.gives_magnitudes) return length;
    const Index frames = takes_samples ? due(taken() + length) : pushed_ + length;
    return final_samples(framing, std::max<Index>(frames - method.delay, 0)) - written_;
  }

  void process(Block<const T> input, Block<const T> given, Block<T> output) noexcept override {
    const FlushSubnormals flush;
    if (!takes_samples) {
      begin(method.analyses ? given : input, output);
      for (Index t = 0; t < input.length; ++t) advance(input.part(t, 1));
      return;
    }
    begin(given, output);
    // With a hop of its own, a new control can make frames due without any input.
    while (!in_step && pushed_ < due(taken())) advance();
    for (Index i = 0; i < input.length; i += stream_chunk) {
      input_.history.append(input.part(i, std::min(stream_chunk, input.length - i)));
      for (const Index end = due(taken()); pushed_ < end;) advance();
      if (in_step) write_until(taken());
    }
  }

  Index length_left() const noexcept override {
    if (in_step || method.gives_magnitudes) return latency();
    const Index length = takes_samples ? groups_[0].processor->output_length(taken())
                                       : framing.shortest_length(pushed_);
    return std::max<Index>(length - written_, 0);
  }

  void flush(Block<const T> given, Block<T> output) noexcept override {
    const FlushSubnormals flush;
    begin(given, output);
    const Index end = written_ + output.length, length = end - shift();
    for (const Index frames = takes_samples ? frames_in_all(length) : 0; pushed_ < frames;) {
      advance();
      if (in_step && Plan::ends_in_silence) write_until(final_samples(framing, popped_) + shift());
    }
    if (!Plan::ends_in_silence) finish(length);
    write_until(end);
    reset();
  }

  Index calls_from(Index samples) const noexcept override {
    return calls_after(taken() + samples) - calls_after(taken());
  }

  Index calls_left() const noexcept override {
    if (taken() == 0) return 0;
    return ceil_div(frames_in_all(taken()) + estimator_delay, frames_per_call) -
           calls_after(taken());
  }

  void show(Block<const T> input, Index call, Block<T> frames) noexcept override {
    const FlushSubnormals flush;
    input_.read(input, (calls_after(taken()) + call) * frames_per_call, frames);
  }

  void set_control(double value) noexcept override {
    for (Group& group : groups_) group.processor->set_control(value);
  }

  std::span<T> state() noexcept override {
    return groups == 1 && Plan::signals == 0 ? groups_[0].processor->state() : std::span<T>();
  }
  void resume(Index frames) noexcept override { pushed_ = popped_ = written_ = frames; }

 private:
  Index calls_after(Index samples) const noexcept {
    return input_.complete(samples) / frames_per_call;
  }

  /// The frames that can be pushed after `samples`. It is negative while an estimator's answers are
  /// about frames before the signal.
  Index due(Index samples) const noexcept {
    if (in_step) return calls_after(samples) * frames_per_call - estimator_delay;
    Index t = pushed_;
    while (input_.complete(samples - displacement(method, *groups_[0].processor, t)) > t) ++t;
    return t;
  }

  /// The frames to push, in all, for an output of `length`.
  Index frames_in_all(Index length) const noexcept {
    if (taken() == 0) return 0;
    return frames_for_length(method, length) + Plan::ends_in_silence * method.delay;
  }

  /// The silence that the output starts with.
  Index shift() const noexcept { return in_step ? latency() : 0; }

  void begin(Block<const T> given, Block<T> output) noexcept {
    given_ = given;
    output_ = output;
    first_given_ = in_step ? due(taken()) : pushed_;
    first_written_ = written_;
  }

  /// Pushes the next frame, which is `frame` if the stream takes frames, and pops what is due.
  void advance(Block<const T> frame = {}) noexcept {
    const Index t = pushed_++;
    const bool pops = t >= method.delay;
    for (Index g = 0; g < groups; ++g) {
      Group& group = groups_[g];
      for (Index c = 0; method.analyses && c < method.channels; ++c) {
        const Index channel = g * method.channels + c;
        takes_samples
            ? input_.read(channel, t, displacement(method, *group.processor, t), group.input[c])
            : copy(frame.spectrum(channel, 0), framing.bins, group.input[c]);
      }
      if (Plan::inverts_input) group.signals.back().add(group.input[0], scratch_);
      for (Index j = 0; j < method.given.rows; ++j) {
        given_rows_[j] = given_.at(j * groups + g, t - first_given_);
      }
      group.processor->push({t, group.input.from(0), given_rows_, given_.is_complex});
      if (pops) pop(group);
    }
    popped_ += pops;
    if (method.gives_magnitudes) return write_magnitudes();
    if (!in_step) write_until(final_samples(framing, popped_));
  }

  void pop(Group& group) noexcept {
    group.processor->pop(group.output.from(0));
    for (Index j = 0; j < std::min(method.outputs, Plan::signals); ++j) {
      group.signals[j].add(group.output[j], scratch_);
    }
  }

  void finish(Index length) noexcept {
    for (Group& group : groups_) {
      for (Index t = popped_; t < pushed_; ++t) pop(group);
      for (Index j = 0; j < Plan::signals; ++j) {
        const Spectrum<T> last = j < method.outputs ? group.output[j] : group.input[0];
        group.signals[j].finish(length, last, scratch_);
      }
    }
  }

  void write_magnitudes() noexcept {
    for (Index row = 0; row < groups * method.outputs; ++row) {
      std::copy_n(groups_[row % groups].output[row / groups].re, framing.bins,
                  output_.at(row, written_ - first_written_));
    }
    ++written_;
  }

  /// Writes the output up to its sample `end`, as far as the block has room.
  void write_until(Index end) noexcept {
    end = std::min(end, first_written_ + output_.length);
    for (Index count; written_ < end; written_ += count) {
      const Index first = written_ - shift();
      count = std::min({stream_chunk, end - written_, first < 0 ? -first : stream_chunk});
      const Block<T> part = output_.part(written_ - first_written_, count);
      for (Index g = 0; g < groups; ++g) {
        read_chunks(g, {first, first + count});
        for (Index j = 0; j < method.outputs; ++j) part.write(j * groups + g, chunks_[j]);
      }
    }
  }

  void read_chunks(Index g, Range range) noexcept {
    for (Index j = 0; j < Plan::signals; ++j) groups_[g].signals[j].read(range, chunks_[j]);
    if (!method.sums_to_input || range.begin < 0) return;
    T* spare = chunks_[method.outputs];
    const T* input = takes_samples ? input_.history.signal(g).view(range, spare) : spare;
    mix_samples(input, range.size(), method.outputs, [&](Index j) { return chunks_[j]; });
  }

  InputFrames<T> input_;
  std::vector<Group> groups_;
  std::vector<const T*> given_rows_;
  Rows<T> chunks_;
  typename FrameFft<T>::Scratch scratch_;
  Index pushed_ = 0, popped_ = 0, written_ = 0;

  // The call in hand, and the frame and the sample that its blocks start with.
  Block<const T> given_;
  Block<T> output_;
  Index first_given_ = 0, first_written_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<Stream<T>> method_stream(const Method<T>& method, Index channels, Schedule schedule,
                                         const MemoryCheck& check) {
  const StreamPlan<T> plan{schedule, method, channels};
  require(channels % method.channels == 0, "the method's channels");
  require(!plan.takes_samples || plan.framing.padding == Padding::zeros,
          "a framing that is centred, with zeros");
  require(!method.gives_magnitudes || (!plan.takes_samples && method.delay == 0),
          "a frame for each frame of magnitudes");
  require(plan.in_step || (plan.lag == 0 && (!plan.takes_samples || method.given.rows == 0)),
          "an estimator that is in step");
  require(plan.takes_samples || (method.longest_own_hop == 0 && !method.own_analysis),
          "samples for an analysis of its own");
  check(sizeof(T) * plan.values_held());
  return std::make_unique<MethodStream<T>>(plan);
}

template decltype(method_stream<float>) method_stream;
template decltype(method_stream<double>) method_stream;

}  // namespace phasefast
