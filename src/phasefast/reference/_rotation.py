"""Phase rotation and the analytic signal (Krishnan and Condit-Schultz, equations 4 and 6)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from phasefast._runtime.arrays import Array, check_values
from phasefast._transform.rotation import LAST_AXIS, hilbert_arguments, rotate_arguments


def rotate(
    x: ArrayLike, theta: ArrayLike, *, axis: int = LAST_AXIS, out: Array | None = None
) -> Array:
    """`phasefast.rotate` in numpy."""
    signal, angles, axis, output = rotate_arguments(x, theta, axis, out)
    check_values("x", signal)
    length = signal.shape[-1]
    if length > 0:
        spectrum = fft.rfft(signal)
        turn = np.exp(1j * angles).astype(spectrum.dtype).reshape(*signal.shape[:-1], 1)
        spectrum[..., 1 : (length + 1) // 2] *= turn  # DC and Nyquist have sign 0
        signal = fft.irfft(spectrum, length)
    return output.deliver(np.moveaxis(signal, -1, axis))


def hilbert(x: ArrayLike, N: int | None = None, axis: int = -1) -> Array:
    """`phasefast.hilbert` in numpy."""
    signal, axis = hilbert_arguments(x, N, axis)
    length = signal.shape[-1]
    spectrum = fft.rfft(signal)
    spectrum[..., 1 : (length + 1) // 2] *= 2
    return np.moveaxis(fft.ifft(spectrum, length), -1, axis)
