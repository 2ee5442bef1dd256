"""Magnitude, power and mel spectrograms."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._runtime.arrays import Array, bad_values, check_values
from phasefast._transform.filterbank import Filterbank, Mel, MelNorm
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.spectrogram import Features, spectrogram_arguments
from phasefast.reference._transform import analyze


def spectrogram(
    y: ArrayLike,
    *,
    power: float = 2.0,
    filterbank: ArrayLike | None = None,
    log_floor: float | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.spectrogram` in numpy."""
    frames = Framing.of(**framing)
    bank = None if filterbank is None else Filterbank.of(filterbank, frames.n_fft)
    features = Features.of(power, bank, log_floor)
    y, frames, output = spectrogram_arguments(y, frames, features, dtype, out)
    features.check_range(y.dtype)
    check_values("y", y)
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.abs(analyze(y, frames)) ** features.power
        if bank is not None:
            values = values @ bank.weights.T.astype(y.dtype, copy=False)
    if not np.isfinite(values).all():
        raise bad_values("y", y)
    if features.log_floor is not None:
        values = np.log(np.maximum(values, features.log_floor))
    return output.deliver(values.swapaxes(-1, -2))


def melspectrogram(
    y: ArrayLike,
    *,
    sr: float = 22050,
    power: float = 2.0,
    log_floor: float | None = None,
    n_mels: int = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
    norm: MelNorm = "slaney",
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.melspectrogram` in numpy."""
    mel = Mel.of(sr, Framing.of(**framing).n_fft, n_mels, fmin, fmax, htk, norm)
    weights = Filterbank.of_mel(mel).weights
    return spectrogram(
        y, power=power, filterbank=weights, log_floor=log_floor, dtype=dtype, out=out, **framing
    )
