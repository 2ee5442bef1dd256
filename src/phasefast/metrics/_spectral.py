"""How far a spectrogram is from a target magnitude, and from being any signal's STFT."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import (
    COMPLEX,
    Array,
    as_inexact,
    as_spectrogram,
    as_waveform,
    check_values,
)
from phasefast._runtime.threads import get_num_threads
from phasefast._transform import linear
from phasefast._transform.framing import TRANSPOSE_ADVICE, Framing, FramingOptions
from phasefast._transform.stft import stft


def spectral_convergence(
    reference: ArrayLike, estimate: ArrayLike, **framing: Unpack[FramingOptions]
) -> Array:
    """The relative error of a magnitude, `norm(|S| - V) / norm(V)`, in dB. Lower is better.

    A silent reference has no relative error, and scores NaN.

    Parameters
    ----------
    reference : the target V, `(..., bins, frames)`; magnitudes, or complex
    estimate : a waveform `(..., samples)`, or a spectrogram S of the reference's shape
    **framing : as given to `stft` for the reference

    Returns
    -------
    (...), float64

    Examples
    --------
    >>> y = np.sin(0.1 * np.arange(8000))
    >>> print(pf.metrics.spectral_convergence(abs(pf.stft(y, n_fft=512)), 0.9 * y).round(1))
    -20.0
    """
    target = _magnitude("reference", reference)
    checked = Framing.of_spectrogram("reference", target.shape, framing)
    estimate = as_inexact("estimate", estimate)
    given = f"estimate has shape {estimate.shape}"
    if estimate.ndim == target.ndim - 1 and estimate.dtype.kind == "f":
        signal = as_waveform("estimate", estimate)
        checked.check_signal("estimate", signal.shape[-1])
        check_values("estimate", signal, growth=checked.growth)
        options: FramingOptions = {**framing, "n_fft": checked.n_fft}
        estimate = stft(signal, **options)
        given += f", whose STFT with hop_length={checked.hop_length} has {estimate.shape}"
    if estimate.shape != target.shape:
        advice = TRANSPOSE_ADVICE if estimate.shape[-2:] == target.shape[:-3:-1] else ""
        raise ValueError(f"{given}, but reference has shape {target.shape}{advice}")
    error = _magnitude("estimate", estimate) - target
    return _relative_level(error, target, checked.n_fft, of_silence=np.nan)


def inconsistency(spectrogram: ArrayLike, **framing: Unpack[FramingOptions]) -> Array:
    """How much of a spectrogram no signal has, `norm(S - stft(istft(S))) / norm(S)`, in dB.

    A true STFT leaves only rounding, and silence scores `-inf`. The signal is the longest that has
    these frames, and its edges are not damped.

    Parameters
    ----------
    spectrogram : (..., bins, frames), complex
    **framing : as given to `stft`

    Returns
    -------
    (...), float64

    Examples
    --------
    >>> S = pf.stft(np.random.default_rng(0).standard_normal(8000), n_fft=512)
    >>> bool(pf.metrics.inconsistency(S) < -200), bool(pf.metrics.inconsistency(abs(S) + 0j) > -3)
    (True, True)
    """
    spectra = as_spectrogram("spectrogram", spectrogram)
    checked = Framing.of_spectrogram("spectrogram", spectra.shape, framing)
    checked.check_invertible()
    check_values("spectrogram", spectra, growth=8 * checked.growth)
    if checked.pad_mode != "constant":  # the padding is then a part of the signal
        checked = checked.with_options(center=False)
    length = checked.shortest_length(spectra.shape[-1]) + checked.hop_length - 1
    spectra, threads = spectra.astype(COMPLEX[spectra.dtype], copy=False), get_num_threads()
    signal = linear.istft(spectra, checked, length, threads)
    error = spectra - linear.stft(signal, checked, spectra.shape[-1], threads)
    return _relative_level(np.abs(error), np.abs(spectra), checked.n_fft, of_silence=-np.inf)


def _magnitude(name: str, value: ArrayLike) -> Array:
    spectra = as_spectrogram(name, value)
    check_values(name, spectra, growth=2, magnitude=spectra.dtype.kind == "f")
    return np.abs(spectra)


def _relative_level(error: Array, whole: Array, n_fft: int, *, of_silence: float) -> Array:
    """Sums over both halves of the FFT, the norm in which the inverse STFT is a projection."""
    bins = np.arange(whole.shape[-2])
    weights = np.where((bins == 0) | (2 * bins == n_fft), 1.0, 2.0)

    def decibels(values: Array) -> Array:
        peak = np.abs(values).max((-2, -1)).astype(np.float64)
        energy = ((values / np.where(peak > 0, peak, 1)[..., None, None]) ** 2).sum(-1) @ weights
        with np.errstate(divide="ignore"):
            level: Array = 10 * np.log10(energy) + 20 * np.log10(peak)
        return level

    total = decibels(whole)
    heard = total > -np.inf
    relative: Array = np.where(heard, decibels(error), of_silence) - np.where(heard, total, 0)
    return relative
