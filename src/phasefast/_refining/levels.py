"""How well stems sum to their mixture, and the gains under which they do so best.

A signal is `(channels, samples)`, and stems are `(stems, channels, samples)`.
"""

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast._runtime.units import decibels

#: An error this far under the mixture is rounding or dither.
NEGLIGIBLE_DB = -60.0
#: An explanation is believed if it takes this much off the error.
CONVINCING_DB = 10.0
#: A limiter's gain can change within a few milliseconds.
_GAIN_SECONDS = 0.0025


def energy(signal: Array) -> float:
    return float(np.einsum("cs,cs->", signal, signal, dtype=np.float64))


def error_db(mixture: Array, stems: Array) -> float:
    """The level of `mixture - sum(stems)`, relative to the mixture's."""
    error, whole = energy(mixture - stems.sum(0)), energy(mixture)
    if whole == 0:
        return np.inf if error else -np.inf
    return decibels((error / whole) ** 0.5)


def products(mixture: Array, stems: Array) -> Array:
    """The inner products of the stems and, last, the mixture."""
    sums, size = np.zeros((len(stems) + 1,) * 2), 1 << 14
    for start in range(0, mixture.shape[-1], size):
        span = np.s_[..., start : start + size]
        rows = np.concatenate([stems[span], mixture[None][span]], dtype=np.float64)
        rows = rows.reshape(len(sums), -1)
        sums += rows @ rows.T
    return sums


def missed(sums: Array, gains: Array) -> float:
    """The energy of the mixture less the stems times `gains`, from their `products`."""
    weights = np.r_[gains, -1]
    return max(float(weights @ sums @ weights), 0)


def best_gains(sums: Array) -> Array:
    gains: Array = np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1], 1e-9)[0]
    return gains


def matching_gains(sums: Array) -> Array:
    """A gain for each stem, if wrong levels or polarities are most of the error; otherwise ones.

    Separators that normalise their output leave such an error, and so does leakage.
    """
    gains, ones = best_gains(sums), np.ones(len(sums) - 1)
    # A stem that holds only a trace of some missing source must not be raised to stand in for it.
    loudest = abs(gains[sums.diagonal()[:-1].argmax()])
    bounded = np.copysign(np.abs(gains).clip(loudest / 2, loudest * 2), gains)
    if missed(sums, gains) < 10 ** (NEGLIGIBLE_DB / 10) * sums[-1, -1]:
        bounded = np.where(sums.diagonal()[:-1] > 0, gains, 1)  # no source is missing
    convinces = missed(sums, bounded) < 10 ** (-CONVINCING_DB / 10) * missed(sums, ones)
    return np.where(np.abs(bounded - 1) < 1e-4, 1, bounded) if convinces else ones


def master_gain(mixture: Array, total: Array, sample_rate: float) -> Array:
    """For each channel and sample, the slow gain that takes the stems' total to the mixture."""
    size, length = max(round(_GAIN_SECONDS * sample_rate), 32), mixture.shape[-1]
    starts = np.arange(0, length, size)
    cross, power = (
        np.add.reduceat(total * other, starts, axis=-1, dtype=np.float64)
        for other in (mixture, total)
    )
    moments = np.add.reduceat(total * total * (np.arange(length) % size), starts, axis=-1)
    gain = np.ones_like(total)
    for channel, heard in enumerate(power > 0):
        if heard.any():
            # Each block's gain holds at its centre of energy.
            weight = power[channel, heard]
            centres = starts[heard] + moments[channel, heard] / weight
            gain[channel] = np.interp(np.arange(length), centres, cross[channel, heard] / weight)
    return gain
