"""The STFT, its inverse without damping, and their adjoints, as linear maps.

They are for callers that have checked their arguments. Values are not looked at, so NaN and
infinity spread. The framing's `pad_mode` must be the name of a mode.
"""

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.arrays import COMPLEX, REAL, Array
from phasefast._runtime.layout import empty_spectrogram, signal_rows, spectrogram_rows
from phasefast._transform.framing import Framing


def stft(signal: Array, framing: Framing, frames: int, threads: int) -> Array:
    return _to_spectra("stft", signal, framing, frames, threads)


def istft(spectra: Array, framing: Framing, length: int, threads: int) -> Array:
    """The least-squares inverse. Samples that no window covers are zero."""
    return _to_signal("linear_istft", spectra, framing, length, threads)


def stft_adjoint(spectra: Array, framing: Framing, length: int, threads: int) -> Array:
    return _to_signal("stft_adjoint", spectra, framing, length, threads)


def istft_adjoint(signal: Array, framing: Framing, frames: int, threads: int) -> Array:
    return _to_spectra("istft_adjoint", signal, framing, frames, threads)


def _to_spectra(name: str, signal: Array, framing: Framing, frames: int, threads: int) -> Array:
    dtype = signal.dtype
    spectra = empty_spectrogram((*signal.shape[:-1], framing.bins, frames), COMPLEX[dtype])
    kernel = getattr(kernels[dtype], name)
    kernel(framing.plan(dtype), signal_rows(signal), spectrogram_rows(spectra), threads)
    return spectra


def _to_signal(name: str, spectra: Array, framing: Framing, length: int, threads: int) -> Array:
    dtype = spectra.dtype
    signal = np.empty((*spectra.shape[:-2], length), REAL[dtype])
    kernel = getattr(kernels[dtype], name)
    kernel(framing.plan(dtype), spectrogram_rows(spectra), signal_rows(signal), threads)
    return signal
