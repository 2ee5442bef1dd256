"""A stand-in for an imperfect estimator, for the demo and the quality benchmarks."""

import numpy as np

from phasefast._runtime.arrays import Array


def smooth_error(shape: tuple[int, ...], decibels: float, rng: np.random.Generator) -> Array:
    """Random gains for `(..., bins, frames)` that are alike in neighbours, as a network's errors
    are. `decibels` is their standard deviation."""
    from scipy.ndimage import gaussian_filter

    error = gaussian_filter(rng.standard_normal(shape, np.float32), (1.5, 1), axes=(-2, -1))
    gains: Array = 10 ** (decibels * error / error.std() / 20)
    return gains
