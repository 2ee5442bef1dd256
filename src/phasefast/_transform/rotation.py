"""Frequency-independent phase shifts, and the analytic signal."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._runtime.arrays import (
    COMPLEX,
    Array,
    as_array,
    as_waveform,
    bad_values,
)
from phasefast._runtime.cache import PlanCache
from phasefast._runtime.layout import signal_rows
from phasefast._runtime.limits import check_result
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

    Returns
    -------
    The shape of `x`, broadcast with `theta`

    Examples
    --------
    >>> t = 2 * np.pi * np.arange(8) / 8
    >>> np.allclose(pf.rotate(np.sin(t), np.pi / 2), np.cos(t))
    True
    """
    signal, angles, axis, output = rotate_arguments(x, theta, axis, out)
    # Another time axis needs a copy anyway.
    in_order = axis == signal.ndim - 1
    result = output.buffer(signal) if in_order else np.empty(signal.shape, signal.dtype)
    if not rotate_into(result, signal, angles):
        raise bad_values("x", np.moveaxis(signal, -1, axis))
    return output.deliver(result if in_order else np.moveaxis(result, -1, axis))


def rotate_into(result: Array, signal: Array, angles: Array, keep_unturned: bool = True) -> bool:
    """Rotates each row of a checked signal, and says whether the result is finite.

    Without `keep_unturned`, DC and Nyquist are removed. That is the rotation's derivative in its
    angle, a quarter turn earlier.
    """
    if not result.size:
        return True
    rows = signal_rows(signal)
    return hilbert_plan(rows).rotate(
        rows, angles, keep_unturned, signal_rows(result), get_num_threads()
    )


def rotation_gradient(signal: Array, angles: Array, gradient: Array) -> tuple[Array, Array]:
    """From a loss's gradient in the rotated signal, those in the signal and in each row's angle."""
    of_signal, of_angles = np.empty(signal.shape, signal.dtype), np.zeros(angles.size)
    if signal.size:
        rows, given = signal_rows(signal), signal_rows(gradient)
        hilbert_plan(rows).gradient(
            rows, angles, given, signal_rows(of_signal), of_angles, get_num_threads()
        )
    return of_signal, of_angles.reshape(signal.shape[:-1])


def hilbert(x: ArrayLike, N: int | None = None, axis: int = LAST_AXIS) -> Array:
    """The analytic signal `x + 1j * H(x)`, with the signature and values of `scipy.signal.hilbert`.

    As there, integers are taken as float64, and a signal with a NaN becomes all NaN. Unlike there,
    a shape such as `(44100, 2)` is refused unless `axis` is given.

    Parameters
    ----------
    x : real samples
    N : cut the signal, or pad it with zeros, to this many samples first
    axis : where time is

    Returns
    -------
    The shape of `x`, with `N` samples; complex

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
        hilbert_plan(rows).analytic(rows, signal_rows(result), get_num_threads())
    return result if axis == signal.ndim - 1 else np.moveaxis(result, -1, axis)


def hilbert_plan(rows: Array) -> HilbertPlan:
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
        angles = as_radians(theta)
        check_angle_shape(angles.shape, leading)
        angles = angles + np.zeros(leading)
        leading = angles.shape
        if leading != signal.shape[:-1]:
            signal = np.broadcast_to(signal, (*leading, length))
    output = Output((*leading[:axis], length, *leading[axis:]), signal.dtype, None, out)
    return signal.astype(output.work_dtype, copy=False), angles.ravel(), axis, output


def as_radians(theta: ArrayLike) -> Array:
    angles = as_array("theta", theta)
    if angles.dtype.kind not in "iuf":
        raise TypeError(f"theta must be real, in radians, but has dtype {angles.dtype}")
    if not np.isfinite(angles).all():
        raise bad_values("theta", angles)
    return angles


def check_angle_shape(shape: tuple[int, ...], leading: tuple[int, ...]) -> None:
    fits = len(shape) == len(leading) and all(
        a == b or 1 in (a, b) for a, b in zip(shape, leading, strict=True)
    )
    if shape and not fits:
        raise ValueError(
            f"theta has shape {shape}, but must be one number or have {len(leading)} axes "
            f"that broadcast with {leading}, the axes of x other than time"
        )


def unturned(signal: Array) -> Array:
    """The part of a signal that is in the DC and Nyquist bins, which a rotation leaves alone."""
    part = np.empty_like(signal)
    period = 1 if signal.shape[-1] % 2 else 2
    for start in range(period):
        part[..., start::period] = signal[..., start::period].mean(-1, keepdims=True)
    return part


def hilbert_arguments(x: ArrayLike, N: int | None, axis: int) -> tuple[Array, int]:
    """Returns the signal with time last and `N` samples, and the axis, from 0, that time was."""
    signal = as_array("x", x)
    if signal.dtype.kind == "c":
        raise ValueError(f"x must be real, but has dtype {signal.dtype}")
    signal, axis = time_last(
        "x", signal.astype(float) if signal.dtype.kind in "biu" else signal, axis
    )
    length = signal.shape[-1]
    if N is None and length == 0:
        raise ValueError("x has no samples; N must be positive")
    N = length if N is None else as_integer("N", N, 1)
    if length >= N:
        return signal[..., :N], axis
    shape = (*signal.shape[:-1], N)
    check_result(shape, 2 * signal.itemsize)
    padded = np.zeros(shape, signal.dtype)
    padded[..., :length] = signal
    return padded, axis
