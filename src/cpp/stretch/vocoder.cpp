#include "stretch/vocoder.hpp"

#include "phase/phasor.hpp"
#include "runtime/row_parts.hpp"

namespace phasefast {
namespace {

template <class V>
struct PolarForm {
  Complex<V> direction;
  V length;
};

/// As in `numpy.angle`, a zero whose real part is -0 has half a turn.
template <class V>
PF_INLINE PolarForm<V> polar_form(Complex<V> z) noexcept {
  const V re = select((z.re == V(0)) & (z.im == V(0)), xsimd::copysign(V(1), z.re), z.re);
  const Complex<V> direction = with_magnitude(Complex<V>{re, z.im}, V(1));
  return {direction, times_conj(z, direction).re};
}

}  // namespace

template <class T>
void phase_vocoder(Job& job, Spectrograms<const std::complex<T>> spectra,
                   std::span<const double> times, Spectrograms<std::complex<T>> out) {
  using V = Vec<T>;
  constexpr Index bins_per_part = 544;  // two parts at the default size, in long runs of memory
  const RowParts parts{spectra.rows, spectra.bins, bins_per_part};
  const int threads = job.threads_for(double(out.rows) * out.bins * out.frames);
  job.run(threads, parts.count(), [&](Tasks& tasks) {
    Spectra<T> phases(1, bins_per_part);
    while (const auto task = tasks.next()) {
      const auto [row, first, end] = parts[*task];
      for (Index t = 0; t < out.frames; ++t) {
        if (t % 4096 == 0) job.checkpoint();
        const Index last = spectra.frames - 1, earlier = Index(times[t]);
        const auto* a = spectra.frame(row, earlier) + first;
        const auto* b = spectra.frame(row, std::min(earlier + 1, last)) + first;
        // Past the last frame the phase stands still, and the magnitude goes on in a line.
        const auto* other = earlier < last ? b : spectra.frame(row, last - (last > 0)) + first;
        const V share(T((times[t] - double(earlier)) * (earlier < last ? 1 : -1)));
        auto* to = out.frame(row, t) + first;
        for_each_vector<T>(end - first, [&](Index k, Index count) PF_LAMBDA {
          const auto from = polar_form(load(a + k, count)),
                     next = polar_form(load(other + k, count));
          const Complex<V> phase = t == 0 ? from.direction : load(phases[0] + k);
          store(to + k, phase * (from.length + share * (next.length - from.length)), count);
          const Complex<V> turned =
              earlier < last ? phase * times_conj(next.direction, from.direction) : phase;
          // A step of Newton's method keeps rounding from changing its length.
          store(phases[0] + k, turned * (T{1.5} - T{0.5} * norm(turned)));
        });
      }
    }
  });
}

template decltype(phase_vocoder<float>) phase_vocoder;
template decltype(phase_vocoder<double>) phase_vocoder;

}  // namespace phasefast
