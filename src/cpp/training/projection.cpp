#include "training/projection.hpp"

#include <cmath>

#include "training/unit.hpp"
#include "transform/adjoint_sweep.hpp"
#include "transform/sweep.hpp"

namespace phasefast {
namespace {

/// With Y = V u and u = Z / |Z|, the part of Y's gradient along u is V's. The part across it, times
/// V / |Z|, is Z's.
template <class T>
class ProjectionGradientRule {
  using V = Vec<T>;

 public:
  ProjectionGradientRule(const Framing<T>& framing, const Projection<T>& projection,
                         Signals<const T> of_result, Spectrograms<T> of_magnitudes)
      : projection_(projection),
        of_magnitudes_(of_magnitudes),
        analysis_(framing, batch_size(framing)),
        synthesis_adjoint_(framing, of_result, of_magnitudes.frames),
        of_spectra_(batch_size(framing), framing.bins),
        unwanted_(1, framing.bins) {}

  void operator()(FrameBatch batch, SpectrumSpan<T> spectra,
                  typename FrameFft<T>::Scratch& scratch) noexcept {
    analysis_(projection_.signals[batch.row], batch.first, batch.count, spectra, scratch);
    synthesis_adjoint_(batch, of_spectra_.from(0), scratch);
    const V steepest(1 / std::sqrt(std::numeric_limits<T>::epsilon()));
    for (Index i = 0; i < batch.count; ++i) {
      const Index t = batch.first + i;
      const T* magnitudes = projection_.magnitudes.frame_in_turn(batch.row, t);
      T* of_magnitudes = batch.borrowed ? unwanted_[0] : of_magnitudes_.frame_in_turn(batch.row, t);
      const Spectrum<T> spectrum = spectra[i], of_spectrum = of_spectra_[i];
      for_each_vector<T>(of_magnitudes_.bins, [=](Index k, Index n) PF_LAMBDA {
        const auto [unit, inverse_length] = unit_and_inverse(load(spectrum + k));
        const auto [along, across] = times_conj(load(of_spectrum + k), unit);
        const V slope = load(magnitudes + k, n) * inverse_length;
        const V turn = across * select(abs(slope) < steepest, slope, V(0));
        store(of_magnitudes + k, along, n);
        store(spectrum + k, Complex<V>{-unit.im * turn, unit.re * turn});
      });
    }
  }

 private:
  const Projection<T>& projection_;
  Spectrograms<T> of_magnitudes_;
  Analysis<T> analysis_;
  SynthesisAdjoint<T> synthesis_adjoint_;
  Spectra<T> of_spectra_;
  Rows<T> unwanted_;
};

}  // namespace

template <class T>
void Projection<T>::run(Job& job, Signals<T> result) const {
  const Sweep<T> sweep{.framing = framing,
                       .rows = signals.rows,
                       .frames = magnitudes.frames,
                       .inputs = {signals},
                       .outputs = {result}};
  sweep.run(job, [&]() -> FrameRule<T> {
    return [&](Index row, Index t, SpectrumSpan<T> spectra) {
      const T* wanted = magnitudes.frame_in_turn(row, t);
      for_each_vector<T>(framing.bins, [=, z = spectra[0]](Index k, Index n) PF_LAMBDA {
        store(z + k, with_magnitude(load(z + k), load(wanted + k, n)));
      });
    };
  });
}

template <class T>
void Projection<T>::gradients(Job& job, Signals<const T> of_result, Signals<T> of_signals,
                              Spectrograms<T> of_magnitudes) const {
  const AdjointSweep<T> sweep{
      .framing = framing, .frames = magnitudes.frames, .output = of_signals, .transforms = 3};
  sweep.template run_with<ProjectionGradientRule<T>>(job, *this, of_result, of_magnitudes);
}

template struct Projection<float>;
template struct Projection<double>;

}  // namespace phasefast
