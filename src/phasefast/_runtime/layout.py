"""Arrays as the kernels take them: leading axes flattened into rows, without a copy if possible.

Results are written through these rows, so an aligned array that numpy calls contiguous is never
copied. numpy ignores the stride of an axis of one entry, and so does everything here.
"""

import math

import numpy as np

from phasefast._core import kernels
from phasefast._runtime.arrays import Array, DType, addressable
from phasefast._runtime.threads import get_num_threads


def for_scipy(array: Array) -> Array:
    """scipy's FFTs refuse a stride of part of an element, even along an axis of one entry."""
    return array.copy() if any(stride % array.itemsize for stride in array.strides) else array


def signal_rows(signal: Array) -> Array:
    """`(rows, samples)`, each row contiguous."""
    scattered = signal.strides[-1] != signal.itemsize and signal.shape[-1] > 1
    if scattered or not signal.flags.aligned:
        signal = signal.copy()
    elif signal.ndim == 1:
        return signal[None]
    return addressable(signal).reshape(math.prod(signal.shape[:-1]), signal.shape[-1])


def spectrogram_rows(spectrogram: Array) -> Array:
    """`(rows, bins, frames)`, with any strides."""
    shape = spectrogram.shape
    return addressable(spectrogram).reshape(math.prod(shape[:-2]), shape[-2], shape[-1])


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
