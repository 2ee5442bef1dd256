"""Frequency-independent phase shifts, and the analytic signal."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._runtime.arrays import (
    COMPLEX,
    Array,
    as_array,
    as_real,
    as_waveform,
    bad_values,
)
from phasefast._runtime.cache import PlanCache
from phasefast._runtime.layout import signal_rows
from phasefast._runtime.output import Output
from phasefast._runtime.scalars import as_axis, as_integer
from phasefast._runtime.threads import get_num_threads

if TYPE_CHECKING:
    from phasefast._core._baseline import HilbertPlan


class _Default(int):
    """An integer that can be told from the same one given by the caller."""


LAST_AXIS: int = _Default(-1)

_plans: PlanCache[HilbertPlan] = PlanCache(max_bytes=128 << 20, max_count=16)


def rotate(
    x: ArrayLike, theta: ArrayLike, *, axis: int = LAST_AXIS, out: Array | None = None
) -> Array:
    """Shift the phase of every frequency by one angle (phase-intercept distortion).

    The whole signal is transformed, circularly and at its own length. DC and Nyquist have no phase
    to shift and stay as they are, so the magnitude spectrum is kept, and rotations compose and
    invert exactly. The peak does change, and the result is never clipped.

    Parameters
    ----------
    x : (..., samples), float32 or float64
    theta : radians. One number, or an array with an axis for each of `x`'s but time, which
        broadcast: for `(batch, channels, samples)`, an angle per example has shape `(batch, 1)`.
    axis : where time is
    out : an array for the result, which may be `x`

    Examples
    --------
    >>> t = 2 * np.pi * np.arange(8) / 8
    >>> np.allclose(pf.rotate(np.sin(t), np.pi / 2), np.cos(t))
    True
    """
    signal, angles, axis, output = rotate_arguments(x, theta, axis, out)
    rows = signal_rows(signal)
    # Another time axis needs a copy anyway.
    in_order = axis == signal.ndim - 1
    result = output.buffer(signal) if in_order else np.empty(signal.shape, signal.dtype)
    if result.size and not _plan(rows).rotate(rows, angles, signal_rows(result), get_num_threads()):
        raise bad_values("x", np.moveaxis(signal, -1, axis))
    return output.deliver(result if in_order else np.moveaxis(result, -1, axis))


def hilbert(x: ArrayLike, N: int | None = None, axis: int = -1) -> Array:
    """The analytic signal `x + 1j * H(x)`, with the signature and values of `scipy.signal.hilbert`.

    As there, integers are taken as float64, and a signal with a NaN becomes all NaN.

    Parameters
    ----------
    x : real samples
    N : cut the signal, or pad it with zeros, to this many samples first
    axis : where time is

    Examples
    --------
    >>> t = 2 * np.pi * np.arange(8) / 8
    >>> np.allclose(pf.hilbert(np.cos(t)), np.exp(1j * t))
    True
    """
    signal, axis = hilbert_arguments(x, N, axis)
    result = np.empty(signal.shape, COMPLEX[signal.dtype])
    if result.size:
        rows = signal_rows(signal)
        _plan(rows).analytic(rows, signal_rows(result), get_num_threads())
    return result if axis == signal.ndim - 1 else np.moveaxis(result, -1, axis)


def _plan(rows: Array) -> HilbertPlan:
    key = module, length = kernels[rows.dtype], rows.shape[1]
    return _plans.get(key) or _plans.add(key, module.HilbertTransform(length, get_num_threads()))


def time_last(name: str, x: ArrayLike, axis: int) -> tuple[Array, int]:
    """A waveform with time moved to the last axis, and the axis, from 0, that it came from."""
    signal = as_waveform(name, x, axis_given=axis is not LAST_AXIS)
    last = signal.ndim - 1
    axis = last if axis is LAST_AXIS else as_axis("axis", axis, signal.ndim)
    return (signal if axis == last else np.moveaxis(signal, axis, -1)), axis


def rotate_arguments(
    x: ArrayLike, theta: ArrayLike, axis: int, out: Array | None
) -> tuple[Array, Array, int, Output]:
    """Returns the signal with time last and its values unchecked, and an angle for each row."""
    signal, axis = time_last("x", x, axis)
    leading, length = signal.shape[:-1], signal.shape[-1]
    if isinstance(theta, float) and math.isfinite(theta):
        angles = np.empty(math.prod(leading))
        angles.fill(theta)
    else:
        angles = _as_angles(theta, leading)
        leading = angles.shape
        if leading != signal.shape[:-1]:
            signal = np.broadcast_to(signal, (*leading, length))
    output = Output((*leading[:axis], length, *leading[axis:]), signal.dtype, None, out)
    return signal.astype(output.work_dtype, copy=False), angles.ravel(), axis, output


def _as_angles(theta: ArrayLike, leading: tuple[int, ...]) -> Array:
    angles = as_array("theta", theta)
    if angles.dtype.kind not in "iuf":
        raise TypeError(f"theta must be real, in radians, but has dtype {angles.dtype}")
    if not np.isfinite(angles).all():
        raise bad_values("theta", angles)
    fits = angles.ndim == len(leading) and all(
        a == b or 1 in (a, b) for a, b in zip(angles.shape, leading, strict=True)
    )
    if angles.ndim and not fits:
        raise ValueError(
            f"theta has shape {angles.shape}, but must be one number or have {len(leading)} axes "
            f"that broadcast with {leading}, the axes of x other than time"
        )
    return angles + np.zeros(leading)


def hilbert_arguments(x: ArrayLike, N: int | None, axis: int) -> tuple[Array, int]:
    """Returns the signal with time last and `N` samples, and the axis, from 0, that time was."""
    signal = as_array("x", x)
    if signal.dtype.kind == "c":
        raise ValueError(f"x must be real, but has dtype {signal.dtype}")
    signal = as_real("x", signal.astype(np.float64) if signal.dtype.kind in "biu" else signal)
    if signal.ndim == 0:
        raise ValueError("x must have a time axis, but is a single number")
    axis = as_axis("axis", axis, signal.ndim)
    if axis != signal.ndim - 1:
        signal = np.moveaxis(signal, axis, -1)
    length = signal.shape[-1]
    if N is None and length == 0:
        raise ValueError("x has no samples; N must be positive")
    N = length if N is None else as_integer("N", N, 1)
    if length >= N:
        return signal[..., :N], axis
    padded = np.zeros((*signal.shape[:-1], N), signal.dtype)
    padded[..., :length] = signal
    return padded, axis
