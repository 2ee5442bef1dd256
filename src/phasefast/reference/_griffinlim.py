"""Griffin-Lim, and the loop that the other inversions share with it."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._phase.griffinlim import GriffinLimTask
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, Seed
from phasefast._transform.edges import WEAK_FOR_TRANSFORMS
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.reference._elementwise import mismatch, phasor, spectral_convergence, with_magnitude
from phasefast.reference._transform import analyze, synthesize


def griffinlim(
    S: ArrayLike,
    *,
    n_iter: int = 32,
    momentum: float = 0.99,
    init: str | None = "random",
    rng: Seed = None,
    random_state: Seed = None,
    length: int | None = None,
    dtype: DTypeLike | None = None,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.griffinlim` in numpy."""
    task = GriffinLimTask.of(
        S, framing, n_iter, momentum, init, rng, random_state, length, dtype, callback
    )
    frames, length = task.framing, task.output.shape[-1]
    target = np.ascontiguousarray(task.magnitude.swapaxes(-1, -2))
    spectra = target + 0j if task.phase is None else target * phasor(task.phase.swapaxes(-1, -2))
    project = partial(with_magnitude, magnitude=target)
    loss = convergence_to(target, frames)
    signal = iterate_signal(
        spectra, project, loss, frames, length, task.n_iter, task.momentum, task.callback
    )
    return task.output.deliver(signal)


def convergence_to(target: Array, framing: Framing) -> Callable[[Array], float]:
    return lambda spectra: spectral_convergence(mismatch(spectra, target, framing.n_fft))


def iterate_signal(
    spectra: Array,
    step: Callable[[Array], Array],
    loss: Callable[[Array], float],
    framing: Framing,
    length: int,
    n_iter: int,
    momentum: float,
    callback: Callback | None,
) -> Array:
    """Makes `spectra` consistent and applies `step`, `n_iter` times, and returns their signal."""

    def spectra_of(signal: Array) -> Array:
        """A single frame may be given any length, which need not have just that frame."""
        if (missing := framing.shortest_length(1) - length) > 0:
            signal = np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(0, missing)])
        return analyze(signal, framing)[..., : spectra.shape[-2], :]

    previous = None
    for i in range(n_iter if length else 0):
        signal = synthesize(spectra, framing, length)
        if callback:
            callback(i, loss(spectra_of(signal)))
        ahead = signal if previous is None else signal + momentum * (signal - previous)
        spectra, previous = step(spectra_of(ahead)), signal
    return synthesize(spectra, framing, length, weak=WEAK_FOR_TRANSFORMS)
