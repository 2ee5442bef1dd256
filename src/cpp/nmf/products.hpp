// Matrix products on blocks that are in the cache. NMF's matrices are so thin that BLAS spends most
// of its time repacking them.
#pragma once

#include "fft/simd.hpp"

namespace phasefast {

/// Rows that are `padded`, from some row and column on.
template <class T>
struct Submatrix {
  T* data;
  Index stride;

  T* operator[](Index row) const noexcept { return data + row * stride; }
  Submatrix from(Index row, Index column = 0) const noexcept {
    return {(*this)[row] + column, stride};
  }
};

template <class T>
Submatrix<T> whole(Rows<T>& rows) noexcept {
  return {rows[0], rows.stride()};
}

/// A tile of results stays in the registers: up to 6 rows of this many vectors.
template <class T>
inline constexpr Index tile_width = std::min<Index>(many_registers ? 4 : 2, lanes<Vec<T>>);

/// Calls `body(first, size)` with a constant size, for tiles of 6, 4, 2 and 1 that cover `rows`.
template <class Body>
PF_INLINE void for_each_tile(Index rows, const Body& body) noexcept {
  Index i = 0;
  for (; i + 6 <= rows && i + 8 != rows; i += 6) body(i, constant<6>);
  for (; i + 4 <= rows; i += 4) body(i, constant<4>);
  for (; i + 2 <= rows; i += 2) body(i, constant<2>);
  if (i < rows) body(i, constant<1>);
}

/// Exchanges each run of `Run` lanes with its neighbour.
template <Index Run, class T>
PF_INLINE Vec<T> swapped(Vec<T> v) noexcept {
  return shuffle(v, v, [](Index i) { return i ^ Run; });
}

enum class Product {
  assign,          ///< c = a b
  add_transposed,  ///< c += transpose(a) b
};

/// `c` has `rows` by `columns` values, and each is a sum of `terms` products.
template <Product Kind, class T>
[[gnu::noinline]] void multiply(Submatrix<T> a, Submatrix<T> b, Submatrix<T> c, Index rows,
                                Index terms, Index columns) noexcept {
  using V = Vec<T>;
  constexpr Index L = lanes<V>;
  const auto strip = [&]<Index Width>(Index column, Constant<Width>) PF_LAMBDA {
    for_each_tile(rows, [&]<Index Height>(Index row, Constant<Height>) PF_LAMBDA {
      const Submatrix<T> result = c.from(row, column);
      V sums[Height * Width];
      unroll<Height * Width>([&](auto n) PF_LAMBDA {
        sums[n] = Kind == Product::assign ? V(T{0}) : load(result[n / Width] + n % Width * L);
      });
      for (Index j = 0; j < terms; ++j) {
        V right[Width];
        unroll<Width>([&](auto w) PF_LAMBDA { right[w] = held(load(b[j] + column + w * L)); });
        // A strip's rows are too far apart for the processor to ask for the next ones itself.
        if (Kind == Product::add_transposed && row == 0) {
          prefetch(b[j], terms * b.stride + column, Width * L);
        }
        unroll<Height>([&](auto i) PF_LAMBDA {
          const V left(Kind == Product::assign ? a[row + i][j] : a[j][row + i]);
          unroll<Width>([&](auto w) PF_LAMBDA { sums[i * Width + w] += left * right[w]; });
        });
      }
      unroll<Height * Width>([&](auto n)
                                 PF_LAMBDA { store(result[n / Width] + n % Width * L, sums[n]); });
    });
  };
  Index column = 0;
  for (; column + (tile_width<T> - 1) * L < columns; column += tile_width<T> * L) {
    strip(column, constant<tile_width<T>>);
  }
  for (; column < columns; column += L) strip(column, constant<1>);
}

/// c += a transpose(b). `b` must have rows up to the next multiple of `tile_width`.
template <class T>
[[gnu::noinline]] void add_dots(Submatrix<T> a, Submatrix<T> b, Submatrix<T> c, Index rows,
                                Index terms, Index columns) noexcept {
  using V = Vec<T>;
  constexpr Index L = lanes<V>, Width = tile_width<T>;
  for (Index column = 0; column < columns; column += Width) {
    for_each_tile(rows, [&]<Index Height>(Index row, Constant<Height>) PF_LAMBDA {
      V sums[Height][Width];
      unroll<Height * Width>([&](auto n) PF_LAMBDA { sums[n / Width][n % Width] = V(T{0}); });
      for (Index j = 0; j < terms; j += L) {
        V right[Width];
        unroll<Width>([&](auto w) PF_LAMBDA { right[w] = held(load(b[column + w] + j)); });
        unroll<Height>([&](auto i) PF_LAMBDA {
          const V left = held(load(a[row + i] + j));
          unroll<Width>([&](auto w) PF_LAMBDA { sums[i][w] += left * right[w]; });
        });
      }
      unroll<Height>([&](auto i) PF_LAMBDA {
        // Lane w of each run of lanes gets a part of sum w. Then the runs are added.
        transpose_runs<1>(sums[i]);
        V total = sums[i][0];
        unroll<Width - 1>([&](auto w) PF_LAMBDA { total += sums[i][w + 1]; });
        unroll<std::countr_zero(unsigned{L / Width})>([&]<Index Round>(Constant<Round>) PF_LAMBDA {
          total += swapped<(Width << Round)>(total);
        });
        T parts[L];
        store(parts, total);
        for (Index w = 0; w < Width; ++w) c[row + i][column + w] += parts[w];
      });
    });
  }
}

}  // namespace phasefast
