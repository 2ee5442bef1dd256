"""The public call: line the stems up, find the cause of their error, and apply its remedy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasefast._refining import levels
from phasefast._refining.alignment import aligned
from phasefast._refining.levels import CONVINCING_DB, NEGLIGIBLE_DB, error_db
from phasefast._refining.mismatch import Cause, Mismatch
from phasefast._refining.remedies import fill_edges, share_error
from phasefast._refining.surplus import check_none_is_surplus
from phasefast._runtime.arrays import Array, as_waveform, check_values
from phasefast._runtime.limits import MAX_N_FFT, MAX_SOURCES, check_memory
from phasefast._runtime.scalars import as_choice, as_flag, as_integer, as_number
from phasefast._runtime.segments import Progress, in_segments
from phasefast._runtime.units import window_length
from phasefast._separation.registry import SEPARATORS, summing_separator
from phasefast._transform.stft import stft

METHODS = ("auto", "share", *SEPARATORS)
#: Codecs pad or trim by less than this. A stem that is shorter by more ends in silence.
CODEC_SECONDS = 0.2
#: After these, the stems are better left as they are than made to sum to the mixture.
_LEFT_ALONE = ("mastering", "unknown")


@dataclass(frozen=True)
class Refined:
    """What `refine` returns. It unpacks as `stems, cause`."""

    stems: Array  #: and then the residual, if there is one
    cause: Cause
    method: str  #: "none", "share" or a separator
    delays: Array  #: the samples by which each stem was late
    gains: Array  #: what each stem was multiplied by

    def __iter__(self) -> Iterator[Any]:
        return iter((self.stems, self.cause))


def refine(
    mixture: ArrayLike,
    stems: ArrayLike | Sequence[ArrayLike],
    sample_rate: float,
    *,
    method: str = "auto",
    residual: bool | None = None,
    n_fft: int | None = None,
    progress: Progress | None = None,
) -> Refined:
    """Makes a separator's stems sum to their mixture, in the way that suits their error.

    The stems are lined up with the mixture and brought to its level first. If the cause of what
    error is left is unknown, or is not the stems' fault, they stay as they are, and the error
    becomes a last stem. A stem that is the mixture, or a sum of others, is refused.

    Parameters
    ----------
    mixture : `(..., samples)`. The leading axes are the channels of one recording.
    stems : `(sources, ..., samples)`, or a list. Each may be up to a second early or late, and may
        have any length.
    sample_rate : in Hz
    method : "auto" chooses by the cause. "share" shares the error by the stems' magnitudes. The
        name of a separator, such as "misi", runs it from the stems. Those can harm good stems.
    residual : whether what the stems leave becomes a last stem, or is shared among them. By default
        that depends on the cause.
    n_fft : by default the power of two that is nearest to 80 ms
    progress : wraps the pieces of a long signal as they are worked on, as `tqdm` does

    Returns
    -------
    `stems, cause`. The stems are `(sources, *mixture.shape)`, with one more if there is a residual.
    The cause is "none", "delay", "levels", "mastering", "missing source", "noise", "leakage",
    "masks" or "unknown". The result also has these as attributes, with each stem's `delays` and
    `gains`, and the `method` that was used.

    Examples
    --------
    >>> true = np.random.default_rng(0).standard_normal((2, 16000))
    >>> late = np.pad(true, ((0, 0), (8, 0)))
    >>> stems, cause = pf.refine(true.sum(0), late, 16000)
    >>> cause, np.array_equal(stems, true)
    ('delay', True)
    """
    rate = as_number("sample_rate", sample_rate, 1, 1e9)
    method = as_choice("method", method, METHODS)
    residual = None if residual is None else as_flag("residual", residual)
    n_fft = window_length(0.08, rate) if n_fft is None else n_fft
    n_fft = as_integer("n_fft", n_fft, 4, MAX_N_FFT)
    shape, unit, mixture, given = _checked(mixture, stems, residual)

    sources, delays = aligned(mixture, given, rate)
    known = [
        _known_span(stem.shape[-1], delay, mixture.shape[-1], rate)
        for stem, delay in zip(given, delays, strict=True)
    ]
    common = np.s_[..., max(s.start for s in known) : min(s.stop for s in known)]
    cause, gains, mismatch = _diagnose(mixture[common], sources[common], rate, n_fft)
    sources *= gains[:, None, None].astype(sources.dtype)
    if cause == "none" and delays.any():
        cause = "delay"

    if residual is None:
        left_alone = cause in _LEFT_ALONE and method == "auto"
        residual = len(sources) == 1 or cause == "missing source" or left_alone
    if residual:
        sources, mismatch = np.concatenate([sources, [mixture - sources.sum(0)]]), None
    else:
        fill_edges(mixture, sources, known)
        if cause == "mastering" and mismatch is None:
            sources *= levels.master_gain(mixture, sources.sum(0), rate)
    if method == "auto":
        # MISI mends the phases that masks leave, but costs good stems up to several dB.
        is_done = residual or error_db(mixture, sources) < NEGLIGIBLE_DB
        method = "none" if is_done else "misi" if cause == "masks" else "share"

    def solve(span: slice) -> Array:
        whole, parts = mixture[:, span], sources[..., span]
        if method == "share":
            return share_error(whole, parts, n_fft, mismatch)
        return summing_separator(method)(whole, stft(parts, n_fft=n_fft), n_fft=n_fft)

    if method != "none" and mixture.size:
        sources = in_segments(solve, mixture.shape[-1], n_fft, progress)
    sources *= unit
    return Refined(sources.reshape(len(sources), *shape), cause, method, delays, gains)


def _diagnose(
    mixture: Array, stems: Array, rate: float, n_fft: int
) -> tuple[Cause, Array, Mismatch | None]:
    """The cause, a gain for each stem, and the measures of the error that those leave."""
    ones = np.ones(len(stems))
    if (before := error_db(mixture, stems)) < NEGLIGIBLE_DB:
        return "none", ones, None
    if before == np.inf:
        return "unknown", ones, None
    sums = levels.products(mixture, stems)
    check_none_is_surplus(sums)
    gains = levels.matching_gains(sums)
    matched = stems if (gains == 1).all() else stems * gains[:, None, None].astype(stems.dtype)
    if (after := error_db(mixture, matched)) < NEGLIGIBLE_DB:
        return "levels", gains, None
    total = stems.sum(0)
    followed = total * levels.master_gain(mixture, total, rate)
    if error_db(mixture, followed[None]) < after - CONVINCING_DB:
        return "mastering", ones, None
    mismatch = Mismatch.of(mixture, matched, n_fft)
    cause = mismatch.cause if mismatch else "none"
    return cause, ones if cause == "mastering" else gains, mismatch


def _known_span(length: int, delay: int, whole: int, rate: float) -> slice:
    """Where a stem has samples, unless it ends so early that the rest must be silence."""
    end = length - delay if length >= whole - CODEC_SECONDS * rate else whole
    return slice(max(-delay, 0), min(end, whole))


def _checked(
    mixture: ArrayLike, stems: Any, residual: bool | None
) -> tuple[tuple[int, ...], float, Array, list[Array]]:
    """The mixture's shape; and a unit, in which it and the stems are `(channels, samples)`."""
    mixture = as_waveform("mixture", mixture)
    if not isinstance(stems, (list, tuple)):
        stems = as_waveform("stems", stems)
        stems = stems[None] if stems.ndim == mixture.ndim == 1 else stems
    if not 1 <= len(stems) <= MAX_SOURCES:
        raise ValueError(f"stems must hold from 1 to {MAX_SOURCES} stems, but holds {len(stems)}")
    if len(stems) == 1 and residual is False:
        raise ValueError("one stem with residual=False would only be the mixture again")
    signals = {"mixture": mixture}
    signals |= {f"stems[{j}]": as_waveform(f"stems[{j}]", stem) for j, stem in enumerate(stems)}
    for name, signal in signals.items():
        if signal.shape[:-1] != mixture.shape[:-1]:
            raise ValueError(
                f"{name} has shape {signal.shape}, but mixture has {mixture.shape}; each stem "
                "must have the mixture's channels"
            )
        check_values(name, signal, growth=4 * len(signals))
    dtype = np.result_type(*signals.values())
    check_memory("the stems", 3 * len(signals) * mixture.size * dtype.itemsize)
    # Squares must stay in range. A power of two changes no digit.
    peak = max(max(y.max(initial=0), -y.min(initial=0)) for y in signals.values())
    unit = 1.0 if 1e-4 < peak < 1e5 or peak < 1e-37 else 2.0 ** math.frexp(peak)[1]
    rows = math.prod(mixture.shape[:-1])
    scaled, *given = (
        (y if unit == 1 else y / unit).astype(dtype, copy=False).reshape(rows, y.shape[-1])
        for y in signals.values()
    )
    return mixture.shape, unit, scaled, given
