"""The best signal that we can find for a magnitude spectrogram."""

from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._core import kernels
from phasefast._phase.divergence import Descent
from phasefast._phase.magnitudes import check_magnitudes, magnitude_framing
from phasefast._runtime.arrays import Array, as_inexact, as_magnitude, broadcast, check_values
from phasefast._runtime.layout import contiguous_frames, empty_spectrogram, signal_rows
from phasefast._runtime.limits import check_result
from phasefast._runtime.scalars import Callback, as_callback, as_choice, as_integer, as_number
from phasefast._runtime.threads import get_num_threads
from phasefast._transform.framing import Framing, FramingOptions

METHODS = ("pghi", "griffinlim", "gradient", "admm")

#: For each beta that has a proximal operator in closed form, the estimate's side.
ADMM_DIRECTIONS = {2: "right", 1: "right", 0: "left"}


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
    """A signal whose STFT has about this magnitude. Nothing in it is random.

    Parameters
    ----------
    magnitude : (..., bins, frames), not negative. For a mel spectrogram, use `mel_to_audio`.
    method : "pghi" integrates the phase gradient that the magnitude implies, with no iterations.
        The others start from that: "gradient" descent, fast "griffinlim", and "admm".
    n_iter : iterations; 2 do better than 32 from a random start
    beta, power, direction : the divergence that "gradient" or "admm" lowers, as in `beta_misi`.
        "admm" takes `power=1` and a `beta` of 2, of 1 on the "right" or of 0 on the "left". By
        default the direction is the one that it takes, and otherwise "right".
    step : for "gradient", as in `beta_misi`. With `beta=2`, a step of 1 is Griffin-Lim's, and
        1.3 is the longest at which any momentum is stable.
    momentum : for "griffinlim" and "gradient"; from 0 to 1. 0.95 did best on speech.
    rho : the penalty of "admm". More is steadier, and slower; 0.3 did best on speech.
    phase : the phase to start from instead of PGHI's, in radians, or a complex spectrogram whose
        phase is taken; it must broadcast to `magnitude`
    length : the samples to return; a signal of that length must have as many frames as `magnitude`
    callback : called as `callback(iteration, loss)`, from 0, with the spectral convergence of the
        estimate that the iteration starts from
    **framing : as given to `stft`

    Returns
    -------
    (..., samples)

    Examples
    --------
    >>> V = abs(pf.stft(np.sin(1e-4 * np.arange(8000) ** 2), n_fft=512))
    >>> bool(pf.metrics.spectral_convergence(V, pf.reconstruct(V, length=8000)) < -30)
    True
    """
    settings = InversionSettings.of(method, n_iter, beta, power, direction, step, momentum, rho)
    callback = as_callback(callback)
    magnitude, frames, length = inversion_arguments(magnitude, framing, length)
    magnitude, start = with_start(magnitude, phase, method)
    dtype, threads = magnitude.dtype, get_num_threads()
    kernel, plan = kernels[dtype], frames.plan(dtype)
    signal = np.empty((*magnitude.shape[:-2], length), dtype)
    target = contiguous_frames(magnitude)
    if start is None:
        start = empty_spectrogram(target.shape, dtype)
        kernel.pghi(plan, target, start, 1, threads)
    problem = plan, target, contiguous_frames(start), signal_rows(signal), settings.n_iter
    if settings.rho is None:
        kernel.descend(*problem, settings.descent, callback, threads)
    else:
        kernel.admm(*problem, _Admm(settings.descent.beta, settings.rho), callback, threads)
    return signal


class _Admm(NamedTuple):
    beta: float
    rho: float


@dataclass
class InversionSettings:
    """What is to follow PGHI: ADMM if there is a `rho`, and otherwise the descent."""

    n_iter: int
    descent: Descent
    rho: float | None

    @staticmethod
    def of(
        method: str,
        n_iter: int,
        beta: float,
        power: int,
        direction: str | None,
        step: float,
        momentum: float,
        rho: float,
    ) -> InversionSettings:
        as_choice("method", method, METHODS)
        n_iter, rho = as_integer("n_iter", n_iter, 0), as_penalty(rho)
        descent = Descent.of(
            beta, power, "right" if direction is None else direction, step, momentum
        )
        given = f"beta={descent.beta:g}, power={descent.power:g} and direction={direction!r}"
        euclidean = (descent.beta, descent.power) == (2, 1)
        if method == "admm":
            sides = [side for known, side in ADMM_DIRECTIONS.items() if known == descent.beta]
            if not (euclidean or (sides and descent.power == 1 and direction in (None, *sides))):
                raise ValueError(
                    f"method='admm' cannot take {given}; it takes power=1 with a beta of 2, of 1 "
                    "on the 'right' or of 0 on the 'left'. Otherwise use method='gradient'"
                )
            return InversionSettings(n_iter, descent, rho)
        if method == "gradient":
            return InversionSettings(n_iter, descent, None)
        if not euclidean:
            raise ValueError(f"method={method!r} cannot take {given}; use method='gradient'")
        return InversionSettings(
            0 if method == "pghi" else n_iter, Descent(momentum=descent.momentum), None
        )


def as_penalty(rho: float) -> float:
    return as_number("rho", rho, 1e-6, 1e6)


def inversion_arguments(
    magnitude: ArrayLike, options: FramingOptions, length: int | None
) -> tuple[Array, Framing, int]:
    magnitude = as_magnitude("magnitude", magnitude)
    framing, length = magnitude_framing("magnitude", magnitude.shape, options, length)
    check_result((*magnitude.shape[:-2], length), magnitude.itemsize)
    check_magnitudes("magnitude", magnitude, 64 * framing.growth)
    return magnitude, framing, length


def with_start(
    magnitude: Array, phase: ArrayLike | None, method: str
) -> tuple[Array, Array | None]:
    """The magnitude and the caller's phase, in radians, with one shape and one type."""
    if phase is None:
        return magnitude, None
    if method == "pghi":
        raise ValueError("method='pghi' finds a phase of its own; use another to start from phase")
    is_number = type(phase) in (int, float)  # as in numpy, it does not widen the type
    start = np.array(phase, magnitude.dtype) if is_number else as_inexact("phase", phase)
    check_values("phase", start)
    radians = np.angle(start) if start.dtype.kind == "c" else start
    dtype = np.promote_types(magnitude.dtype, radians.dtype)
    radians = np.asarray(radians, dtype)
    return (
        magnitude.astype(dtype, copy=False),
        broadcast("phase", radians, magnitude.shape, "the shape of magnitude"),
    )
