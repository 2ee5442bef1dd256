"""A stand-in for an imperfect estimator, for the demo and the quality benchmarks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phasefast._runtime.arrays import Array


def smooth_error(shape: tuple[int, ...], decibels: float, rng: np.random.Generator) -> Array:
    """Random gains for `(..., bins, frames)` that are alike in neighbours, as a network's errors
    are. `decibels` is their standard deviation."""
    error = rng.standard_normal(shape, np.float32)
    for axis, width in ((-2, 1.5), (-1, 1.0)):  # scipy's filter would double the demo's time
        reach = round(4 * width)
        bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
        ends = np.zeros((len(shape), 2), int)
        ends[axis] = reach
        windows = sliding_window_view(np.pad(error, ends, "symmetric"), len(bell), axis)
        error = np.einsum("...k,k", windows, (bell / bell.sum()).astype(np.float32))
    gains: Array = 10 ** (decibels * error / error.std() / 20)
    return gains
