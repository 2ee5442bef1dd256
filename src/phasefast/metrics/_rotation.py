"""A signal-to-distortion ratio that does not count a rotation as distortion."""

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array
from phasefast._transform.rotation import hilbert, unturned
from phasefast.metrics._sdr import as_pair, decibels, dot, projection


def rotation_invariant_sdr(reference: ArrayLike, estimate: ArrayLike) -> Array:
    """The greatest `si_sdr` of the estimate against any rotation of the reference, in dB.

    A rotation is inaudible, but `si_sdr` punishes it: a quarter turn scores far below 0 dB. Here
    it costs nothing, so the score is never under `si_sdr`'s. Each signal gets its own angle, as it
    gets its own scale. A silent reference scores NaN.

    Parameters
    ----------
    reference : (..., samples)
    estimate : (..., samples); the leading axes broadcast with the reference's

    Returns
    -------
    (...), float64

    Examples
    --------
    >>> t = 2 * np.pi * np.arange(100) / 100
    >>> print(pf.metrics.rotation_invariant_sdr(np.sin(t), np.cos(t) + np.sin(3 * t) / 10).round(1))
    20.0
    """
    reference, estimate = as_pair(reference, estimate)
    if not reference.size:
        return dot(reference, estimate)
    kept = unturned(reference)
    turned, quadrature = reference - kept, hilbert(reference).imag
    # Every rotation has the same energy, so the best has the largest product with the estimate.
    sign = np.copysign(1, dot(kept, estimate))
    angle = np.arctan2(sign * dot(quadrature, estimate), sign * dot(turned, estimate))[..., None]
    best = kept + turned * np.cos(angle) + quadrature * np.sin(angle)
    target = projection(estimate, onto=best)
    return decibels(target, estimate - target)
