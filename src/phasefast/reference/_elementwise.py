"""Arithmetic that is defined at zero and holds at any signal level."""

import numpy as np

from phasefast._runtime.arrays import Array


def ratio(a: Array | float, b: Array) -> Array:
    """`a / b` for a `b` that is not negative, and 0 where `b` is 0 or subnormal."""
    divisor = np.where(b >= np.finfo(b.dtype).tiny, b, np.inf).astype(b.dtype, copy=False)
    quotient: Array = a / divisor
    return quotient


def with_magnitude(z: Array, magnitude: Array) -> Array:
    """Keeps the phase of `z` and gives it the length `magnitude`. Zero has phase 0."""
    inverse = ratio(1, np.abs(z))
    unit = z * inverse
    unit[inverse == 0] = 1
    result: Array = unit * magnitude
    return result


def phasor(radians: Array) -> Array:
    unit: Array = np.cos(radians) + 1j * np.sin(radians)
    return unit


def power_shares(weights: Array) -> Array:
    """Shares along the first axis in proportion to the squares, and equal where all are zero."""
    peak = np.abs(weights).max(0)
    powers = ratio(weights, peak) ** 2 + (peak < np.finfo(peak.dtype).tiny)
    shares: Array = powers / powers.sum(0)
    return shares


def mismatch(spectra: Array, magnitudes: Array, n_fft: int) -> Array:
    """The energies of `|spectra| - magnitudes` and of `magnitudes`, over both halves of the FFT."""
    bins = np.arange(n_fft // 2 + 1)
    weights = np.where((bins == 0) | (2 * bins == n_fft), 1.0, 2.0)
    parts = np.abs(spectra) - magnitudes, magnitudes
    return np.array([(np.square(part, dtype=np.float64) @ weights).sum() for part in parts])


def spectral_convergence(energies: Array) -> float:
    """From the result of `mismatch`, or a sum of them."""
    error, target = energies
    return float(np.sqrt(error / target)) if target > 0 else 0.0


def ramp(value: Array, low: float, high: float) -> Array:
    """0 up to `low`, 1 from `high`, and a straight line between."""
    share: Array = np.clip((value - low) / (high - low), 0, 1)
    return share
