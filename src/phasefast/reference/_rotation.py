"""Phase rotation and the analytic signal (Krishnan and Condit-Schultz, equations 4 and 6)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.signal import upfirdn

from phasefast._runtime.arrays import Array, check_values
from phasefast._runtime.layout import for_scipy
from phasefast._runtime.scalars import as_flag
from phasefast._transform.rotation import (
    LAST_AXIS,
    hilbert_arguments,
    rotate_arguments,
    time_last,
    unturned,
)
from phasefast._transform.true_peak import OVERSAMPLING, interpolation_taps


def rotate(
    x: ArrayLike, theta: ArrayLike, *, axis: int = LAST_AXIS, out: Array | None = None
) -> Array:
    """`phasefast.rotate` in numpy."""
    signal, angles, axis, output = rotate_arguments(x, theta, axis, out)
    check_values("x", signal)
    length = signal.shape[-1]
    if length > 0:
        spectrum = fft.rfft(for_scipy(signal))
        turn = np.exp(1j * angles).astype(spectrum.dtype).reshape(*signal.shape[:-1], 1)
        spectrum[..., 1 : (length + 1) // 2] *= turn  # DC and Nyquist have sign 0
        signal = fft.irfft(spectrum, length)
    return output.deliver(np.moveaxis(signal, -1, axis))


def min_peak_angle(x: ArrayLike, *, axis: int = LAST_AXIS, true_peak: bool = False) -> float:
    """`phasefast.min_peak_angle` in numpy. Where several angles are as good, it may pick another.

    The peak of a few samples, at every angle of a fine grid, is a floor under the signal's. The
    sample that sets the signal's peak at the floor's lowest point joins them, until the two meet.
    """
    signal, axis = time_last("x", x, axis)
    true_peak = as_flag("true_peak", true_peak)
    check_values("x", np.moveaxis(signal, -1, axis))
    if not signal.any():
        return 0.0
    signal = signal / np.abs(signal).max()
    kept = unturned(signal)
    parts = np.array([kept, signal - kept, hilbert(signal, axis=-1).imag])
    if true_peak:
        parts = upfirdn(interpolation_taps(), parts, OVERSAMPLING)
    parts = parts.reshape(3, -1) / np.abs(parts[0] + parts[1]).max()
    angles = 2 * np.pi * fft.fftfreq(2**16)
    weights = np.array([np.ones_like(angles), np.cos(angles), -np.sin(angles)], signal.dtype)
    floor = np.zeros_like(weights[0])
    while True:
        lowest = floor.argmin()
        levels = np.abs(weights[:, lowest] @ parts)
        loudest = levels.argmax()
        if levels[loudest] <= floor[lowest] * (1 + 4e-4):
            return float(angles[lowest]) if levels[loudest] < 1 - 4e-4 else 0.0
        floor = np.maximum(floor, np.abs(parts[:, loudest] @ weights))


def hilbert(x: ArrayLike, N: int | None = None, axis: int = LAST_AXIS) -> Array:
    """`phasefast.hilbert` in numpy."""
    signal, axis = hilbert_arguments(x, N, axis)
    length = signal.shape[-1]
    spectrum = fft.rfft(for_scipy(signal))
    spectrum[..., 1 : (length + 1) // 2] *= 2
    return np.moveaxis(fft.ifft(spectrum, length), -1, axis)
