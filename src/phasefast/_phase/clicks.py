"""Finding clicks."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._phase.verdicts import Suspects, mark_clicks
from phasefast._runtime.arrays import Array, as_waveform, check_values
from phasefast._runtime.layout import signal_rows
from phasefast._runtime.limits import check_result
from phasefast._runtime.scalars import as_number
from phasefast._runtime.threads import get_num_threads

#: The lowest rate catches one given in kHz. The search's cost is cubic in the samples of a click.
_RATES = 1000, 768_000
#: The search itself takes nothing that stands out by less than about this.
LEAST_THRESHOLD = 4
#: Clean speech and drums stay under this.
THRESHOLD = 25.0
#: A suspect's size may be some times the signal's peak.
_GROWTH = 1024


def find_clicks(x: ArrayLike, sample_rate: float, *, threshold: float = THRESHOLD) -> Array:
    """A mask of the samples under clicks and crackle, for `declick`.

    A click is a span of up to about 2 ms without which the signal is far likelier under a linear
    predictor. The edges of a periodic wave, and attacks that go on ringing, are not clicks. Each
    signal is searched on its own, and a verdict rests on the 1.5 s on either side.

    Parameters
    ----------
    x : (..., samples)
    sample_rate : in Hz, from 1,000 to 768,000
    threshold : how many times the usual error of prediction a lone click must be, at least 4.
        Where clicks are many, the bar falls by itself, to as little as an eighth of this. A lower
        one finds fainter clicks, and takes more mouth noises and raindrops for clicks.

    Returns
    -------
    (..., samples), boolean

    Examples
    --------
    >>> tone = np.sin(0.1 * np.arange(16000))
    >>> clicked = tone + 0.5 * (np.arange(16000) == 8000)
    >>> damaged = pf.find_clicks(clicked, 16000)
    >>> np.flatnonzero(damaged)
    array([8000])
    >>> np.allclose(pf.declick(clicked, damaged), tone, atol=1e-3)
    True
    """
    return clicks_among(_find_suspects, x, sample_rate, threshold)


def clicks_among(
    find_suspects: Callable[[Array, float], Array],
    x: ArrayLike,
    sample_rate: float,
    threshold: float,
) -> Array:
    """`find_suspects(rows, rate)` gives a table: a suspect's row, and then its `Suspects`."""
    x, rate = as_waveform("x", x), as_number("sample_rate", sample_rate, *_RATES)
    threshold = as_number("threshold", threshold, LEAST_THRESHOLD)
    check_result(x.shape, 1)
    check_values("x", x, growth=_GROWTH)
    mask = np.zeros(x.shape, bool)
    table, masks = find_suspects(signal_rows(x), rate), signal_rows(mask)
    for part in np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1):
        if len(part):
            mark_clicks(Suspects(*part.T[1:].copy()), rate, threshold, masks[int(part[0, 0])])
    return mask


def _find_suspects(rows: Array, rate: float) -> Array:
    return kernels[rows.dtype].find_suspects(rows, rate, get_num_threads())
