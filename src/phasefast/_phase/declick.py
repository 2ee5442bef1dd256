"""Restoring damaged samples from the sound ones around them."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._phase.sinusoidal import sinusoidal_phase
from phasefast._runtime.arrays import Array, as_array, as_waveform, broadcast, check_values
from phasefast._runtime.scalars import Callback, as_callback, as_integer
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.stft import istft, stft


def declick(
    x: ArrayLike,
    damaged: ArrayLike,
    *,
    n_iter: int = 4,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`x` with its damaged samples restored. The others come back bit for bit.

    The frames that touch damage are discarded, their log magnitudes interpolated, and their phases
    unwrapped by the sinusoidal model (Magron, Badeau and David, 2015). Each iteration then takes
    the spectrogram of that estimate as the signal's variance, and gives the damaged samples their
    likeliest values under it, with the sound ones held fixed.

    Parameters
    ----------
    x : (..., samples)
    damaged : boolean, broadcast to `x`. Those samples of `x` have no effect on the result.
    n_iter : iterations; 0 is unwrapping alone, which is far less accurate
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
    from phasefast._phase.gaps import GapSolver  # it imports scipy, which is slow

    x, damaged = as_waveform("x", x), as_array("damaged", damaged)
    if damaged.dtype != bool:
        raise TypeError(
            f"damaged must be a boolean mask over the samples, but has dtype {damaged.dtype}"
        )
    damaged = broadcast("damaged", damaged, x.shape, "that of x")
    n_iter, callback = as_integer("n_iter", n_iter, 0), as_callback(callback)
    checked = Framing.of(**framing)
    checked.check_invertible()
    check_values("x", x, growth=64 * checked.growth)
    if x.size and damaged.all(-1).any():
        raise ValueError("damaged marks every sample of a signal, so none is left to restore from")

    restored = np.array(x, order="C")
    gaps = [
        (restored[row], np.flatnonzero(damaged[row]))
        for row in np.ndindex(x.shape[:-1])
        if damaged[row].any()
    ]
    for signal, missing in gaps:
        _bridge(signal, missing)
        _unwrap(signal, missing, checked)
    solver = GapSolver(checked.win_length)
    for i in range(n_iter):
        before = restored[damaged] if callback else None
        for signal, missing in gaps:
            solver.refine(signal, missing)
        if callback and before is not None:
            callback(i, _relative_change(before, restored[damaged]))
    return restored


def _bridge(signal: Array, missing: Array) -> None:
    """Draws straight lines across the gaps."""
    borders = np.setdiff1d(np.union1d(missing - 1, missing + 1), np.r_[-1, missing, len(signal)])
    signal[missing] = np.interp(missing, borders, signal[borders])


def _unwrap(signal: Array, missing: Array, framing: Framing) -> None:
    options = framing.with_options(center=True).options
    S = stft(signal, **options)
    known = _frames_to_keep(missing, S.shape[-1], framing)
    if known.all() or not known.any():
        return
    # Only the discarded frames are worked on, with the kept ones that border them.
    used = np.flatnonzero(np.convolve(~known, [1, 1, 1])[1:-1])
    spectra, known = S[:, used], known[used]
    magnitude, kept, lost = np.abs(spectra), np.flatnonzero(known), np.flatnonzero(~known)
    place = np.interp(lost, kept, np.arange(len(kept)))
    share = (place % 1).astype(magnitude.dtype)
    before, after = (magnitude[:, kept[side(place).astype(int)]] for side in (np.floor, np.ceil))
    peak = np.maximum(np.maximum(before, after), np.finfo(magnitude.dtype).tiny)
    magnitude[:, lost] = peak * (before / peak) ** (1 - share) * (after / peak) ** share

    known[0] = True  # damage at the very start has nothing to be unwrapped from
    phase = sinusoidal_phase(magnitude, phase=np.angle(spectra), known=known, **options)[:, lost]
    S[:, used[lost]] = magnitude[:, lost] * (np.cos(phase) + 1j * np.sin(phase))
    signal[missing] = istft(S, length=len(signal), **options)[missing]


def _frames_to_keep(missing: Array, count: int, framing: Framing) -> Array:
    """The sound frames; and in dense crackle, where none is near, those that are mostly sound."""
    starts = np.arange(count) * framing.hop_length + framing.lead - framing.n_fft // 2
    damage = np.searchsorted(missing, starts + framing.win_length) - np.searchsorted(
        missing, starts
    )
    reach = 2 * framing.win_length // framing.hop_length
    near = np.convolve(damage == 0, np.ones(2 * reach + 1))[reach:-reach] > 0
    keep: Array = (damage == 0) | (~near & (2 * damage < framing.win_length))
    return keep


def _relative_change(before: Array, after: Array) -> float:
    peak = np.abs([before, after]).max(initial=0)
    if peak == 0:
        return 0.0
    before, after = before / peak, after / peak
    return float(np.linalg.norm(after - before) / max(map(np.linalg.norm, (before, after))))
