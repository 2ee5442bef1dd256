"""The rotation that gives a signal its lowest peak."""

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import bad_values
from phasefast._runtime.layout import signal_rows
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.rotation import LAST_AXIS, hilbert_plan, time_last


def min_peak_angle(x: ArrayLike, *, axis: int = LAST_AXIS) -> float:
    """The angle for `rotate` that leaves the lowest peak, and so the most headroom.

    It is one angle for all of `x`'s channels. The whole circle is searched, and no other angle
    gives a peak that is lower by 0.01 dB. The peak is that of the samples, and is never higher
    than `x`'s own: where there is nothing to gain, the angle is 0.

    Parameters
    ----------
    x : (..., samples), float32 or float64
    axis : where time is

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
    if not signal.size:
        return 0.0
    rows = signal_rows(signal)
    theta = hilbert_plan(rows).min_peak_angle(rows, get_num_threads())
    if theta is None:
        raise bad_values("x", np.moveaxis(signal, -1, axis))
    return theta
