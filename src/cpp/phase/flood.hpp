// The order in which PGHI visits a spectrogram: from known cells to their neighbours, loudest
// first.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>

#include "fft/simd.hpp"
#include "transform/framing.hpp"

namespace phasefast {

/// Takes the place of the heap. Heights are rounded to grades, each with a queue of its own, and
/// all that waits in the highest grade is visited in one wave. So a cell takes constant time, and
/// no branch depends on it.
class Flood {
 public:
  /// A cell, and the side that it was reached from: earlier, lower, later or higher, as 0 to 3.
  using Entry = std::uint32_t;
  static Index cell_of(Entry entry) noexcept { return entry >> 2; }
  static Index origin_of(Entry entry) noexcept { return entry & 3; }

  static constexpr int octaves = 12;
  static constexpr double least = 1.0 / (1 << octaves);

  /// For fewer than 2^30 cells, in frames `stride` apart.
  Flood(Index cells, Index stride)
      : stride_(stride),
        grades_(cells),
        queues_(Buffer<Entry>::uninitialized(cells)),
        order_(Buffer<Entry>::uninitialized(cells)),
        found_(Buffer<std::uint64_t>::uninitialized(cells)) {}

  /// Marks cells to be visited, with heights from `least` to 1. A float's leading bits rise with
  /// it.
  template <class T>
  void grade(Index first, const T* heights, Index count) noexcept {
    std::transform(heights, heights + count, &grades_[first], [](T height) {
      const auto bits = std::bit_cast<std::uint32_t>(float(height)) >> (23 - grade_bits);
      // The bound is for NaN.
      return Grade(std::min(bits - ((127 - octaves) << grade_bits), grade_count - 2u) + 1);
    });
  }

  /// The first cell of the highest grade.
  Index loudest(Range cells) const noexcept {
    return std::max_element(&grades_[cells.begin], &grades_[cells.end]) - grades_.data();
  }

  /// The marked `cells` but for the `seeds`, each after one of its neighbours. Clears the marks.
  /// Inlined in its caller, it runs out of registers.
  [[gnu::noinline]] std::span<const Entry> run(Range cells, Range seeds) noexcept {
    Grade* grades = grades_.data();
    Entry *queues = queues_.data(), *order = order_.data();
    std::array<Index, grade_count> heads{}, tails{};
    for (Index c = cells.begin; c < cells.end; ++c) ++tails[grades[c]];
    std::exclusive_scan(tails.begin(), tails.end(), heads.begin(), Index{0});
    tails = heads;

    // Seeds wait their turn like any other cell, and are dropped from the order.
    for (Index c = seeds.begin; c < seeds.end; ++c) {
      queues[tails[std::exchange(grades[c], 0)]++] = Entry(c << 2);
    }
    const Index stride = stride_;
    Index visited = 0;
    for (Index grade = grade_count - 1; grade > 0;) {
      std::uint64_t* found = found_.data();
      const Index end = tails[grade];
      for (Index i = std::exchange(heads[grade], end); i < end; ++i) {
        const Index c = cell_of(order[visited] = queues[i]);
        visited += std::size_t(c - seeds.begin) >= std::size_t(seeds.size());
        // All four are read first, so that no read waits to learn where a write went.
        const Index around[] = {c + stride, c + 1, c - stride, c - 1};
        std::uint64_t theirs[4];
        unroll<4>([&](auto side) PF_LAMBDA { theirs[side] = grades[around[side]]; });
        unroll<4>([&](auto side) PF_LAMBDA {
          grades[around[side]] = 0;
          *found = theirs[side] << 32 | (around[side] << 2 | side);
          found += theirs[side] != 0;
        });
      }
      for (const std::uint64_t both : std::span(found_.data(), found)) {
        queues[tails[both >> 32]++] = Entry(both);
        grade = std::max(grade, Index(both >> 32));
      }
      while (grade > 0 && heads[grade] == tails[grade]) --grade;
    }
    return {order, std::size_t(visited)};
  }

 private:
  /// 0 is for a cell that is not to be visited, or is queued already. A char could alias anything.
  using Grade = std::uint16_t;
  static constexpr int grade_bits = 4, grade_count = (octaves << grade_bits) + 2;

  Index stride_;
  Buffer<Grade> grades_;
  Buffer<Entry> queues_, order_;
  Buffer<std::uint64_t> found_;  // a wave's new cells: the grade, then the entry
};

}  // namespace phasefast
