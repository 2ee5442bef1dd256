#include "transform/arrays.hpp"

#include <complex>

#include "runtime/row_parts.hpp"
#include "transform/frame_reader.hpp"

namespace phasefast {

template <class T>
bool all_within(std::span<const T> values, T low, T high) noexcept {
  typename Vec<T>::batch_bool_type good(true);
  for_each_vector<T>(std::ssize(values), [&](Index i, Index n) PF_LAMBDA {
    const Vec<T> v = load(&values[i], n);
    good &= (v >= low) & (v <= high);
  });
  return xsimd::all(good);
}

template <class T>
bool all_within(Job& job, std::span<const T> values, T low, T high) {
  constexpr Index part = 1 << 18;  // enough to spread the cost of a task
  const Index size = std::ssize(values);
  std::atomic<bool> within = true;
  job.run(job.threads_for(size * pass_cost), ceil_div(size, part), [&](Tasks& tasks) {
    while (const auto task = tasks.next()) {
      const auto some = values.subspan(*task * part, std::min(part, size - *task * part));
      if (!all_within(some, low, high)) within = false;
    }
  });
  return within;
}

template <class Element>
void copy_frames(Job& job, Spectrograms<const Element> from, Spectrograms<Element> to) {
  const RowParts tiles{from.rows, from.frames, frames_per_tile<Element>(from.bins)};
  const int threads = job.threads_for(double(from.rows) * from.frames * from.bins);
  job.run(threads, tiles.count(), [&](Tasks& tasks) {
    while (const auto task = tasks.next()) {
      const auto [row, t, end] = tiles[*task];
      gather_frames(from, row, t, end - t, to.frame(row, t), to.frame_stride);
    }
  });
}

template bool all_within(std::span<const float>, float, float) noexcept;
template bool all_within(std::span<const double>, double, double) noexcept;
template bool all_within(Job&, std::span<const float>, float, float);
template bool all_within(Job&, std::span<const double>, double, double);
template void copy_frames(Job&, Spectrograms<const float>, Spectrograms<float>);
template void copy_frames(Job&, Spectrograms<const double>, Spectrograms<double>);
template void copy_frames(Job&, Spectrograms<const std::complex<float>>,
                          Spectrograms<std::complex<float>>);
template void copy_frames(Job&, Spectrograms<const std::complex<double>>,
                          Spectrograms<std::complex<double>>);

}  // namespace phasefast
