"""The signal-to-distortion ratio, and what the other ratios share with it."""

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_waveform, check_values


def si_sdr(reference: ArrayLike, estimate: ArrayLike) -> Array:
    """The scale-invariant signal-to-distortion ratio, in dB (Le Roux and others, 2019).

    The part of the estimate that is a multiple of the reference is signal, and the rest is
    distortion. Means are not removed. A silent estimate scores `-inf`, and an exact one `inf`.
    A silent reference has no SDR, and scores NaN.

    Parameters
    ----------
    reference : (..., samples)
    estimate : (..., samples); the leading axes broadcast with the reference's

    Returns
    -------
    (...), float64

    Examples
    --------
    >>> print(pf.metrics.si_sdr([1.0, 0.0], [3.0, 0.3]).round(1))
    20.0
    """
    reference, estimate = as_pair(reference, estimate)
    target = projection(estimate, onto=reference)
    return decibels(target, estimate - target)


def as_pair(reference: ArrayLike, estimate: ArrayLike) -> tuple[Array, Array]:
    """Both in float64, with each signal scaled to a peak of 1 so that its energy is in range."""
    reference, estimate = as_waveform("reference", reference), as_waveform("estimate", estimate)
    check_pair_shapes(reference.shape, estimate.shape)
    check_values("reference", reference)
    check_values("estimate", estimate)
    return _normalized(reference), _normalized(estimate)


def check_pair_shapes(reference: tuple[int, ...], estimate: tuple[int, ...]) -> None:
    shapes = zip(reference[::-1], estimate[::-1], strict=False)
    if reference[-1] != estimate[-1] or any(a != b and 1 not in (a, b) for a, b in shapes):
        raise ValueError(
            f"reference has shape {reference} and estimate {estimate}, but they must "
            "have the same length, and leading axes that broadcast"
        )
    if reference[-1] == 0:
        raise ValueError("reference has no samples, so it has no SDR")


def _normalized(signal: Array) -> Array:
    peak = np.abs(signal).max(-1, keepdims=True, initial=0)
    scaled: Array = np.divide(signal, np.where(peak > 0, peak, 1), dtype=np.float64)
    return scaled


def dot(a: Array, b: Array) -> Array:
    product: Array = np.einsum("...n,...n->...", a, b)
    return product


def projection(signal: Array, *, onto: Array) -> Array:
    """The multiple of `onto` that is nearest to the signal, or NaN where `onto` is silent."""
    energy = dot(onto, onto)
    nearest: Array = onto * (dot(onto, signal) / np.where(energy > 0, energy, np.nan))[..., None]
    return nearest


def decibels(signal: Array, noise: Array) -> Array:
    wanted, unwanted = dot(signal, signal), dot(noise, noise)
    with np.errstate(divide="ignore"):
        level: Array = 10 * (np.log10(wanted) - np.log10(np.where(wanted > 0, unwanted, 1)))
    return level
