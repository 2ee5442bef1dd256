"""The peak of a file at each angle, found in one pass."""

from collections.abc import Iterable

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast._transform.peak_search import PeakSearch
from phasefast._transform.true_peak import oversampled
from phasefast.stream._long_rotation import parts


def search_peaks(blocks: Iterable[Array], rate: int, *, true_peak: bool = False) -> PeakSearch:
    """Within a quarter turn, which keeps the polarity. Half a turn more gives the same peak."""
    search, split = PeakSearch(np.pi / 2), parts(blocks, rate)
    for points in oversampled(split) if true_peak else split:
        search.add(points)
    return search
