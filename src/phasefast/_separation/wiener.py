"""The Wiener filter, and the ones that add a phase model or consistency to it."""

import math
from functools import lru_cache
from typing import NamedTuple, Unpack

from numpy.typing import ArrayLike

from phasefast._phase.von_mises import mean_cosine
from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import Callback, as_callback, as_integer, as_number
from phasefast._runtime.threads import get_num_threads
from phasefast._separation.problem import Magnitudes, Problem, onset_rows
from phasefast._separation.registry import separator
from phasefast._transform.framing import FramingOptions

KAPPA, DELTA, N_ITER = 3.0, 10.0, 20

#: A greater kappa is taken as this. Its covariance would be singular in float32.
_STIFFEST = 1e4


class AnisotropicSettings(NamedTuple):
    """The mean and the relation term of a source of unit power whose phase is around 0."""

    mean: float
    relation: float

    @staticmethod
    def of(kappa: float = KAPPA) -> AnisotropicSettings:
        return _moments(min(as_number("kappa", kappa, 0), _STIFFEST))


@lru_cache(maxsize=16)
def _moments(kappa: float) -> AnisotropicSettings:
    mean = math.sqrt(math.pi) / 2 * float(mean_cosine(kappa))
    return AnisotropicSettings(mean, float(mean_cosine(kappa, 2)) - mean**2)


@separator(stream=lambda: ())
def wiener(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    residual: bool = False,
    source_axis: int = 0,
    **framing: Unpack[FramingOptions],
) -> Array:
    """Shares each bin of the mixture among the sources by their power, `V**2 / sum(V**2)`.

    Every source keeps the mixture's phase. Where all magnitudes are zero the shares are equal.

    Parameters
    ----------
    mixture, source_axis, **framing : as for `misi`
    magnitudes : as for `misi`, but never refused for their scale. Complex estimates are kept, and
        share only what they leave of the mixture.
    residual : add a last source. Beside magnitudes it is taken to have the least magnitude that it
        can, `max(|X| - sum(V), 0)`. Beside complex estimates it is the mixture less their sum.

    Returns
    -------
    `(sources, *mixture.shape)`: waveforms or STFTs, like the mixture

    Examples
    --------
    >>> x = np.random.default_rng(0).standard_normal(8000)
    >>> V = abs(pf.stft(x))
    >>> weak, strong = pf.wiener(x, [V, 2 * V])
    >>> np.allclose(weak, x / 5)
    True
    """
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    return problem.solve_bin_by_bin(lambda plan: plan.wiener(get_num_threads()))


@separator(stream=AnisotropicSettings.of)
def anisotropic_wiener(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    kappa: float = KAPPA,
    onsets: ArrayLike | None = None,
    residual: bool = False,
    source_axis: int = 0,
    **framing: Unpack[FramingOptions],
) -> Array:
    """A Wiener filter that expects each source's phase to go on from the frame before.

    It goes frame by frame and never looks ahead. The sinusoidal model's prediction is trusted in
    each bin as far as its magnitude agrees with the new one, so onsets need not be given.

    Parameters
    ----------
    mixture, source_axis, **framing : as for `misi`
    magnitudes : as for `misi`. Complex estimates replace the predictions, and share only what they
        leave of the mixture.
    residual : as for `wiener`
    kappa : the von Mises concentration of a steady bin's phase around its prediction. 0 is the
        Wiener filter. More suits exact magnitudes, and less suits those of a mask; 3 serves both.
        Over 10,000 it counts as 10,000.
    onsets : boolean, broadcast to `(sources, ..., frames)`: frames in which a source's phase is not
        to be predicted at all

    Returns
    -------
    `(sources, *mixture.shape)`: waveforms or STFTs, like the mixture

    Examples
    --------
    >>> stems = np.sin(np.outer([0.300, 0.305], np.arange(16000)))  # half a bin apart
    >>> V = abs(pf.stft(stems, n_fft=512))
    >>> plain, aware = (f(stems.sum(0), V) for f in (pf.wiener, pf.anisotropic_wiener))
    >>> bool((pf.metrics.si_sdr(stems, aware) > pf.metrics.si_sdr(stems, plain) + 3).all())
    True
    """
    settings = AnisotropicSettings.of(kappa)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    marks = onset_rows(problem.as_onsets(onsets))
    return problem.process("anisotropic_wiener", settings, marks)


@separator()
def consistent_wiener(
    mixture: ArrayLike,
    magnitudes: Magnitudes,
    *,
    kappa: float = KAPPA,
    delta: float = DELTA,
    n_iter: int = N_ITER,
    onsets: ArrayLike | None = None,
    residual: bool = False,
    source_axis: int = 0,
    callback: Callback | None = None,
    **framing: Unpack[FramingOptions],
) -> Array:
    """The (anisotropic) Wiener filter, drawn towards spectrograms that some waveform has.

    It minimises the sources' negative log density plus a weight times their inconsistency,
    `|S - stft(istft(S))|**2`, by conjugate gradients. It needs the whole signal.

    Parameters
    ----------
    mixture, magnitudes, onsets, residual, source_axis, **framing : as for `anisotropic_wiener`
    kappa : as for `anisotropic_wiener`; 0 is the isotropic filter, which is faster
    delta : the weight of inconsistency, times the mean power in the bins of each channel's mixture.
        10 did better on speech than 1 or 100.
    n_iter : the most iterations. They end sooner if only rounding is left, and 20 are enough.
    callback : as for `misi`

    Returns
    -------
    `(sources, *mixture.shape)`: waveforms or STFTs, like the mixture

    Examples
    --------
    >>> stems = np.random.default_rng(0).standard_normal((2, 8000))
    >>> V = abs(pf.stft(stems, n_fft=512))
    >>> plain, consistent = (f(stems.sum(0), V) for f in (pf.wiener, pf.consistent_wiener))
    >>> bool((pf.metrics.si_sdr(stems, consistent) > pf.metrics.si_sdr(stems, plain) + 1).all())
    True
    """
    settings = ConsistentSettings.of(kappa, delta, n_iter)
    callback = as_callback(callback)
    problem = Problem.of(mixture, magnitudes, residual, source_axis, framing)
    marks = onset_rows(problem.as_onsets(onsets))
    if problem.is_settled or not settings.n_iter:
        return problem.process("anisotropic_wiener", settings.model, marks)
    return problem.solve(
        lambda plan: plan.consistent_wiener(settings, marks, callback, get_num_threads())
    )


class ConsistentSettings(NamedTuple):
    model: AnisotropicSettings
    delta: float
    n_iter: int

    @staticmethod
    def of(kappa: float, delta: float, n_iter: int) -> ConsistentSettings:
        return ConsistentSettings(
            AnisotropicSettings.of(kappa),
            as_number("delta", delta, 0, 1e30),
            as_integer("n_iter", n_iter, 0),
        )
