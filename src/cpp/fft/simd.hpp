// The vector type of the instruction set being compiled, and the ways to move data through it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <xsimd/xsimd.hpp>

#include "runtime/buffer.hpp"

// For the steps of an inner loop, whose values must stay in registers.
#define PF_INLINE [[gnu::always_inline]] inline
#define PF_LAMBDA __attribute__((always_inline))

namespace phasefast {

template <class T>
using Vec = xsimd::batch<T>;

template <class V>
using Scalar = typename V::value_type;

template <class V>
inline constexpr Index lanes = V::size;

template <Index I>
using Constant = std::integral_constant<Index, I>;

template <Index I>
inline constexpr Constant<I> constant{};

/// Whether there are 32 vector registers, not 16.
#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr bool many_registers = true;
#else
inline constexpr bool many_registers = false;
#endif

/// Calls `body(0)` to `body(N - 1)`, each with a compile-time constant.
template <Index N, class Body>
PF_INLINE void unroll(Body&& body) {
  [&]<Index... I>(std::integer_sequence<Index, I...>)
      PF_LAMBDA { (body(constant<I>), ...); }(std::make_integer_sequence<Index, N>{});
}

template <class T>
PF_INLINE Vec<T> load(const T* from) noexcept {
  return Vec<T>::load_unaligned(from);
}

/// Takes `Vec<T>`, not any `V`, so as to be a better match than xsimd's `store`, which is aligned.
template <class T>
PF_INLINE void store(T* to, Vec<T> value) noexcept {
  value.store_unaligned(to);
}

/// A bit for each of `count` lanes, or none if it is negative.
constexpr unsigned first_lanes(Index count) noexcept {
  return (1u << std::max<Index>(count, 0)) - 1;
}

/// Loads `count` values, at most a vector of them, and zeros after them.
template <class T>
PF_INLINE Vec<T> load(const T* from, Index count) noexcept {
  if (count >= lanes<Vec<T>>) [[likely]] {
    return load(from);
  }
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) return _mm512_maskz_loadu_ps(first_lanes(count), from);
  if constexpr (sizeof(T) == 8) return _mm512_maskz_loadu_pd(first_lanes(count), from);
#else
  T values[lanes<Vec<T>>];
  unroll<lanes<Vec<T>>>([&](auto i) PF_LAMBDA { values[i] = i < count ? from[i] : T{0}; });
  return load(values);
#endif
}

/// Stores the first `count` lanes, or all if there are fewer.
template <class V>
PF_INLINE void store(Scalar<V>* to, V value, Index count) noexcept {
  if (count >= lanes<V>) [[likely]] {
    return store(to, value);
  }
#if defined(__AVX512F__)
  if constexpr (sizeof(*to) == 4) _mm512_mask_storeu_ps(to, first_lanes(count), value);
  if constexpr (sizeof(*to) == 8) _mm512_mask_storeu_pd(to, first_lanes(count), value);
#else
  Scalar<V> values[lanes<V>];
  store(values, value);
  unroll<lanes<V>>([&](auto i) PF_LAMBDA {
    if (i < count) to[i] = values[i];
  });
#endif
}

/// Covers `size` values with calls of `body(first, count)`, where `count` is for `load` and
/// `store`. It is a constant in all calls but the last, so whole vectors pay for no check.
template <class T, class Body>
PF_INLINE void for_each_vector(Index size, Body&& body) {
  constexpr Index width = lanes<Vec<T>>;
  Index i = 0;
  for (; i + width <= size; i += width) body(i, width);
  if (i < size) body(i, size - i);
}

/// Puts a value in a register. Left to itself, GCC reads one that is used twice from memory twice,
/// and reads are what the butterflies run short of first.
template <class T>
PF_INLINE Vec<T> held(Vec<T> value) noexcept {
#if defined(__AVX__) && !defined(XSIMD_WITH_EMULATED)
  asm("" : "+v"(value.data));
#endif
  return value;
}

/// Hides an address or a stride from the optimiser. In a long unrolled loop it would otherwise keep
/// a running pointer for each access, on the stack, and spend more on those than on the arithmetic.
template <class T>
PF_INLINE T opaque(T value) noexcept {
  asm volatile("" : "+r"(value));
  return value;
}

/// The constant whose lane `i` is `value(i)`.
template <class V, class Value>
PF_INLINE V by_lane(Value) noexcept {
  return [&]<Index... I>(std::integer_sequence<Index, I...>) PF_LAMBDA {
    static constexpr Scalar<V> values[] = {static_cast<Scalar<V>>(Value{}(I))...};
    return V::load_unaligned(values);
  }(std::make_integer_sequence<Index, lanes<V>>{});
}

/// 0, 1, 2, ...
template <class V>
PF_INLINE V lane_numbers() noexcept {
  return by_lane<V>([](Index i) { return i; });
}

/// Lane `i` of the result is lane `source(i)` of `a` followed by `b`.
///
/// The compiler picks the instructions. xsimd's own shuffle mistakes some patterns for others, and
/// its transpose is scalar on AVX-512.
template <class V, class Source>
PF_INLINE V shuffle(V a, V b, Source) noexcept {
  typedef Scalar<V> Native __attribute__((vector_size(sizeof(V))));
  const auto x = std::bit_cast<Native>(a), y = std::bit_cast<Native>(b);
  return [&]<Index... I>(std::integer_sequence<Index, I...>) PF_LAMBDA {
#if defined(__clang__)
    return std::bit_cast<V>(__builtin_shufflevector(x, y, Source{}(I)...));
#else
    return std::bit_cast<V>(
        __builtin_shuffle(x, y, decltype(x < y){constant<Source{}(I)>.value...}));
#endif
  }(std::make_integer_sequence<Index, lanes<V>>{});
}

/// Reverses the order of runs of `Run` lanes.
template <Index Run = 1, class T>
PF_INLINE Vec<T> reversed(Vec<T> v) noexcept {
  return shuffle(v, v, [](Index i) { return lanes<Vec<T>> - Run - i / Run * Run + i % Run; });
}

/// Interleaves `a` and `b` in runs of `Run` lanes, within each group of `Group` lanes: the first
/// halves of the groups end in `a`, and the second halves in `b`.
template <Index Run, Index Group, class V>
PF_INLINE void zip(V& a, V& b) noexcept {
  constexpr auto half = []<Index Half>(V x, V y) PF_LAMBDA {
    return shuffle(x, y, [](Index i) {
      const Index run = i % Group / Run;
      return run % 2 * lanes<V> + i / Group * Group + Half * Group / 2 + run / 2 * Run + i % Run;
    });
  };
  const V low = half.template operator()<0>(a, b);
  b = half.template operator()<1>(a, b);
  a = low;
}

/// Undoes `zip`.
template <Index Run, Index Group, class V>
PF_INLINE void unzip(V& a, V& b) noexcept {
  constexpr auto half = []<Index Half>(V x, V y) PF_LAMBDA {
    return shuffle(x, y, [](Index i) {
      const Index from = (i % Group / Run * 2 + Half) * Run + i % Run;
      return from / Group * lanes<V> + i / Group * Group + from % Group;
    });
  };
  const V even = half.template operator()<0>(a, b);
  b = half.template operator()<1>(a, b);
  a = even;
}

/// The lanes in 128 bits. On x86, shuffles within such a group are cheaper than those across.
template <class V>
inline constexpr Index group_lanes = 16 / Index{sizeof(Scalar<V>)};

/// (a0 a1 ...), (b0 b1 ...) become (a0 b0 a1 b1 ...), continued in `b`.
template <class V>
PF_INLINE void interleave(V& a, V& b) noexcept {
  if constexpr (sizeof(V) == 32) {
    zip<1, group_lanes<V>>(a, b);
    zip<group_lanes<V>, lanes<V>>(a, b);
  } else {
    zip<1, lanes<V>>(a, b);
  }
}

/// Undoes `interleave`.
template <class V>
PF_INLINE void deinterleave(V& a, V& b) noexcept {
  if constexpr (sizeof(V) == 32) {
    unzip<group_lanes<V>, lanes<V>>(a, b);
    unzip<1, group_lanes<V>>(a, b);
  } else {
    unzip<1, lanes<V>>(a, b);
  }
}

/// Transposes each square of `Count` by `Count` runs of `Run` lanes, in vectors that are real or
/// complex. Each round zips the rows that differ in one bit of their number.
template <Index Run, class Row, std::size_t Count>
PF_INLINE void transpose_runs(Row (&rows)[Count]) noexcept {
  unroll<std::countr_zero(Count)>([&](auto round) PF_LAMBDA {
    constexpr Index step = Count >> (round + 1);
    unroll<Count>([&](auto i) PF_LAMBDA {
      if constexpr ((i & step) == 0) zip<Run, Run * Count>(rows[i], rows[i + step]);
    });
  });
}

/// Transposes a whole square, first within groups of 128 bits and then across them.
template <class Row, std::size_t N>
PF_INLINE void transpose(Row (&square)[N]) noexcept {
  constexpr Index groups = sizeof(Vec<float>) / 16, group = N / groups;
  const auto stage = [&]<Index Run, Index Count>(Index first) PF_LAMBDA {
    Row rows[Count];
    unroll<Count>([&](auto i) PF_LAMBDA { rows[i] = square[first + i * Run]; });
    transpose_runs<Run>(rows);
    unroll<Count>([&](auto i) PF_LAMBDA { square[first + i * Run] = rows[i]; });
  };
  unroll<groups>([&](auto g) PF_LAMBDA { stage.template operator()<1, group>(g * group); });
  unroll<group>([&](auto i) PF_LAMBDA { stage.template operator()<group, groups>(i); });
}

}  // namespace phasefast
