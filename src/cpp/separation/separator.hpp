// What the separators that go frame by frame share.
#pragma once

#include "separation/mixture_frame.hpp"

namespace phasefast {

/// The method of a `Processor` that is made from the framing, the `Sources` and `arguments`. It
/// holds about `rows` rows of bins for each source, and its waveforms sum to the mixture.
template <class Processor, class T, class... Arguments>
Method<T> separator_method(const Framing<T>& framing, const Settings& settings, Index rows,
                           Arguments... arguments) {
  const Index given = settings.count("n_sources", 1);
  const bool residual = settings.flag("residual");
  const Sources sources{given + residual, residual};
  return {
      .framing = framing,
      .make = [=, &framing](
                  Index) { return std::make_unique<Processor>(framing, sources, arguments...); },
      .values_held = double(sources.count + 1) * double(rows) * padded<T>(framing.bins),
      .given = {given, framing.bins, true, true},
      .outputs = sources.count,
      .weak_coverage = weak_for_sources,
      .sums_to_input = true};
}

/// A separator that needs nothing but the frame at hand.
template <class T, auto rule>
class Memoryless final : public FrameProcessor<T> {
 public:
  Memoryless(const Framing<T>& framing, Sources sources) : frame_(sources, framing.bins) {}

  void push(const Frame<T>& frame) noexcept override { frame_.read(frame); }
  void pop(SpectrumSpan<T> sources) noexcept override { rule(frame_, sources); }

 private:
  MixtureFrame<T> frame_;
};

}  // namespace phasefast
