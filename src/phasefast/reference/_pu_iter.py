"""PU-Iter. X is the mixture, V the target magnitudes, and Y the sources."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, Seed, as_callback
from phasefast._separation.problem import Magnitudes, Problem
from phasefast._separation.pu_iter import N_ITER, PuIterSettings, onset_arguments
from phasefast._transform.framing import FramingOptions
from phasefast.reference._elementwise import (
    phasor,
    power_shares,
    spectral_convergence,
    with_magnitude,
)
from phasefast.reference._mixing import finish, observe
from phasefast.reference._sinusoidal import find_onsets, rotations


def pu_iter(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    n_iter: int = N_ITER,
    init: str = "sinusoidal",
    onsets: ArrayLike | None = None,
    onset_phase: str | ArrayLike = "mixture",
    rng: Seed = None,
    residual: bool = False,
    source_axis: int = 0,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.pu_iter` in numpy."""
    n_iter, _, seed = PuIterSettings.of(n_iter, init, rng)
    callback = as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    marks, phases = onset_arguments(problem, onsets, onset_phase)
    X, V, estimates, _ = observe(problem)
    is_onset = (find_onsets(V) if marks is None else marks)[..., None]

    # Phases are measured from the mixture's, so that a source that has that phase is exactly real.
    length = np.abs(X)
    direction = with_magnitude(X, np.ones_like(length))
    if estimates is not None:
        start = estimates * direction.conj()
    elif init == "random":
        start = np.where(is_onset, 1, phasor(_random_phases(seed, V)) * direction.conj())
    else:
        start = np.ones(V.shape, X.dtype)
    if phases is not None:
        start = np.where(is_onset, phasor(phases.swapaxes(-1, -2)) * direction.conj(), start)
    unwrap = init == "sinusoidal" and estimates is None
    steps = rotations(V, problem.framing) * direction.conj() if unwrap else None

    shares, Y, errors = power_shares(V), np.zeros_like(start), np.zeros(n_iter)
    for t in range(problem.frames):
        now = np.s_[..., t, :]
        y = start[now]
        if steps is not None:  # the frame before the first is still zero, which has no phase
            y = np.where(is_onset[now], y, Y[..., t - 1, :] * steps[now])
        y = with_magnitude(y, V[now])
        for i in range(n_iter):
            error = length[now] - y.sum(0)
            if callback:
                errors[i] += np.square(np.abs(error), dtype=np.float64).sum()
            y = with_magnitude(y + shares[now] * error, V[now])
        Y[now] = y * direction[now]
    if callback:
        energy = np.square(length, dtype=np.float64).sum()
        for i in range(n_iter):
            callback(i, spectral_convergence(np.array([errors[i], energy])))
    return finish(problem, Y, sum_to_mixture=False)


def _random_phases(seed: int, V: Array) -> Array:
    """Radians from a hash of the seed, the frame, the source and the bin."""
    count, *leading, frames, bins = V.shape
    draws = np.arange(frames * count, dtype=np.uint32).reshape(frames, count).T
    keys = _scrambled(_scrambled(np.array([seed], np.uint32)) + draws)
    bits = _scrambled(keys[..., None] + np.arange(bins, dtype=np.uint32)).view(np.int32)
    radians: Array = bits.astype(V.dtype) * (2 * np.pi / 2**32)
    return radians.reshape(count, *[1] * len(leading), frames, bins)


def _scrambled(x: Array) -> Array:
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    mixed: Array = x ^ x >> 16
    return mixed
