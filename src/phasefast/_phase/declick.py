"""Restoring damaged samples from the sound ones around them."""

from collections.abc import Callable
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._phase.gaps import gap_framings, refine_gaps
from phasefast._phase.lost_frames import unwrap_gaps
from phasefast._runtime.arrays import Array, as_array, as_waveform, broadcast, check_values
from phasefast._runtime.limits import check_result
from phasefast._runtime.scalars import Callback, as_callback, as_integer
from phasefast._transform.framing import Framing, FramingOptions

#: From a straight line, the iterations restore a gap of up to this share of a window as well as
#: they do from unwrapping, which takes longer than they do.
_SHORT_GAP = 1 / 16
N_ITER = 4


def declick(
    x: ArrayLike,
    damaged: ArrayLike,
    *,
    n_iter: int = N_ITER,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`x` with its damaged samples restored. The others come back bit for bit.

    A short gap starts as a straight line. The frames that touch a long one are discarded, their log
    magnitudes interpolated, and their phases unwrapped by the sinusoidal model (Magron, Badeau and
    David, 2015). Each iteration then takes the spectrogram of the estimate as the signal's
    variance, and gives the damaged samples their likeliest values under it, with the sound ones
    held fixed.

    Parameters
    ----------
    x : (..., samples)
    damaged : boolean, broadcast to `x`. Those samples of `x` have no effect, and may be NaN.
        `find_clicks` makes such a mask.
    n_iter : iterations; 0 is unwrapping alone, of every gap, which is far less accurate
    callback : called as `callback(iteration, loss)`, from 0, with how much that iteration changed
        the restored samples, relative to their norm
    **framing : as for `stft`. The window should be longer than the gaps. `center` and `pad_mode`
        have no effect.

    Returns
    -------
    (..., samples)

    Examples
    --------
    >>> tone, damaged = np.sin(0.1 * np.arange(16000)), np.zeros(16000, bool)
    >>> damaged[8000:8100] = True
    >>> np.allclose(pf.declick(np.where(damaged, 5, tone), damaged), tone, atol=1e-3)
    True
    """
    return restore(refine_gaps, x, damaged, n_iter, callback, framing)


def restore(
    refine: Callable[[Array, Array, Framing, Framing], Array],
    x: ArrayLike,
    damaged: ArrayLike,
    n_iter: int,
    callback: Callback | None,
    framing: FramingOptions,
) -> Array:
    """`declick`, with `refine` for `refine_gaps`."""
    x, damaged = as_waveform("x", x), as_array("damaged", damaged)
    if damaged.dtype != bool:
        raise TypeError(
            f"damaged must be a boolean mask over the samples, but has dtype {damaged.dtype}"
        )
    damaged = broadcast("damaged", damaged, x.shape, "that of x")
    n_iter, callback = as_integer("n_iter", n_iter, 0), as_callback(callback)
    checked = Framing.of(**framing).with_options(center=True)
    checked.check_invertible()
    if x.size and damaged.all(-1).any():
        raise ValueError("damaged marks every sample of a signal, so none is left to restore from")

    check_result(x.shape, x.itemsize)
    restored = np.array(x, order="C")
    gaps = [
        (restored[row], damaged[row].nonzero()[0])
        for row in np.ndindex(x.shape[:-1])
        if damaged[row].any()
    ]
    for signal, missing in gaps:
        signal[missing] = 0
    check_values("x", restored, growth=64 * checked.growth)
    framings = []
    for signal, missing in gaps:
        lengths = _bridge(signal, missing)
        long = lengths > (_SHORT_GAP * checked.win_length if n_iter else 0)
        if long.any():
            unwrap_gaps(signal, missing[np.repeat(long, lengths)], checked)
        framings.append(gap_framings(checked.win_length, bool(long.any())))
    for i in range(n_iter):
        before = restored[damaged] if callback else None
        for (signal, missing), pair in zip(gaps, framings, strict=True):
            signal[missing] = refine(signal, missing, *pair)
        if callback and before is not None:
            callback(i, _relative_change(before, restored[damaged]))
    return restored


def _bridge(signal: Array, missing: Array) -> Array:
    """Draws straight lines across the gaps, and returns their lengths."""
    breaks = missing[1:] > missing[:-1] + 1
    firsts, lasts = missing[np.append(True, breaks)], missing[np.append(breaks, True)]
    borders = np.column_stack([firsts - 1, lasts + 1]).ravel()
    borders = borders[(borders >= 0) & (borders < len(signal))]
    signal[missing] = np.interp(missing, borders, signal[borders])
    lengths: Array = lasts - firsts + 1
    return lengths


def _relative_change(before: Array, after: Array) -> float:
    peak = np.abs([before, after]).max(initial=0)
    if peak == 0:
        return 0.0
    before, after = before / peak, after / peak
    return float(np.linalg.norm(after - before) / max(map(np.linalg.norm, (before, after))))
