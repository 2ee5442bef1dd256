"""PGHI, and the iterations that start from it."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._phase.reconstruct import InversionSettings, inversion_arguments, with_start
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_callback
from phasefast._transform.framing import FramingOptions
from phasefast.reference._divergence import approach, frame_level, gradient_step, in_units
from phasefast.reference._elementwise import phasor, with_magnitude
from phasefast.reference._griffinlim import convergence_to, iterate_signal
from phasefast.reference._pghi import pghi_of_each


def reconstruct(
    magnitude: ArrayLike,
    *,
    method: str = "gradient",
    n_iter: int = 32,
    beta: float = 2,
    power: int = 1,
    direction: str | None = None,
    step: float = 1.3,
    momentum: float = 0.95,
    rho: float = 0.3,
    phase: ArrayLike | None = None,
    length: int | None = None,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.reconstruct` in numpy."""
    settings = InversionSettings.of(method, n_iter, beta, power, direction, step, momentum, rho)
    callback = as_callback(callback)
    magnitude, frames, length = inversion_arguments(magnitude, framing, length)
    magnitude, start = with_start(magnitude, phase, method)
    V = np.ascontiguousarray(magnitude.swapaxes(-1, -2))
    Z = V * phasor(pghi_of_each(V, frames) if start is None else start.swapaxes(-1, -2))

    rule: Callable[[Array], Array]
    if settings.rho is None:
        rule = partial(gradient_step, V=V, level=frame_level(V), descent=settings.descent)
        momentum = settings.descent.momentum
    else:
        rule, momentum = admm_steps(V, settings.descent.beta, settings.rho), 0
    loss = convergence_to(V, frames)
    return iterate_signal(Z, rule, loss, frames, length, settings.n_iter, momentum, callback)


def admm_steps(V: Array, beta: float, rho: float) -> Callable[[Array], Array]:
    """From Z, the STFT of an estimate, to the spectra U of the next. Keeps the multipliers L.

    ADMM synthesises `U - L`, but the inverse STFT of L is always zero.
    """
    level, L, U = frame_level(V), np.zeros_like(V), None

    def step(Z: Array) -> Array:
        nonlocal L, U
        if U is not None:
            L = L + Z - U
        U = proximal(Z + L, V, level, beta, rho)
        return U

    return step


def proximal(H: Array, V: Array, level: Array, beta: float, rho: float) -> Array:
    """Gives `H` the magnitude `u` that minimises `D + rho (u - |H|)**2 / 2`, in units of `level`.

    D is `(u - v)**2 / 2` for a beta of 2, `KL(v | u)` for 1 and `IS(u | v)` for 0.
    """
    if beta == 2:
        return approach(H, V, 1 / (1 + rho))
    y, v = in_units(np.abs(H), level), in_units(V, level)
    # The positive root of rho u^2 - b u - c, in whichever form does not cancel.
    b, c = (rho * y - 1, v) if beta == 1 else (rho * y - 1 / v, np.ones_like(v))
    total = np.sqrt(b**2 + 4 * rho * c) + np.abs(b)
    return with_magnitude(H, np.where(b > 0, total / (2 * rho), 2 * c / total) * level)
