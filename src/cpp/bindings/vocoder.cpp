#include "stretch/vocoder.hpp"

#include "bindings/bindings.hpp"
#include "bindings/guards.hpp"

namespace phasefast {

template <class T>
void bind_vocoder(py::module_& module) {
  module.def("phase_vocoder", [](const py::array& stft, const py::array& at, const py::array& out,
                                 int threads) {
    const Index bins = stft.ndim() == 3 ? stft.shape(1) : 0;
    const auto spectra = as_spectrograms<const std::complex<T>>(stft, bins);
    const auto result = as_spectrograms<std::complex<T>>(out, bins);
    // A copy, since another thread could change the array after it has been checked.
    const auto given = as_span<const double>(at);
    const std::vector<double> times(given.begin(), given.end());
    require_same_rows(spectra, result);
    require(std::ssize(times) == result.frames, "a time for each frame");
    for (const double time : times) {
      require(time >= 0 && time < double(spectra.frames), "times within the spectrogram");
    }
    run_job(threads, [&](Job& job) { phase_vocoder<T>(job, spectra, times, result); });
  });
}

template void bind_vocoder<float>(py::module_&);
template void bind_vocoder<double>(py::module_&);

}  // namespace phasefast
