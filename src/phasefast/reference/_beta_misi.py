"""MISI on beta-divergences."""

from typing import Unpack

from numpy.typing import ArrayLike

from phasefast._phase.divergence import Descent
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_callback, as_integer
from phasefast._separation.problem import Magnitudes, Problem
from phasefast._transform.framing import FramingOptions
from phasefast.reference._divergence import frame_level, gradient_step
from phasefast.reference._misi import iterate_sources
from phasefast.reference._misi_rule import mixed, start
from phasefast.reference._mixing import observe


def beta_misi(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    beta: float = 1,
    power: int = 1,
    direction: str = "right",
    n_iter: int = 15,
    step: float = 1,
    momentum: float = 0.8,
    residual: bool = False,
    source_axis: int = 0,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """`phasefast.beta_misi` in numpy."""
    descent = Descent.of(beta, power, direction, step, momentum)
    n_iter, callback = as_integer("n_iter", n_iter, 0), as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    seen, n_iter = observe(problem), 0 if problem.is_settled else n_iter
    level = frame_level(seen.V.sum(0))

    def descend(Z: Array, last: bool) -> Array:
        return mixed(gradient_step(Z[: seen.given], seen.V[: seen.given], level, descent), seen)

    Y = start(seen, classic=True)
    return iterate_sources(problem, Y, seen, descend, n_iter, descent.momentum, callback)
