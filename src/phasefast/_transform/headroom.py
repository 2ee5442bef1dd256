"""The rotation that gives a signal its lowest peak."""

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, bad_values
from phasefast._runtime.layout import signal_rows
from phasefast._runtime.scalars import as_flag
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.peak_search import PeakSearch
from phasefast._transform.rotation import LAST_AXIS, hilbert_plan, rotate_into, time_last, unturned
from phasefast._transform.true_peak import oversampled


def min_peak_angle(x: ArrayLike, *, axis: int = LAST_AXIS, true_peak: bool = False) -> float:
    """The angle for `rotate` that leaves the lowest peak, and so the most headroom.

    It is one angle for all of `x`'s channels. The whole circle is searched, and no other angle
    gives a peak that is lower by 0.01 dB. The peak is never higher than `x`'s own: where there is
    nothing to gain, the angle is 0.

    Parameters
    ----------
    x : (..., samples), float32 or float64
    axis : where time is
    true_peak : aim at the peak between the samples too, found by four times oversampling as in
        ITU-R BS.1770. That takes several times as long, and is good to 0.02 dB.

    Returns
    -------
    radians, from -pi to pi

    Examples
    --------
    >>> spiky = pf.rotate(np.repeat([1.0, -1.0], 50), 1.0)
    >>> flat = pf.rotate(spiky, pf.min_peak_angle(spiky))
    >>> print(abs(spiky).max().round(1), abs(flat).max().round(1))
    3.1 1.0
    """
    signal, axis = time_last("x", x, axis)
    true_peak = as_flag("true_peak", true_peak)
    if not signal.size:
        return 0.0
    rows = signal_rows(signal)
    if true_peak:
        theta = _min_true_peak_angle(rows)
    else:
        theta = hilbert_plan(rows).min_peak_angle(rows, get_num_threads())
    if theta is None:
        raise bad_values("x", np.moveaxis(signal, -1, axis))
    return theta


def _min_true_peak_angle(rows: Array) -> float | None:
    """None if the signals or their transforms are not finite."""
    parts = np.empty((3, *rows.shape), rows.dtype)
    if not rotate_into(parts[2], rows, np.full(len(rows), -np.pi / 2), keep_unturned=False):
        return None
    parts[0] = unturned(rows)
    parts[1] = rows - parts[0]
    search = PeakSearch(np.pi)
    for points in oversampled([parts]):
        search.add(points)
    return search.best_angle()
