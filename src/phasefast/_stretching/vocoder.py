"""librosa's phase vocoder."""

import math

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._runtime.arrays import COMPLEX, Array, as_array, as_spectrogram, check_values
from phasefast._runtime.layout import contiguous_frames, empty_spectrogram, spectrogram_rows
from phasefast._runtime.limits import check_result
from phasefast._runtime.scalars import as_number
from phasefast._runtime.threads import get_num_threads


def phase_vocoder(
    D: ArrayLike, *, rate: float | None = None, t_out: ArrayLike | None = None
) -> Array:
    """Stretch an STFT in time, with the values of `librosa.phase_vocoder`.

    Each bin goes its own way, which smears attacks and hollows voices. It is here for programs that
    need librosa's results; `time_stretch` does better.

    Parameters
    ----------
    D : (..., bins, frames), complex
    rate : the speed; over 1 is faster
    t_out : instead of `rate`, the time of each frame of the result, in frames of `D`

    Returns
    -------
    (..., bins, ceil(frames / rate)), or as many frames as `t_out` has

    Examples
    --------
    >>> pf.phase_vocoder(pf.stft(np.ones(16000), n_fft=512), rate=2).shape
    (257, 63)
    """
    spectra, times = vocoder_arguments(D, rate, t_out)
    result = empty_spectrogram((*spectra.shape[:-1], len(times)), spectra.dtype)
    kernels[spectra.dtype].phase_vocoder(
        contiguous_frames(spectra), times, spectrogram_rows(result), get_num_threads()
    )
    return result


def vocoder_arguments(
    D: ArrayLike, rate: float | None, t_out: ArrayLike | None
) -> tuple[Array, Array]:
    """The complex spectrogram, and the times."""
    spectra = as_spectrogram("D", D)
    spectra = spectra.astype(COMPLEX[spectra.dtype], copy=False)
    *others, frames = spectra.shape
    if (rate is None) == (t_out is None):
        raise ValueError("pass either rate or t_out, and not both")
    if t_out is None:
        speed = as_number("rate", rate)
        if speed <= 0:
            raise ValueError(f"rate must be positive, but is {speed:g}")
        check_result((*others, math.ceil(min(frames / speed, 2**62))), spectra.itemsize)
        times = np.arange(0.0, frames, speed)
    else:
        times = as_array("t_out", t_out)
        if times.dtype.kind not in "fiu":
            raise TypeError(f"t_out must hold real numbers, but has dtype {times.dtype}")
        if times.ndim != 1 or not times.size:
            raise ValueError(f"t_out must be (frames,), not empty, but has shape {times.shape}")
        check_result((*others, len(times)), spectra.itemsize)
        times = times.astype(np.float64)
    outside = ~((times >= 0) & (times < frames))
    if t_out is None:  # rounding can take the last one to the end
        times[outside] = np.nextafter(frames, 0)
    elif outside.any():
        raise ValueError(
            f"t_out must be at least 0 and under the {frames} frames of D, but "
            f"t_out[{outside.argmax()}] is {times[outside.argmax()]:g}"
        )
    check_values("D", spectra, growth=4)  # a magnitude, which may then double past the last frame
    return spectra, times
