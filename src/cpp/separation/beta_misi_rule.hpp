// What MISI on a beta-divergence does to one frame (Magron, Vial, Oberlin and Fevotte, 2021).
#pragma once

#include "phase/gradient_step.hpp"
#include "separation/misi_rule.hpp"

namespace phasefast {

/// Classic MISI with a gradient step in place of its projection on the magnitudes. All sources are
/// measured against one level, that of their summed magnitudes, so they share one step size.
template <class T>
class BetaMisiRule {
 public:
  BetaMisiRule(Index sources, Index bins, const Descent& descent)
      : classic_(sources, bins, true), descend_(descent) {}

  void start(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) const noexcept {
    classic_.start(frame, sources);
  }

  void step(const MixtureFrame<T>& frame, const Verdict<T>&, SpectrumSpan<T> sources) noexcept {
    descend_.in_frame(frame.total(), frame.bins(), [&](const auto& move) PF_LAMBDA {
      mix_given(frame, Shares::equal, sources, [&](Index j, Index k) PF_LAMBDA {
        return move(load(sources[j] + k), load(frame.magnitudes(j) + k));
      });
    });
  }

  void last_step(const MixtureFrame<T>& frame, const Verdict<T>& verdict,
                 SpectrumSpan<T> sources) noexcept {
    step(frame, verdict, sources);
  }

 private:
  MisiRule<T> classic_;
  GradientStep<T> descend_;
};

}  // namespace phasefast
