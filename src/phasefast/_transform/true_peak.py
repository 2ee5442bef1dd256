"""The waveform between the samples, whose peak ITU-R BS.1770 calls the true peak."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phasefast._runtime.arrays import Array

OVERSAMPLING = 4
#: The samples on either side from which a point is interpolated.
REACH = 16
#: With that reach, this Kaiser window keeps the gain within 0.01 dB up to 20 kHz at 48 kHz.
_KAISER_BETA = 7.0
#: Samples that are interpolated at a time, so that their windows stay in the cache.
_STEP = 1 << 12


def interpolation_taps() -> Array:
    """A windowed sinc at the higher rate. It passes the samples themselves unchanged."""
    lag = np.arange(-OVERSAMPLING * REACH, OVERSAMPLING * REACH + 1)
    taps: Array = np.sinc(lag / OVERSAMPLING) * np.kaiser(len(lag), _KAISER_BETA)
    return taps


def oversampled(blocks: Iterable[Array]) -> Iterator[Array]:
    """Blocks of `(..., samples)` at four times the rate, with silence around them as in a meter."""
    phases = interpolation_taps()[:-1].reshape(-1, OVERSAMPLING)[::-1]

    def interpolated(samples: Array) -> Iterator[Array]:
        windows = sliding_window_view(samples, len(phases), axis=-1)
        weights = phases.astype(samples.dtype)
        for start in range(0, windows.shape[-2], _STEP):
            points = np.ascontiguousarray(windows[..., start : start + _STEP, :]) @ weights
            yield points.reshape(*samples.shape[:-1], -1)

    past = None
    for block in blocks:
        if past is None:
            past = np.zeros((*block.shape[:-1], len(phases) - 1), block.dtype)
        joined = np.concatenate([past, block], axis=-1)
        yield from interpolated(joined)
        past = joined[..., block.shape[-1] :]
    if past is not None:
        yield from interpolated(np.concatenate([past, np.zeros_like(past)], axis=-1))
