// One of a stream's arrays. One with the right axes and good values is taken here, without a word
// of Python and without the C++ heap.
#pragma once

#include <optional>

#include "bindings/guards.hpp"
#include "frames/method.hpp"
#include "stream/block.hpp"
#include "transform/arrays.hpp"

namespace phasefast {

/// A block, and the array that keeps it alive.
template <class T>
struct Held {
  py::object array;
  Block<T> block;
};

/// The twin of a `Port` in stream/_ports.py, which gives the axes before time, or before bins and
/// frames, and which converts or refuses any other array.
template <class T>
class Port {
  using C = std::complex<T>;
  static constexpr Index width = sizeof(T);

 public:
  Port(py::object twin, Layout layout) : twin(std::move(twin)), layout_(layout) {
    if (layout.rows == 0) return;
    axes_ = this->twin.attr("axes").template cast<std::vector<Index>>();
    limit_ = std::numeric_limits<T>::max() / this->twin.attr("growth").template cast<T>();
    Index rows = 1;
    for (const Index size : axes_) rows *= as_count(size, 1) * (axes_.size() <= 2);
    require(rows == layout.rows, "axes that hold the stream's rows");
  }

  const py::object twin;

  bool is_used() const noexcept { return layout_.rows > 0; }
  bool has_samples() const noexcept { return layout_.size == 0; }

  /// The caller's input, of any length unless one is given. If it must be real or must be complex,
  /// `is_complex` says which.
  Held<const T> take(py::handle value, std::optional<Index> length = {},
                     std::optional<bool> is_complex = {}) const {
    const auto is_good = [&](const std::optional<Held<T>>& held) {
      return held && length.value_or(held->block.length) == held->block.length &&
             is_complex.value_or(held->block.is_complex) == held->block.is_complex &&
             within(held->block, limit_);
    };
    auto held = match(value);
    if (!held) held = copied<float>(value);
    if (!held) held = copied<double>(value);
    if (!is_good(held)) {
      held = match(twin.attr("convert")(value, py::dtype::of<T>(), length, is_complex));
      require(is_good(held), "an array that fits the stream");
    }
    return {std::move(held->array), held->block};
  }

  /// An array of this port's type and axes, whose frames are contiguous.
  std::optional<Held<T>> match(py::handle value) const {
    const auto view = view_of<T>(value);
    if (!view || view->bin_stride != 1 + view->is_complex) return {};
    return Held<T>{py::reinterpret_borrow<py::object>(value), *view};
  }

  /// A new array. pybind11's constructors would use the C++ heap.
  Held<T> make(Index length) const { return make(length, !layout_.may_be_real); }
  Held<T> make(Index length, bool is_complex) const {
    Py_intptr_t shape[4], strides[4], step = is_complex ? 2 * width : width;
    int ndim = int(axes_.size());
    const auto lay_out = [&](int axis, Index size) {
      shape[axis] = size;
      strides[axis] = std::exchange(step, allocation_size(step, std::max<Index>(size, 1)));
    };
    if (!has_samples()) lay_out(ndim++, layout_.size);
    lay_out(ndim++, length);
    for (int axis = int(axes_.size()) - 1; axis >= 0; --axis) lay_out(axis, axes_[axis]);
    const auto& numpy = py::detail::npy_api::get();
    py::dtype dtype = is_complex ? py::dtype::of<C>() : py::dtype::of<T>();
    const auto array = py::reinterpret_steal<py::array>(numpy.PyArray_NewFromDescr_(
        numpy.PyArray_Type_, dtype.release().ptr(), ndim, shape, strides, nullptr, 0, nullptr));
    if (!array) throw py::error_already_set();
    return {array, block_of<T>(array, is_complex)};
  }

  void copy(Block<const T> from, Block<T> to) const noexcept {
    for (Index row = 0; row < layout_.rows; ++row) {
      for (Index t = 0; t < from.length; ++t) {
        std::copy_n(from.at(row, t), layout_.size * (1 + from.is_complex), to.at(row, t));
      }
    }
  }

  /// Whether a block that was taken would be too large for a float32 stream.
  bool too_loud_for_float32(Block<const T> block) const noexcept {
    constexpr T share = std::numeric_limits<float>::max() / std::numeric_limits<T>::max();
    return share < 1 && !within(block, share * limit_);
  }

 private:
  template <class Real>
  struct View : Block<Real> {
    Index bin_stride;
  };

  template <class Real>
  std::optional<View<Real>> view_of(py::handle value) const {
    constexpr Index size = sizeof(Real);
    const bool is_complex = layout_.may_be_complex && holds<std::complex<Real>>(value);
    if (!is_complex && !(layout_.may_be_real && holds<Real>(value))) return {};
    const auto array = py::reinterpret_borrow<py::array>(value);
    const Index leading = std::ssize(axes_), last = leading + !has_samples();
    if (array.ndim() != last + 1 || !std::ranges::equal(axes_, std::span(array.shape(), leading)) ||
        (!has_samples() && array.shape(leading) != layout_.size)) {
      return {};
    }
    auto offsets = reinterpret_cast<Index>(array.data());
    for (Index axis = 0; axis <= last; ++axis) offsets |= array.strides()[axis];
    if (offsets % size != 0) return {};
    const bool has_bins = layout_.size > 1 && array.size() > 0;
    return View<Real>{block_of<Real>(array, is_complex),
                      has_bins ? array.strides(leading) / size : 1 + is_complex};
  }

  template <class Real>
  Block<Real> block_of(const py::array& array, bool is_complex) const noexcept {
    constexpr Index size = sizeof(Real);
    const Index leading = std::ssize(axes_), last = leading + !has_samples();
    const py::ssize_t* strides = array.strides();
    return {.data = static_cast<Real*>(const_cast<void*>(array.data())),
            .length = array.shape()[last],
            .stride = strides[last] / size,
            .channels = leading > 0 ? axes_.back() : 1,
            .channel_stride = leading > 0 ? strides[leading - 1] / size : 0,
            .source_stride = leading > 1 ? strides[0] / size : 0,
            .is_complex = is_complex};
  }

  /// From the other precision or memory order. numpy would let go of the GIL to make this copy.
  template <class Real>
  std::optional<Held<T>> copied(py::handle value) const {
    const auto from = view_of<Real>(value);
    if (!from) return {};
    const Held<T> copy = make(from->length, from->is_complex);
    const Index parts = 1 + from->is_complex, bins = std::max<Index>(layout_.size, 1);
    for (Index row = 0; row < layout_.rows; ++row) {
      const Real* first = from->at(row);
      T* to = copy.block.at(row);
      for (Index t = 0; t < from->length; ++t) {
        for (Index k = 0; k < bins; ++k) {
          to = std::copy_n(first + t * from->stride + k * from->bin_stride, parts, to);
        }
      }
    }
    return copy;
  }

  /// In the machine's own byte order. A masked array is left to Python, which looks at its mask.
  template <class Element>
  static bool holds(py::handle object) {
    const auto& numpy = py::detail::npy_api::get();
    if (!numpy.PyArray_Check_(object.ptr())) return false;
    const py::dtype dtype = py::reinterpret_borrow<py::array>(object).dtype();
    return dtype.num() == py::dtype::num_of<Element>() && dtype.byteorder() != '>' &&
           (Py_IS_TYPE(object.ptr(), numpy.PyArray_Type_) || !py::hasattr(object, "mask"));
  }

  bool within(Block<const T> block, T limit) const noexcept {
    const T low = has_samples() || block.is_complex ? -limit : T{0};
    const auto run = [&](const T* first, Index count) {
      return all_within(std::span(first, count), low, limit);
    };
    const Index size = std::max<Index>(layout_.size, 1) * (1 + block.is_complex);
    if (axes_.size() == 1 && block.channel_stride == size && block.stride == layout_.rows * size) {
      return run(block.data, block.length * block.stride);  // interleaved, as a sound card's is
    }
    bool good = true;
    for (Index row = 0; row < layout_.rows; ++row) {
      const T* first = block.at(row);
      if (block.stride == size) good &= run(first, block.length * size);
      for (Index i = 0; block.stride != size && i < block.length; ++i) {
        const T* step = first + i * block.stride;
        good &= has_samples() ? std::abs(*step) <= limit : run(step, size);
      }
    }
    return good;
  }

  Layout layout_;
  std::vector<Index> axes_;
  T limit_ = 0;
};

}  // namespace phasefast
