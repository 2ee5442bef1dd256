"""Lining stems up with their mixture, to the sample."""

from collections.abc import Sequence

import numpy as np

from phasefast._refining.levels import NEGLIGIBLE_DB, best_gains, error_db, products
from phasefast._refining.surplus import check_none_is_surplus
from phasefast._runtime.arrays import Array

#: A stem may be this early or late. Codecs and block-wise separators shift by far less.
MAX_DELAY_SECONDS = 1.0
#: A stem is compared over its loudest run of this many blocks of this many samples.
_BLOCKS, _BLOCK = 256, 512
#: The bins over which a spectrum is smoothed before it is whitened.
_SMOOTHING = 129
#: Each stem is seen more clearly once the others are in place, so the search is repeated.
_ROUNDS = 3


def window(signal: Array, start: int, length: int) -> Array:
    """`length` samples from `start`, with zeros where the signal has none."""
    result = np.zeros((*signal.shape[:-1], length), signal.dtype)
    inside = signal[..., max(start, 0) : max(start + length, 0)]
    result[..., max(-start, 0) :][..., : inside.shape[-1]] = inside
    return result


def aligned(mixture: Array, stems: Sequence[Array], sample_rate: float) -> tuple[Array, Array]:
    """The stems at the mixture's length, and the samples by which each was late."""
    length = mixture.shape[-1]
    reach = round(MAX_DELAY_SECONDS * sample_rate)
    delays = np.zeros(len(stems), int)
    placed = np.array([window(stem, 0, length) for stem in stems])

    def move(j: int, delay: int) -> None:
        delays[j] += delay
        placed[j] = window(stems[j], delays[j], length)

    if error_db(mixture, placed) < NEGLIGIBLE_DB:
        return placed, delays
    # Stems are mostly late together, and their sum shows that best.
    total = placed.sum(0)
    span = _loudest(total)
    if delay := _delay(mixture[:, span], total[:, span], reach):
        for j in range(len(stems)):
            move(j, delay)
    check_none_is_surplus(products(mixture, placed))  # it would leave the others nothing to match
    for _ in range(_ROUNDS):
        before = delays.copy()
        for j, stem in enumerate(placed):
            span = _loudest(stem)
            part, others = mixture[:, span], np.delete(placed[..., span], j, 0)
            rest = part - np.tensordot(best_gains(products(part, others)), others, 1)
            if delay := _delay(rest, stem[:, span], reach):
                move(j, delay)
        if (delays == before).all():
            break
    return placed, delays


def _loudest(signal: Array) -> slice:
    blocks = signal.shape[-1] // _BLOCK
    if blocks <= _BLOCKS:
        return slice(None)
    whole = signal[:, : blocks * _BLOCK].reshape(len(signal), blocks, _BLOCK)
    sums = np.r_[0, np.einsum("cbs,cbs->b", whole, whole).cumsum(dtype=np.float64)]
    first = int((sums[_BLOCKS:] - sums[:-_BLOCKS]).argmax())
    return slice(first * _BLOCK, (first + _BLOCKS) * _BLOCK)


def _delay(target: Array, stem: Array, reach: int) -> int:
    """The samples by which `stem` is late on its part of `target`, or 0 if that is in doubt."""
    from scipy import fft, ndimage

    length = stem.shape[-1]
    reach = min(reach, length // 2)
    if length < _BLOCK or not (stem.any() and target.any()):
        return 0
    # The two signals' edges line up whatever the delay, so they are faded out.
    fade = np.sin(np.pi / 2 * np.minimum(np.arange(length) / _BLOCK, 1)) ** 2
    fade = fade * fade[::-1]
    size = fft.next_fast_len(length + reach, real=True)
    T, S = (fft.rfft((y * fade / np.abs(y).max()).astype("float32"), size) for y in (target, stem))
    powers = [(np.abs(spectrum) ** 2).sum(0, dtype=np.float64) for spectrum in (T, S)]
    smooth = ndimage.uniform_filter1d(sum(p / (p.mean() or 1) for p in powers), _SMOOTHING)
    correlation = fft.irfft((S * T.conj()).sum(0) / np.maximum(smooth, 1e-9), size)
    lags = np.arange(-reach, reach + 1)
    delay = int(lags[np.abs(correlation[lags]).argmax()])
    return delay if delay and _is_sure(target, stem, delay) else 0


def _is_sure(target: Array, stem: Array, delay: int) -> bool:
    """Whether `target` holds the change that the delay makes, well beyond chance."""
    length = stem.shape[-1]
    shared = np.s_[:, max(-delay, 0) : length - max(delay, 0)]
    target, moved, stem = (
        y[shared].astype(float) for y in (target, window(stem, delay, length), stem)
    )
    gain = np.vdot(target, moved) / (np.vdot(moved, moved) or 1)
    change = gain * (moved - stem)
    # If the delay is right, what is left is unrelated to the change. If not, it undoes it.
    along = ((target - gain * moved) * change).sum(0)
    by_block = np.add.reduceat(along, np.arange(0, len(along), _BLOCK))
    size = np.vdot(change, change)
    return bool(abs(by_block.sum()) < 0.3 * size and 6 * np.linalg.norm(by_block) < size)
