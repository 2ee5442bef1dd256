// Any stream, as Python calls it.
#pragma once

#include <atomic>

#include "bindings/port.hpp"
#include "stream/stream.hpp"

namespace phasefast {

/// Checks a call's arrays and runs its estimator, and only then moves the stream on.
template <class T>
class BoundStream {
 public:
  /// `make(check)` makes the stream, which may refer to `plan`. `ports` is a `Ports` of
  /// stream/_ports.py.
  template <class Make>
  BoundStream(py::object plan, const py::object& ports, const Make& make)
      : plan_(std::move(plan)),
        stream_(make([&](double bytes) { ports.attr("check_memory")(bytes); })),
        input_(ports.attr("input"), stream_->shape.input),
        shown_(ports.attr("input"), stream_->shape.shown),
        given_(ports.attr("given"), stream_->shape.given),
        output_(ports.attr("output"), stream_->shape.output) {}

  /// `given` is the estimator, if the stream has one, or else what comes with the frames.
  py::object process(py::handle value, py::handle given_value, py::handle out) {
    const Turn turn(*this);
    const auto input = input_.take(value);
    const Index length = input.block.length;
    const Held<T> output = target(out, input, stream_->length_from(length));
    const bool rounds = !out.is_none() && !output.array.is(out) && is_narrow(out);
    bool loud = signal_.loud || input_.too_loud_for_float32(input.block);
    refuse_overflow(rounds && loud);  // before the estimator moves on
    Held<const T> given;
    if (has_estimator()) {
      given = estimate(given_value, input.block, stream_->calls_from(length));
    } else if (given_.is_used()) {
      given = given_.take(given_value, length);
    }
    loud |= given_.too_loud_for_float32(given.block);
    refuse_overflow(rounds && loud);

    signal_.loud = loud;
    signal_.returned += output.block.length;
    // A block of an audio callback keeps the GIL, since getting it back could take longer than the
    // block lasts. Only one of most of a second lets other threads run.
    constexpr Index longest_block = 1 << 15;
    std::optional<py::gil_scoped_release> no_gil;
    if (std::max(length, output.block.length) > longest_block) no_gil.emplace();
    stream_->process(input.block, given.block, output.block);
    no_gil.reset();
    if (out.is_none() || output.array.is(out)) return output.array;
    out[py::ellipsis()] = output.array;
    return py::reinterpret_borrow<py::object>(out);
  }

  /// `length` is that of the whole signal, for a stream that takes frames.
  py::object flush(py::handle estimator, std::optional<Index> length) {
    const Turn turn(*this);
    require(!length || (output_.has_samples() && !input_.has_samples()), "no length");
    if (length && *length < signal_.returned) {
      throw py::value_error("length=" + std::to_string(*length) + " is less than the " +
                            std::to_string(signal_.returned) + " samples already returned; it " +
                            "is the length of the whole signal");
    }
    const Held<T> output =
        output_.make(length ? *length - signal_.returned : stream_->length_left());
    const auto given = estimate(estimator, {}, has_estimator() ? stream_->calls_left() : 0);
    stream_->flush(given.block, output.block);
    signal_ = {};
    return output.array;
  }

  void reset() {
    const Turn turn(*this);
    stream_->reset();
    signal_ = {};
  }

  Index taken() { return Turn(*this), stream_->taken(); }
  Index length_from(Index length) {
    require(length >= 0 && length <= Index{1} << 32, "the length of a block");
    return Turn(*this), stream_->length_from(length);
  }
  Index latency() const noexcept { return stream_->latency(); }

  /// Any thread may call this at any time. It holds from the next block.
  void set_control(double value) {
    require(std::isfinite(value), "a finite control");
    control_.store(value, std::memory_order_relaxed);
  }

  py::array state() {
    const Turn turn(*this);
    return py::array_t<T>(std::ssize(stream_->state()), stream_->state().data());
  }

  void restore(const py::array& saved, Index taken) {
    const Turn turn(*this);
    const auto values = as_span<const T>(saved);
    require(!values.empty() && values.size() == stream_->state().size(), "a state of this stream");
    require(taken >= 0 && taken <= Index{1} << 62, "a number of frames");
    std::ranges::copy(values, stream_->state().begin());
    stream_->resume(taken);
  }

 private:
  /// Lets one call at a time use the stream, and hands it the latest control.
  struct Turn {
    explicit Turn(BoundStream& owner) : busy(owner.busy_) {
      if (busy.exchange(true, std::memory_order_acquire)) {
        throw std::runtime_error(
            "the stream is in use by another call; a stream serves one thread at a time");
      }
      const double control = owner.control_.load(std::memory_order_relaxed);
      if (!std::isnan(control)) owner.stream_->set_control(control);
    }
    ~Turn() { busy.store(false, std::memory_order_release); }

    std::atomic<bool>& busy;
  };

  bool has_estimator() const noexcept { return stream_->shape.frames_per_call > 0; }

  /// Makes the calls that are due, and copies the answers: an estimator may reuse its array.
  Held<const T> estimate(py::handle estimator, Block<const T> input, Index calls) {
    const Index count = stream_->shape.frames_per_call;
    Held<T> joined;
    for (Index call = 0; call < calls; ++call) {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      const Held<T> shown = shown_.make(count);
      stream_->show(input, call, shown.block);
      const auto is_complex = call > 0 ? std::optional(joined.block.is_complex) : std::nullopt;
      const auto answer = given_.take(estimator(shown.array), count, is_complex);
      if (call == 0) joined = given_.make(calls * count, answer.block.is_complex);
      given_.copy(answer.block, joined.block.part(call * count, count));
    }
    return {std::move(joined.array), joined.block};
  }

  /// The caller's `out` if the stream can write to it, or else a new array. It cannot if `out`
  /// overlaps the input other than by being the same samples.
  Held<T> target(py::handle out, const Held<const T>& input, Index length) const {
    if (out.is_none()) return output_.make(length);
    const auto held = output_.match(out);
    if (held && held->block.length == length &&
        py::reinterpret_borrow<py::array>(out).writeable()) {
      const Block<const T> from = input.block, to = held->block;
      const bool same = to.data == from.data && to.stride == from.stride &&
                        to.channel_stride == from.channel_stride && stream_->shape.in_step &&
                        stream_->shape.output.rows == stream_->shape.input.rows;
      const Range a = bytes_of(out), b = bytes_of(input.array);
      if (same || a.end <= b.begin || b.end <= a.begin) return *held;
    }
    const Held<T> spare = output_.make(length);
    output_.twin.attr("check_out")(out, spare.array);
    return spare;
  }

  static Range bytes_of(py::handle object) {
    const auto array = py::reinterpret_borrow<py::array>(object);
    const auto first = reinterpret_cast<Index>(array.data());
    Range bytes{first, first + array.itemsize()};
    for (Index axis = 0; axis < array.ndim(); ++axis) {
      const Index reach = (array.shape(axis) - 1) * array.strides(axis);
      (reach < 0 ? bytes.begin : bytes.end) += reach;
    }
    return bytes;
  }

  static bool is_narrow(py::handle out) { return out.attr("itemsize").cast<size_t>() < sizeof(T); }

  /// A float64 stream may be given a float32 `out`. By the time that a result overflowed it, the
  /// stream would have moved on. So it is refused if the signal is or has been too loud for it.
  static void refuse_overflow(bool would) {
    if (!would) return;
    throw py::value_error(
        "out is float32, but this signal is so loud that the result would overflow it; pass a "
        "float64 out, or scale the input down");
  }

  py::object plan_;
  std::unique_ptr<Stream<T>> stream_;
  Port<T> input_, shown_, given_, output_;
  std::atomic<bool> busy_ = false;
  std::atomic<double> control_ = std::numeric_limits<double>::quiet_NaN();
  struct {
    Index returned = 0;
    bool loud = false;
  } signal_;  // of the signal in hand
};

}  // namespace phasefast
