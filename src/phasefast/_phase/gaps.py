"""The likeliest values of missing samples, given a model of the signal's spectrogram."""

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.arrays import FLOAT64, Array
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.framing import Framing


def gap_framings(win_length: int, long_gaps: bool) -> tuple[Framing, Framing]:
    """A long STFT for steady partials, and a short one for speech and attacks.

    Each counts for most where it is sparsest, so neither has to be chosen. The hops are powers of
    two, near a half and a sixteenth of `win_length`. A frame has three, the fewest at which the
    squares of Hann windows sum to a constant, or four for the finer partials that long gaps need.
    """
    hops = (2 ** round(np.log2(max(win_length / divisor, 2))) for divisor in (2, 16))
    long, short = (Framing.of((3 + long_gaps) * hop, hop, center=False) for hop in hops)
    return long, short


def refine_gaps(signal: Array, missing: Array, long: Framing, short: Framing) -> Array:
    """New values for the samples at the rising positions `missing`.

    They minimise `sum(|S|**2 / v)` over both STFTs, where `v` is the smoothed `|S|**2` of the
    signal as it is. Like autoregressive interpolation, this uses the samples up to a gap's edge.
    """
    values = np.empty(len(missing), signal.dtype)
    kernels[signal.dtype].refine_gaps(
        long.plan(FLOAT64), short.plan(FLOAT64), signal, missing, values, get_num_threads()
    )
    return values
