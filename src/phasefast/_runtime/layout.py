"""Arrays as the kernels take them: leading axes flattened into rows, without a copy if possible."""

import math
from typing import TYPE_CHECKING

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.threads import get_num_threads

if TYPE_CHECKING:
    from phasefast._runtime.arrays import Array, DType


def _addressable(array: Array) -> Array:
    """Copies the rare array that is not a whole number of aligned elements apart."""
    flags = array.flags
    if flags.aligned and (flags.forc or not any(s % array.itemsize for s in array.strides)):
        return array
    return array.copy()


def flat(array: Array) -> Array:
    """All values, contiguous, in whichever order needs no copy."""
    return _addressable(array).ravel("K")


def signal_rows(signal: Array) -> Array:
    """`(rows, samples)`, each row contiguous."""
    if signal.strides[-1] != signal.itemsize or not signal.flags.aligned:
        signal = signal.copy()
    elif signal.ndim == 1:
        return signal[None]
    return _addressable(signal).reshape(math.prod(signal.shape[:-1]), signal.shape[-1])


def spectrogram_rows(spectrogram: Array) -> Array:
    """`(rows, bins, frames)`, with any strides."""
    shape = spectrogram.shape
    return _addressable(spectrogram).reshape(math.prod(shape[:-2]), shape[-2], shape[-1])


def empty_spectrogram(shape: tuple[int, ...], dtype: DType) -> Array:
    """`(..., bins, frames)`, each frame contiguous."""
    return np.empty((*shape[:-2], shape[-1], shape[-2]), dtype).swapaxes(-1, -2)


def contiguous_frames(spectrogram: Array) -> Array:
    """`(rows, bins, frames)`, each frame contiguous."""
    rows = spectrogram_rows(spectrogram)
    if rows.strides[1] == rows.itemsize:
        return rows
    copy = empty_spectrogram(rows.shape, rows.dtype)
    kernels[rows.dtype].copy_frames(rows, copy, get_num_threads())
    return copy
