"""The plain phase vocoder (Flanagan and Golden; in the form of Ellis, which librosa has)."""

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array
from phasefast._stretching.vocoder import vocoder_arguments


def phase_vocoder(
    D: ArrayLike, *, rate: float | None = None, t_out: ArrayLike | None = None
) -> Array:
    """`phasefast.phase_vocoder` in numpy."""
    spectra, times = vocoder_arguments(D, rate, t_out)
    last, earlier = spectra.shape[-1] - 1, times.astype(int)
    magnitude, phase = np.abs(spectra), np.angle(spectra).astype(np.float64)
    advance = phase[..., np.minimum(earlier + 1, last)] - phase[..., earlier]
    phase = phase[..., earlier[:1]] + np.cumsum(advance, axis=-1) - advance
    start = np.minimum(earlier, max(last - 1, 0))  # the last line goes on past the last frame
    slope = magnitude[..., np.minimum(start + 1, last)] - magnitude[..., start]
    result: Array = (magnitude[..., start] + (times - start) * slope) * np.exp(1j * phase)
    return result.astype(spectra.dtype)
