"""Rotation that is differentiable in the signal and in the angle."""

import math
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from phasefast._runtime.arrays import Array, bad_values
from phasefast._runtime.scalars import as_axis
from phasefast._transform.rotation import (
    LAST_AXIS,
    as_radians,
    check_angle_shape,
    rotate_into,
    rotation_gradient,
)
from phasefast.torch._tensors import as_waveform, is_readable, values_of

#: One angle for all, or a tensor that broadcasts to the signal's axes other than time.
type Angle = float | Tensor


def rotate(x: Tensor, theta: Tensor | ArrayLike, *, axis: int = LAST_AXIS) -> Tensor:
    """`phasefast.rotate` for tensors, differentiable in `x` and in `theta`, any number of times.

    On the CPU it runs on our kernel, and refuses NaN and infinity in its arguments, though not in
    gradients. On other devices, and under `torch.compile` or `torch.func`, it uses `torch.fft`.

    Parameters
    ----------
    x : (..., samples). Half precision is computed, and returned, in float32.
    theta : radians. One number, or a tensor with an axis for each of `x`'s but time, which
        broadcast: for `(batch, channels, samples)`, an angle per example has shape `(batch, 1)`.
    axis : where time is

    Returns
    -------
    The shape of `x`, broadcast with `theta`

    Examples
    --------
    >>> import torch
    >>> theta = torch.tensor(0.0, requires_grad=True)
    >>> pf.torch.rotate(torch.tensor([0.0, 1.0, 0.0, -1.0]), theta)[0].backward()
    >>> theta.grad
    tensor(1.)
    """
    x = as_waveform("x", x, axis_given=axis is not LAST_AXIS)
    last = x.ndim - 1
    axis = last if axis is LAST_AXIS else as_axis("axis", axis, x.ndim)
    if axis == last:
        return turn(*_broadcast(x, theta), name="x")
    return turn(*_broadcast(x.movedim(axis, -1), theta), name="x").movedim(-1, axis)


def _broadcast(x: Tensor, theta: Tensor | ArrayLike) -> tuple[Tensor, Angle]:
    is_number = isinstance(theta, (int, float)) and not isinstance(theta, bool)
    # A compiled function has a symbol for a number that varies, which cannot be looked at.
    if is_number and (torch.compiler.is_compiling() or math.isfinite(cast(float, theta))):
        return x, cast(float, theta) * 1.0
    if not isinstance(theta, Tensor) and torch.compiler.is_dynamo_compiling():
        theta = torch.as_tensor(theta, dtype=torch.float64)
    elif not isinstance(theta, Tensor):
        theta = torch.from_numpy(as_radians(theta).astype(np.float64))
    elif theta.is_complex() or theta.dtype == torch.bool:
        raise TypeError(f"theta must be real, in radians, but has dtype {theta.dtype}")
    else:
        theta = theta if theta.dtype == torch.float64 else theta.to(x.dtype)
        if is_readable(theta):
            as_radians(values_of(theta))
    check_angle_shape(tuple(theta.shape), tuple(x.shape[:-1]))
    if any(a != b and b == 1 for a, b in zip(theta.shape, x.shape, strict=False)):
        x = x.expand(*(a if b == 1 else b for a, b in zip(theta.shape, x.shape, strict=False)), -1)
    return x, theta


def turn(x: Tensor, theta: Angle, keep_unturned: bool = True, name: str | None = None) -> Tensor:
    """Rotates checked arguments, as `rotate_into`. Bad values are refused if `x` has a `name`."""
    if is_readable(x) and (isinstance(theta, float) or is_readable(theta)):
        rotated: Tensor = _KernelRotation.apply(x, theta, keep_unturned, name)
        return rotated
    return turn_by_fft(x, theta, keep_unturned)


def turn_by_fft(x: Tensor, theta: Angle, keep_unturned: bool = True) -> Tensor:
    length = x.shape[-1]
    if isinstance(theta, Tensor):
        angle = theta.to(x.device, x.dtype, non_blocking=theta.is_cpu)[..., None]
    else:
        angle = x.new_ones(1) * theta  # which neither waits for a copy nor fixes a compiled number
    if x.numel() == 0:
        return x * angle
    bins = torch.arange(length // 2 + 1, device=x.device)
    turns = (bins > 0) & (2 * bins < length)
    cosine = torch.where(turns, angle.cos(), float(keep_unturned))
    response = torch.complex(cosine, torch.where(turns, angle.sin(), 0))
    rotated: Tensor = torch.fft.irfft(torch.fft.rfft(x) * response, length)
    return rotated


def _by_kernel(
    x: Tensor, theta: Angle, keep_unturned: bool = True, name: str | None = None
) -> Tensor:
    signal = values_of(x)
    result = np.empty(signal.shape, signal.dtype)
    if not rotate_into(result, signal, _row_angles(x, theta), keep_unturned) and name:
        raise bad_values(name, signal)
    return torch.from_numpy(result)


def _row_angles(x: Tensor, theta: Angle) -> Array:
    angles = np.empty(x.shape[:-1])
    angles[...] = theta if isinstance(theta, float) else values_of(theta)
    return angles.ravel()


def _is_last_derivative(gradient: Tensor, *saved: object) -> bool:
    """Whether nothing will differentiate this backward pass, so that it may leave torch."""
    tensors = (value for value in (gradient, *saved) if isinstance(value, Tensor))
    return (
        not torch.is_grad_enabled()
        and is_readable(gradient)
        and all(unpack_dual(tensor).tangent is None for tensor in tensors)  # type: ignore[no-untyped-call]
    )


def _slope(x: Tensor, theta: Angle) -> Tensor:
    """The derivative of a rotation in its angle."""
    ahead = theta if isinstance(theta, float) else theta.double()
    return turn(x, ahead + math.pi / 2, keep_unturned=False)


def _saved(ctx: Any) -> tuple[Any, Any]:
    """The signal, if the angle's derivative needs it, and the angle."""
    x, theta = ctx.saved_tensors or (None, ctx.number)
    return x, theta


class _KernelRotation(torch.autograd.Function):
    """The derivatives are rotations too, which makes them differentiable in their turn."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, theta: Angle, keep_unturned: bool, name: str | None) -> Tensor:
        is_tensor = isinstance(theta, Tensor)
        ctx.number, ctx.keep_unturned = None if is_tensor else theta, keep_unturned
        if is_tensor:
            ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, theta)
            ctx.save_for_forward(x, theta)
        return _by_kernel(x, theta, keep_unturned, name)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, theta = _saved(ctx)
        if ctx.keep_unturned and _is_last_derivative(gradient, x, theta):
            if x is None:
                return _by_kernel(gradient, -theta), None, None, None
            both = rotation_gradient(values_of(x), _row_angles(x, theta), values_of(gradient))
            of_signal, of_rows = map(torch.from_numpy, both)
            return of_signal, of_rows.sum_to_size(theta.shape), None, None
        of_x = of_theta = None
        if ctx.needs_input_grad[0]:
            of_x = turn(gradient, -theta, ctx.keep_unturned)  # a rotation is orthogonal
        if ctx.needs_input_grad[1]:
            of_theta = (gradient * _slope(x, theta)).sum(-1).sum_to_size(theta.shape)
        return of_x, of_theta, None, None

    @staticmethod
    def jvp(ctx: Any, along_x: Tensor, along_theta: Tensor | None, *_: None) -> Tensor:
        x, theta = _saved(ctx)
        change = turn(along_x, theta, ctx.keep_unturned)
        if along_theta is None:
            return change
        return change + _slope(x, theta) * along_theta[..., None].to(change.dtype)
