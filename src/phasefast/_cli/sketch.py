"""What the picture of a rotation shows, gathered in constant memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast._transform.peak_search import PeakSearch
from phasefast.stream._long_rotation import parts

#: About as many as a picture has pixels across.
COLUMNS = 1500


@dataclass(frozen=True)
class Sketch:
    """Its arrays have a row for the input and a row for the rotated signal."""

    starts: Array  #: the first sample of each column
    low: Array
    high: Array
    detail_start: int
    detail: Array  #: the samples around the input's peak, in its channel
    peaks: PeakSearch

    @staticmethod
    def of(blocks: Iterable[Array], length: int, theta: float, rate: int) -> Sketch:
        step, reach = max(length // COLUMNS, 1), max(rate // 100, 8)
        starts, peaks = np.arange(0, length, step), PeakSearch(np.pi)
        low, high = np.full((2, len(starts)), np.inf), np.full((2, len(starts)), -np.inf)
        position, peak, channel, first = 0, -1.0, 0, 0
        past = detail = np.zeros((2, 0))
        for split in parts(blocks, rate):
            peaks.add(split)
            d, a, h = split
            pair = np.stack([d + a, d + a * math.cos(theta) - h * math.sin(theta)])
            count = pair.shape[2]
            edges = np.arange(-(position % step), count, step).clip(min=0)
            own = np.s_[:, position // step : position // step + len(edges)]
            low[own] = np.minimum(low[own], np.minimum.reduceat(pair, edges, axis=2).min(1))
            high[own] = np.maximum(high[own], np.maximum.reduceat(pair, edges, axis=2).max(1))

            joined = np.concatenate([past, pair], axis=2) if position else pair
            offset = position + count - joined.shape[2]
            row, column = divmod(int(np.abs(pair[0]).argmax()), count)
            if abs(pair[0, row, column]) > peak:
                peak, channel = abs(pair[0, row, column]), row
                first = max(position + column - reach, 0)
            if first >= offset:  # the span may end in a later block than it began in
                detail = joined[:, channel, first - offset :][:, : 2 * reach].copy()
            past, position = joined[..., -2 * reach :], position + count
        return Sketch(starts, low, high, first, detail, peaks)
