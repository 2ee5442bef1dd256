"""MISI on beta-divergences."""

from typing import Unpack

from numpy.typing import ArrayLike

from phasefast._phase.divergence import Descent
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_callback, as_integer
from phasefast._runtime.threads import get_num_threads
from phasefast._separation.problem import Magnitudes, Problem
from phasefast._separation.registry import separator
from phasefast._transform.framing import FramingOptions


@separator()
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
    """Sources that sum to the mixture, by gradient descent on a beta-divergence.

    With `beta=2` and `momentum=0` this is `misi` with `classic=True`.

    Parameters
    ----------
    mixture, magnitudes, n_iter, residual, source_axis, callback, **framing : as for `misi`
    beta : from 0 to 2. 2 is the Euclidean distance, 1 Kullback-Leibler and 0 Itakura-Saito.
        The lower it is, the better on noisy magnitudes and the worse on exact ones.
    power : 1 compares magnitudes and 2 their squares. `magnitudes` are never squares themselves.
    direction : the side of the divergence that the estimate is on: "right" is D(target | estimate)
    step : relative to each frame's level, so the default suits any signal. A bin's move is capped,
        so no step diverges. The larger it is, the more bins are treated as by `beta=2`.
    momentum : from 0 to 1; how far each estimate is extrapolated past the one before. It speeds
        up the descent on exact magnitudes, and costs next to nothing on others.

    Returns
    -------
    `(sources, *mixture.shape)`: waveforms or STFTs, like the mixture

    Examples
    --------
    >>> stems = np.random.default_rng(0).standard_normal((2, 8000))
    >>> a, b = pf.beta_misi(stems.sum(0), abs(pf.stft(stems, n_fft=512)), beta=1)
    >>> np.allclose(a + b, stems.sum(0))
    True
    """
    descent = Descent.of(beta, power, direction, step, momentum)
    n_iter, callback = as_integer("n_iter", n_iter, 0), as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    n_iter = 0 if problem.is_settled else n_iter
    return problem.solve(lambda plan: plan.beta_misi(n_iter, descent, callback, get_num_threads()))
