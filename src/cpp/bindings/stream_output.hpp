// Where the samples of a stream that takes `out` go.
#pragma once

#include "bindings/stream_arrays.hpp"

namespace phasefast {

/// A float64 stream may be given a float32 `out`. By the time that a result overflowed it, the
/// stream would have moved on. So it is refused beforehand, if the signal is or has been too loud
/// for a float32 stream.
template <class T>
class StreamOutput {
 public:
  /// The array that the stream writes to, and the caller's if the samples are to be rounded to it.
  struct Target {
    py::object array;
    Block<T> block;
    py::handle narrow_out = {};
  };

  explicit StreamOutput(LeadingAxes axes) : own_(axes, 0, 0), narrow_(axes, 0, 0) {}

  /// The caller's `out`, or a new array. Nothing if `out` does not fit, or overlaps `input` other
  /// than by being the same samples.
  std::optional<Target> target(py::handle out, py::handle input, Block<const T> samples) const {
    if (out.is_none()) return new_target(samples.length);
    if (const auto block = own_.output_block(out, samples.length)) {
      const bool same = block->data == samples.data && block->stride == samples.stride &&
                        block->channel_stride == samples.channel_stride &&
                        own_.rows() == own_.channels();
      const Range a = bytes_of(out), b = bytes_of(input);
      if (samples.length > 0 && a.begin < b.end && b.begin < a.end && !same) return {};
      return Target{py::reinterpret_borrow<py::object>(out), *block};
    }
    if (!narrow_.output_block(out, samples.length)) return {};
    return new_target(samples.length, out);
  }

  Target new_target(Index length, py::handle narrow_out = {}) const {
    const auto [array, block] = own_.new_block(length);
    return {array, block, narrow_out};
  }

  static void require_room(const Target& target, bool loud) {
    if (target.narrow_out && loud) {
      throw py::value_error(
          "out is float32, but this signal is so loud that the result would overflow it; pass a "
          "float64 out, or scale the input down");
    }
  }

  /// What the caller gets, once the stream has filled the target.
  static py::object deliver(const Target& target) {
    if (!target.narrow_out) return target.array;
    target.narrow_out[py::ellipsis()] = target.array;
    return py::reinterpret_borrow<py::object>(target.narrow_out);
  }

 private:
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

  StreamArrays<T> own_;
  StreamArrays<float> narrow_;
};

}  // namespace phasefast
