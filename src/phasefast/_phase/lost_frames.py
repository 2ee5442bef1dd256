"""A first estimate of missing samples: their frames are discarded, and rebuilt by unwrapping."""

import numpy as np

from phasefast._phase.sinusoidal import sinusoidal_phase
from phasefast._runtime.arrays import Array
from phasefast._transform.framing import Framing
from phasefast._transform.stft import istft, stft

#: The runs of lost frames that start within this many values of the STFT are rebuilt together.
#: That is enough to make the cost of a call vanish, and takes about 10 MB.
_PIECE = 2**18


def unwrap_gaps(signal: Array, missing: Array, framing: Framing) -> None:
    """Replaces the samples at the sorted positions `missing`. The framing must be centred.

    Only the stretches around them are transformed, so memory does not grow with the signal.
    """
    hop, count = framing.hop_length, framing.frame_count(len(signal))
    lost = _lost_frames(missing, count, framing)
    if len(lost) in (0, count):
        return
    # A run of lost frames depends only on the kept frame at either end, so pieces hold whole runs.
    run_starts = np.flatnonzero(np.diff(lost) > 1) + 1
    pieces = lost[np.concatenate([[0], run_starts])] * framing.bins // _PIECE
    margin = framing.n_fft // hop + 2  # frames: those that border a run, and all that overlap them
    changes = np.zeros(len(missing), signal.dtype)
    for frames in np.split(lost, run_starts[np.diff(pieces) > 0]):
        first = max(frames[0] - margin, 0)
        start, stop = first * hop, (frames[-1] + margin) * hop
        excerpt = signal[start:stop]
        inside = slice(*missing.searchsorted([start, stop]))
        at = missing[inside] - start
        changes[inside] += _rebuilt(excerpt, frames - first, framing)[at] - excerpt[at]
    signal[missing] += changes


def _lost_frames(missing: Array, count: int, framing: Framing) -> Array:
    """Those that touch damage; but in dense crackle, with no sound one near, only the worst."""
    hop, size = framing.hop_length, framing.win_length
    around = np.arange(-(framing.n_fft // hop) - 1, framing.n_fft // hop + 2)
    frames = np.unique(np.unique(missing // hop)[:, None] + around)
    frames = frames[(frames >= 0) & (frames < count)]
    starts = frames * hop + framing.lead - framing.pad
    damage = _count_between(missing, starts, starts + size)
    touched, damage = frames[damage > 0], damage[damage > 0]
    reach = 2 * size // hop
    low, high = np.maximum(touched - reach, 0), np.minimum(touched + reach + 1, count)
    near_sound = _count_between(touched, low, high) < high - low
    lost: Array = touched[near_sound | (2 * damage >= size)]
    return lost


def _count_between(positions: Array, starts: Array, stops: Array) -> Array:
    return positions.searchsorted(stops) - positions.searchsorted(starts)


def _rebuilt(signal: Array, lost_frames: Array, framing: Framing) -> Array:
    """The signal with those frames' log magnitudes interpolated, and their phases unwrapped."""
    options = framing.options
    S = stft(signal, **options)
    known = np.ones(S.shape[-1], bool)
    known[lost_frames] = False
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
    S[:, lost_frames] = magnitude[:, lost] * (np.cos(phase) + 1j * np.sin(phase))
    return istft(S, length=len(signal), **options)
