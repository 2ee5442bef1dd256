"""Phase unwrapping with iterations."""

from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_real, check_values
from phasefast._runtime.layout import contiguous_frames
from phasefast._runtime.scalars import (
    Callback,
    Seed,
    as_callback,
    as_choice,
    as_generator,
    as_integer,
)
from phasefast._separation.problem import Magnitudes, Problem, onset_rows
from phasefast._separation.registry import separator
from phasefast._separation.repeated import repeated_onsets
from phasefast._transform.framing import FramingOptions

N_ITER = 50

#: In the order of the kernel's `PuIterStart`.
STARTS = ("sinusoidal", "mixture", "random")


class PuIterSettings(NamedTuple):
    n_iter: int
    start: int  #: an index into `STARTS`
    seed: int

    @staticmethod
    def of(n_iter: int = N_ITER, init: str = "sinusoidal", rng: Seed = None) -> PuIterSettings:
        n_iter = as_integer("n_iter", n_iter, 0, 2**31)
        start = STARTS.index(as_choice("init", init, STARTS))
        if init == "random":
            return PuIterSettings(n_iter, start, int(as_generator(rng).integers(2**32)))
        if rng is not None:
            as_generator(rng)  # checked, but nothing is drawn from it
        return PuIterSettings(n_iter, start, 0)


@separator(stream=PuIterSettings.of, sums_to_mixture=False)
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
    """Sources that have exactly the given magnitudes, and nearly sum to the mixture.

    Frame by frame, it predicts each phase from the frame before and then turns the sources until
    their sum is as near the mixture as it gets. It trusts the magnitudes fully: on estimated ones,
    `anisotropic_wiener` does much better.

    Parameters
    ----------
    mixture, residual, source_axis, **framing : as for `misi`
    magnitudes : as for `misi`. The phases of complex estimates replace `init`, and the mixture's
        phase at onsets.
    n_iter : iterations at each frame; beyond 50 they gain little
    init : where a frame that is no onset starts from: the "sinusoidal" model's prediction, the
        phase of the "mixture", or a "random" one
    onsets : boolean, broadcast to `(sources, ..., frames)`; by default, `detect_onsets`
    onset_phase : where an onset starts from: the phase of the "mixture"; a model in which each
        source's onsets are one event "repeated", which needs the whole signal; or radians,
        broadcast to `(sources, ..., bins, frames)`
    rng : for the random start, which is the same in every channel
    callback : called as `callback(iteration, loss)` for each iteration once all frames are done,
        with the norm of the mixing error at its start over that of the mixture

    Returns
    -------
    `(sources, *mixture.shape)`: waveforms or STFTs, like the mixture

    Examples
    --------
    >>> S = pf.stft(np.random.default_rng(0).standard_normal((2, 8000)))
    >>> np.allclose(abs(pf.pu_iter(S.sum(0), abs(S))), abs(S))
    True
    """
    settings = PuIterSettings.of(n_iter, init, rng)
    callback = as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    marks, phases = onset_arguments(problem, onsets, onset_phase)
    rows = onset_rows(marks), [] if phases is None else [contiguous_frames(p) for p in phases]
    return problem.process("pu_iter", settings, *rows, callback)


def onset_arguments(
    problem: Problem, onsets: ArrayLike | None, onset_phase: str | ArrayLike
) -> tuple[Array | None, Array | None]:
    """The onsets, or None to detect them; and their phases, or None for the mixture's."""
    marks = problem.as_onsets(onsets)
    if onset_phase is None or isinstance(onset_phase, str):
        if as_choice("onset_phase", onset_phase, ("mixture", "repeated")) == "mixture":
            return marks, None
        return repeated_onsets(problem, marks)
    phases = as_real("onset_phase", onset_phase, "; take np.angle(onset_phase)")
    dtype = problem.mixture.real.dtype
    check_values("onset_phase", phases)
    if phases.itemsize > dtype.itemsize:  # whole turns would use up the narrower type's digits
        phases = np.remainder(phases, 2 * np.pi)
    phases = np.asarray(phases, dtype)
    return marks, problem.for_each_source("onset_phase", phases, problem.shape[-2:], "bins, frames")
