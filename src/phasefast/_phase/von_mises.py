"""The von Mises distribution of an angle. scipy is imported late, to keep our own import quick."""

import numpy as np

from phasefast._runtime.arrays import Array

#: Beyond this, rounding hides the spread of a float32 phase.
GREATEST_KAPPA = 1e6


def mean_cosine(kappa: Array | float, order: int = 1) -> Array:
    """The mean of `cos(order * angle)`, a ratio of Bessel functions."""
    from scipy.special import ive

    return np.asarray(ive(order, kappa) / ive(0, kappa))


def concentration(cosine: Array) -> Array:
    """The kappa that has this `mean_cosine`, which is the maximum-likelihood estimate."""
    target = np.clip(cosine, np.finfo(float).eps, 1 - 0.5 / GREATEST_KAPPA)
    # Banerjee's approximation is within 7%, and Newton's method doubles the digits at each step.
    kappa = target * (2 - target**2) / (1 - target**2)
    for _ in range(3):
        reached = mean_cosine(kappa)
        kappa = kappa - (reached - target) / (1 - reached / kappa - reached**2)
    bounded: Array = np.where(cosine > 0, np.minimum(kappa, GREATEST_KAPPA), 0)
    return bounded
