#include "phase/pghi.hpp"

#include "phase/phase_integrator.hpp"
#include "runtime/relay.hpp"

namespace phasefast {

/// Each tile starts from the last frame of the one before, so a part is of the steps from frame to
/// frame. The order of the walk needs no phases, and is found before the part's turn.
template <class T>
void pghi(Job& job, const Framing<T>& framing, Spectrograms<const T> magnitudes,
          Spectrograms<T> phases, double sharpness) {
  const double transforms = 6.0 * double(magnitudes.rows) * double(magnitudes.frames);
  const Index steps = std::max<Index>(magnitudes.frames - 1, 1);
  const Index steps_per_tile = PhaseIntegrator<T>::tile_frames(framing.bins) - 1;
  Relay<T> relay(job, {magnitudes.rows, steps, steps_per_tile}, framing.bins);
  job.run(relay.threads_for(transforms * double(framing.n_fft)), relay.count(), [&](Tasks& tasks) {
    PhaseIntegrator<T> integrator(framing, magnitudes, sharpness);
    while (const auto task = tasks.next()) {
      const RowParts::Part part = relay[*task];
      const Index first = part.begin, count = integrator.prepare(part.row, first);
      relay.take_turn(part, [&](T* latest) { integrator.integrate(latest); });
      for (Index i = first > 0; i < count; ++i) {
        integrator.write(i, phases.frame(part.row, first + i));
      }
    }
  });
}

template decltype(pghi<float>) pghi;
template decltype(pghi<double>) pghi;

}  // namespace phasefast
