"""Finding clicks: samples that can be predicted neither from the past nor from the future."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from phasefast._runtime.arrays import Array

_ORDER = 24
#: Samples marked on either side of a click, for its skirts.
_SKIRT = 3
#: The stretches into which a block and its surroundings are cut to measure the usual error.
_STRETCHES = 8


def find_clicks(signal: Array, block: int, threshold: float) -> Array:
    """A mask over one channel, from a linear predictor fitted around each `block` of samples.

    A click disturbs the forward prediction from its start until after its end, and the backward
    one from before its start until its end. It lies where both errors are over `threshold` times
    their usual size.
    """
    damaged = np.zeros(len(signal), bool)
    for start in range(0, len(signal), block):
        first = max(start - block // 4, 0)
        around = signal[first : start + block + block // 4].astype(np.float64)
        if len(around) > _STRETCHES * _ORDER and around.any():
            found = _unpredictable(around / np.abs(around).max(), threshold, block // 40)
            damaged[start : start + block] = found[start - first :][:block]
    return _widened(damaged, _SKIRT)


def _unpredictable(x: Array, threshold: float, reach: int) -> Array:
    rows = np.ascontiguousarray(sliding_window_view(x, _ORDER + 1))
    taps = _predictor(rows)
    # Clicks spoil the fit that is to find them, so it is done again without the suspects.
    for _ in range(2):
        error = np.abs(rows @ taps)
        suspect = _widened(error > 5 * _usual(error), _ORDER)
        if not 0 < suspect.mean() < 0.75:
            break
        taps = _predictor(rows[~suspect])

    forward, backward = np.abs(rows @ taps), np.abs(rows @ taps[::-1])
    usual = _usual(forward)
    limit = np.where(usual > 0, threshold * usual, np.inf)  # a sound in silence is not a click
    found = np.zeros((2, len(x)), bool)
    found[0, _ORDER:], found[1, :-_ORDER] = forward > limit, backward > limit
    # The middle of a click can be predictable, so short gaps are filled.
    ahead, behind = ~_widened(~_widened(found, reach), reach)
    both: Array = ahead & behind
    return both


def _predictor(rows: Array) -> Array:
    """The taps that leave the least error in the last sample of each row."""
    gram = rows.T @ rows
    ridge = (1e-9 * gram.trace() / _ORDER or 1) * np.eye(_ORDER)  # for a pure tone, or silence
    return np.append(-np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1]), 1)


def _usual(error: Array) -> Array:
    """The error's standard deviation, outliers aside, in the loudest stretch nearby.

    An attack is as unpredictable as a click, but what follows it stays so.
    """
    size = len(error) // _STRETCHES
    medians = np.median(error[: _STRETCHES * size].reshape(_STRETCHES, size), axis=1)
    loudest = ndimage.maximum_filter1d(medians, 3) / 0.6745  # the median of |N(0, 1)|
    usual: Array = loudest[np.minimum(np.arange(len(error)) // size, _STRETCHES - 1)]
    return usual


def _widened(mask: Array, reach: int) -> Array:
    widened: Array = ndimage.maximum_filter1d(mask, 2 * reach + 1)
    return widened
