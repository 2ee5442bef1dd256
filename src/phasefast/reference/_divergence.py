"""Steps on beta-divergences. Z is an estimate's spectra, and V their target magnitudes."""

from functools import partial

import numpy as np

from phasefast._phase.divergence import Descent
from phasefast._runtime.arrays import Array
from phasefast.reference._elementwise import ratio, with_magnitude

#: The greatest share of the way to its target that a bin moves. Any momentum is stable with it.
MOST = 1.3
#: A divergence sees magnitudes up to this factor above or below their frame's level.
RANGE = 1e7


def frame_level(V: Array) -> Array:
    """Each frame's root mean square."""
    peak = V.max(-1, keepdims=True)
    level: Array = peak * np.sqrt(np.mean(ratio(V, peak) ** 2, -1, keepdims=True))
    return level


def in_units(magnitude: Array, level: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.clip(ratio(magnitude, level), 1 / RANGE, RANGE)


def approach(Z: Array, V: Array, share: Array | float) -> Array:
    """Keeps the phase of `Z`, and moves its length a `share` of the way to `V`."""
    moved: Array = with_magnitude(Z, share * V) + (1 - share) * Z
    return moved


def overshoot(Z: Array, V: Array, share: Array | float, step: float) -> Array:
    """As `approach`, but no bin grows by more than a factor, which falls to 2 as `step` rises."""
    growth = (MOST - 1) / (min(step, MOST) - 1)
    with np.errstate(over="ignore"):
        moved: Array = Z * (1 + np.minimum(share * (ratio(V, np.abs(Z)) - 1), growth))
    return moved


def gradient_step(Z: Array, V: Array, level: Array, descent: Descent) -> Array:
    """Moves each bin a share `step * w` of the way to its target, up to `MOST`.

    In units of `level`, the derivative of the divergence in `a` is `power**2 * (a - v) * w`.
    """
    beta, power, left, step, _ = descent
    q = power * (beta - 1) if left else power
    move = partial(overshoot, step=step) if step > 1 else approach
    if (power * beta, q) == (2, 1):
        return move(Z, V, min(step, MOST))
    a = in_units(np.abs(Z), level)
    w = a ** (power * beta - 2)
    if q != 1:
        r = in_units(V, level) / a
        rise = np.expm1(q * np.log(r)) / q if q else np.log(r)
        w *= np.divide(rise, r - 1, out=np.ones_like(r), where=r != 1)
    with np.errstate(over="ignore"):
        return move(Z, V, np.minimum(step * np.where(level > 0, w, 1), MOST))
