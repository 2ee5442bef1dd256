// The sources as their estimator left them.
#include "separation/mixing.hpp"
#include "separation/separator.hpp"

namespace phasefast {
namespace {

template <class T>
void own_outputs(const MixtureFrame<T>& frame, SpectrumSpan<T> sources) noexcept {
  leave_rest(frame, sources, [&](Index j, Index k) PF_LAMBDA { return own_output(frame, j, k); });
}

}  // namespace

template <class T>
Method<T> own_output_method(const Framing<T>& framing, Index, const Settings& settings) {
  Method<T> method = separator_method<Memoryless<T, own_outputs<T>>>(
      framing, settings, MixtureFrame<T>::rows_per_source);
  method.sums_to_input = false;
  return method;
}

PF_METHOD(own_output)

}  // namespace phasefast
