// Circular convolution of long complex sequences, blocked for the cache.
#pragma once

#include "fft/lane_fft.hpp"
#include "runtime/job.hpp"

namespace phasefast {

/// A sequence read as a matrix, row after row.
template <class T>
struct Grid {
  Index rows, columns;

  /// The cheapest grid of exactly `size` elements, or else of at least `padded_size`.
  static Grid cheapest(Index size, Index padded_size) noexcept;

  Index size() const noexcept { return rows * columns; }
  double cost() const noexcept;
};

/// A few rows of adjacent columns, one column in each lane.
struct Stripe {
  Index first;  ///< the position in the sequence of its first element
  Index step;   ///< from one row to the next
  Index rows;
  Index width;  ///< the lanes that matter; reading may put any finite value in the others

  Index last() const noexcept { return first + (rows - 1) * step; }
};

/// The four-step FFT (Bailey, 1990) there and back, in three passes over memory: transform the
/// columns and twiddle; transform each row, multiply by the response, and transform it back; undo
/// the first pass. The spectrum is never put in order.
///
/// Elements come from `read(stripe, values)` and go to `write(stripe, values)`, a vector for each
/// of the stripe's rows.
template <class T>
class Convolution {
  using V = Vec<T>;
  static constexpr Index L = lanes<V>;

 public:
  /// A whole sequence between two passes: bands of L rows, each with a row in each lane.
  using Matrix = Buffer<Complex<V>>;

  /// `kernel` holds `grid.size()` real taps.
  Convolution(Job& job, Grid<T> grid, const T* kernel);

  Index size() const noexcept { return grid_.size(); }
  Index bytes() const noexcept { return response_.bytes() + twiddles_.bytes(); }

  Matrix make_matrix() const { return Matrix::uninitialized(bands_ * band_stride_); }

  /// The first two passes. Returns the sum of the elements.
  template <class Read>
  std::complex<T> begin(Job& job, int threads, const Read& read, Matrix& matrix) const {
    if (panel_strips_ == 1) read.prefetch(0, grid_.size());  // all of it fits in the cache
    transform_columns(job, threads, read, matrix);
    return filter_rows(job, threads, matrix);
  }

  /// The last pass. Only positions under `length` need be written.
  template <class Write>
  void finish(Job& job, int threads, const Matrix& matrix, Index length, const Write& write) const {
    for_each_panel(job, threads, [&](Index first, Index strips, Complex<V>* panel, V* scratch) {
      for (Index s = 0; s < strips; ++s) {
        restore_strip(first + s, matrix, panel + s * strip_stride_, scratch);
      }
      visit(first, strips, std::min(grid_.rows, ceil_div(length, grid_.columns)), panel, write);
    });
  }

 private:
  template <class Read>
  void transform_columns(Job& job, int threads, const Read& read, Matrix& matrix) const {
    for_each_panel(job, threads, [&](Index first, Index strips, Complex<V>* panel, V* scratch) {
      visit(first, strips, grid_.rows, panel, read);
      for (Index s = 0; s < strips; ++s) {
        transform_strip(first + s, panel + s * strip_stride_, matrix, scratch);
      }
    });
  }

  /// Moves a panel from or to the sequence. A long sequence is not in the cache, and the processor
  /// does not follow so wide a stride, so its rows are fetched a stripe ahead.
  template <class Move>
  void visit(Index first, Index strips, Index rows, Complex<V>* panel, const Move& move) const {
    const Index columns = grid_.columns,
                height = panel_strips_ > 1 ? 8 : std::max<Index>(rows / 4, 8);
    for (Index row = 0; row < rows; row += height) {
      for (Index ahead = row + height; strips > 1 && ahead < std::min(row + 2 * height, rows);
           ++ahead) {
        move.prefetch(ahead * columns + first * L, strips * L);
      }
      for (Index s = 0; s < strips; ++s) {
        const Index column = (first + s) * L;
        move(Stripe{row * columns + column, columns, std::min(height, rows - row),
                    std::min(L, columns - column)},
             panel + s * strip_stride_ + row);
      }
    }
  }

  /// A strip is L columns, one in each lane. A panel is a few strips that are read together, so
  /// that each visit to a distant row brings several cache lines.
  using PanelWork = std::function<void(Index first, Index strips, Complex<V>* panel, V* scratch)>;
  void for_each_panel(Job& job, int threads, const PanelWork& work) const;

  using BandWork = std::function<void(Index band, Complex<V>* spectrum, V* scratch)>;
  void for_each_row_spectrum(Job& job, int threads, const Matrix& matrix,
                             const BandWork& work) const;

  void transform_strip(Index strip, const Complex<V>* samples, Matrix& matrix,
                       V* scratch) const noexcept;
  void restore_strip(Index strip, const Matrix& matrix, Complex<V>* samples,
                     V* scratch) const noexcept;
  std::complex<T> filter_rows(Job& job, int threads, Matrix& matrix) const;

  Grid<T> grid_;
  Index bands_, strips_, band_stride_, strip_stride_, panel_strips_;
  LaneFft<T> column_fft_, row_fft_;
  // The twiddle of row k and column L s + l is twiddles_[s][k] times lane l of lane_twiddles_[k].
  Buffer<std::complex<T>> twiddles_;
  Buffer<Complex<V>> lane_twiddles_;
  Matrix response_;
};

}  // namespace phasefast
