// A stream's arrays. Those that are already as the stream takes them are recognised here, without a
// word of Python and without the C++ heap. Any other goes back to Python, to be converted or
// refused.
#pragma once

#include <limits>
#include <optional>

#include "bindings/guards.hpp"
#include "stream/blocks.hpp"
#include "transform/arrays.hpp"

namespace phasefast {

/// The axes before time, or before bins and frames. A size of 0 means that there is no such axis.
struct LeadingAxes {
  Index sources = 0, channels = 0;

  int count() const noexcept { return (sources > 0) + (channels > 0); }
  Index source_count() const noexcept { return std::max<Index>(sources, 1); }
  Index channel_count() const noexcept { return std::max<Index>(channels, 1); }
};

template <class T>
class StreamArrays {
  using C = std::complex<T>;
  static constexpr Index width = sizeof(T);

 public:
  /// No value may be larger than `limit`.
  StreamArrays(LeadingAxes axes, Index bins, T limit) : axes_(axes), bins_(bins), limit_(limit) {}

  Index rows() const noexcept { return axes_.source_count() * axes_.channel_count(); }
  Index channels() const noexcept { return axes_.channel_count(); }

  /// Finite samples.
  std::optional<Block<const T>> input_block(py::handle object) const {
    const auto block = match_block<const T>(object);
    if (!block || !within(*block, limit_)) return {};
    return block;
  }

  /// Writeable samples.
  std::optional<Block<T>> output_block(py::handle object, Index length) const {
    const auto block = match_block<T>(object);
    if (!block || block->length != length || !as_array(object).writeable()) return {};
    return block;
  }

  /// Finite frames, each contiguous: complex, or if `magnitudes` may be, real and not negative.
  std::optional<FrameBlock<const T>> input_frames(py::handle object, bool magnitudes) const {
    const bool is_complex = holds<C>(object);
    if (!is_complex && !(magnitudes && holds<T>(object))) return {};
    const py::array array = as_array(object);
    const int axis = axes_.count();
    const Index parts = is_complex ? 2 : 1;
    if (!fits(array, 2) || array.shape(axis) != bins_) return {};
    if (array.size() > 0 && array.strides(axis) != parts * width) return {};
    const auto frames = frames_of<const T>(array);
    if (!within(frames, limit_)) return {};
    return frames;
  }

  /// Whether samples or frames that were accepted would be too large for a float32 stream.
  template <class View>
  bool too_loud_for_float32(View view) const noexcept {
    constexpr T share = std::numeric_limits<float>::max() / std::numeric_limits<T>::max();
    return share < 1 && !within(view, share * limit_);
  }

  std::pair<py::array, Block<T>> new_block(Index length) const {
    const py::array array = empty(py::dtype::of<T>(), {length});
    return {array, *match_block<T>(array)};
  }

  std::pair<py::array, FrameBlock<T>> new_frames(Index count, bool is_complex = true) const {
    const py::array array =
        empty(is_complex ? py::dtype::of<C>() : py::dtype::of<T>(), {bins_, count});
    return {array, frames_of<T>(array)};
  }

  /// Copies all of `from` to the frames of `to` from `first` on.
  void copy(FrameBlock<const T> from, FrameBlock<T> to, Index first) const noexcept {
    for (Index row = 0; row < rows(); ++row) {
      const Index c = row % channels(), j = row / channels();
      for (Index t = 0; t < from.count; ++t) {
        std::copy_n(from.values(t, c, j), bins_ * (1 + from.is_complex),
                    to.values(first + t, c, j));
      }
    }
  }

 private:
  static py::array as_array(py::handle object) { return py::reinterpret_borrow<py::array>(object); }

  /// A masked array is left to Python, which looks at its mask.
  template <class Element>
  static bool holds(py::handle object) {
    if (!py::isinstance<py::array_t<Element>>(object)) return false;
    return Py_IS_TYPE(object.ptr(), py::detail::npy_api::get().PyArray_Type_) ||
           !py::hasattr(object, "mask");
  }

  bool within(Block<const T> block, T limit) const noexcept {
    const bool interleaved = block.stride == channels() && block.channel_stride == 1;
    if (interleaved) {  // as a sound card's block is
      return all_within(std::span(block.data, block.length * channels()), -limit, limit);
    }
    bool good = true;
    for (Index c = 0; c < channels(); ++c) {
      const T* row = block.row(c);
      if (block.stride == 1) good &= all_within(std::span(row, block.length), -limit, limit);
      for (Index i = 0; block.stride != 1 && i < block.length; ++i) {
        good &= std::abs(row[i * block.stride]) <= limit;
      }
    }
    return good;
  }

  bool within(FrameBlock<const T> frames, T limit) const noexcept {
    const Index count = bins_ * (1 + frames.is_complex);
    const T low = frames.is_complex ? -limit : T{0};
    for (Index row = 0; row < rows(); ++row) {
      for (Index t = 0; t < frames.count; ++t) {
        const T* values = frames.values(t, row % channels(), row / channels());
        if (!all_within(std::span(values, count), low, limit)) return false;
      }
    }
    return true;
  }

  bool fits(const py::array& array, int own_axes) const {
    if (array.ndim() != axes_.count() + own_axes) return false;
    if (axes_.sources > 0 && array.shape(0) != axes_.sources) return false;
    if (axes_.channels > 0 && array.shape(axes_.count() - 1) != axes_.channels) return false;
    auto offsets = reinterpret_cast<Index>(array.data());
    for (Index axis = 0; axis < array.ndim(); ++axis) offsets |= array.strides(axis);
    return offsets % width == 0;
  }

  template <class Value>
  std::optional<Block<Value>> match_block(py::handle object) const {
    if (!holds<T>(object)) return {};
    const py::array array = as_array(object);
    if (!fits(array, 1)) return {};
    return placed(Block<Value>{.length = array.shape(axes_.count())}, array);
  }

  template <class Value>
  FrameBlock<Value> frames_of(const py::array& array) const {
    return placed(
        FrameBlock<Value>{.is_complex = is_complex(array), .count = array.shape(axes_.count() + 1)},
        array);
  }

  /// Adds the array's address and strides to a view.
  template <class View>
  View placed(View view, const py::array& array) const {
    view.data = static_cast<T*>(const_cast<void*>(array.data()));
    view.stride = array.strides(array.ndim() - 1) / width;
    if (axes_.sources > 0) view.source_stride = array.strides(0) / width;
    if (axes_.channels > 0) view.channel_stride = array.strides(axes_.count() - 1) / width;
    return view;
  }

  /// The first of `own_axes` is contiguous. pybind11's constructors would use the C++ heap.
  py::array empty(py::dtype dtype, std::initializer_list<Index> own_axes) const {
    Py_intptr_t shape[4], strides[4], step = dtype.itemsize();
    int ndim = axes_.count();
    if (axes_.sources > 0) shape[0] = axes_.sources;
    if (axes_.channels > 0) shape[ndim - 1] = axes_.channels;
    const auto lay_out = [&](int axis) {
      strides[axis] = step;
      if (__builtin_mul_overflow(step, std::max<Index>(shape[axis], 1), &step))
        throw std::bad_alloc();
    };
    for (const Index size : own_axes) {
      shape[ndim] = size;
      lay_out(ndim++);
    }
    for (int axis = axes_.count() - 1; axis >= 0; --axis) lay_out(axis);
    const auto& numpy = py::detail::npy_api::get();
    PyObject* array = numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, dtype.release().ptr(), ndim,
                                                  shape, strides, nullptr, 0, nullptr);
    if (array == nullptr) throw py::error_already_set();
    return py::reinterpret_steal<py::array>(array);
  }

  LeadingAxes axes_;
  Index bins_;
  T limit_;
};

}  // namespace phasefast
