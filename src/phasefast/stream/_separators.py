"""Source separation, block by block."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Unpack

from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import Array, DType
from phasefast._runtime.limits import MAX_FRAMES_HELD, MAX_SOURCES
from phasefast._runtime.scalars import Seed, as_flag, as_integer
from phasefast._separation.misi import INIT, LOOKAHEAD, ONLINE_N_ITER, values_held
from phasefast._separation.problem import Magnitudes
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.stream._base import (
    Stream,
    accepted,
    end_signal,
    process_into,
    stream_framing,
    values_in_output,
)
from phasefast.stream._methods import method_maker

if TYPE_CHECKING:
    from phasefast._core._baseline import SeparatorEngine, SynthesisEngine

#: From the mixture's new frames, `(..., bins, frames)`, to `(sources, ..., bins, frames)`.
type Estimator = Callable[[Array], Magnitudes]


class OnlineMISI(Stream["SynthesisEngine"]):
    """`phasefast.online_misi` for frames and magnitudes that arrive a few at a time.

    `Separator` is easier if you start from samples.

    Parameters
    ----------
    n_sources : the sources that magnitudes are given for
    lookahead, n_iter, init, classic, residual : as for `online_misi`
    channels : None, or the size of an axis before the bins
    dtype : float32 or float64; by default that of each signal's first frames
    **framing : as for `stft`; `n_fft` is 2048 unless given

    Examples
    --------
    >>> stems = pf.stft(np.random.default_rng(0).standard_normal((2, 1000)), n_fft=64)
    >>> stream = pf.stream.OnlineMISI(2, n_fft=64)
    >>> stream.process(stems.sum(0), abs(stems)).shape, stream.flush(1000).shape
    ((2, 960), (2, 40))
    """

    def __init__(
        self,
        n_sources: int,
        *,
        lookahead: int = LOOKAHEAD,
        n_iter: int = ONLINE_N_ITER,
        init: str = INIT,
        classic: bool = False,
        residual: bool = False,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
        **framing: Unpack[FramingOptions],
    ) -> None:
        sources, residual = _as_sources(n_sources, residual)
        make_method = method_maker("misi", lookahead, n_iter=n_iter, init=init, classic=classic)
        frames = stream_framing(framing, invertible=True)
        self._sources, self._framing = sources, frames

        def make_engine(dtype: DType, channels: int, limit: float) -> SynthesisEngine:
            module, plan = kernels[dtype], frames.plan(dtype)
            return module.SynthesisStream(
                plan, channels, limit, sources, residual, make_method(module)
            )

        held = (sources + residual) * _values_in_source(frames, int(lookahead), 0)
        super().__init__(channels, dtype, 16 * frames.growth * (sources + 1), held, make_engine)

    def process(self, mixture_frames: ArrayLike, magnitudes: Magnitudes) -> Array:
        """The samples that these frames complete: `(sources, ..., samples)`, perhaps none.

        `mixture_frames` is `(..., bins, frames)`, and `magnitudes` `(sources, ..., bins, frames)`.
        """
        samples = self._engine.process(mixture_frames, magnitudes)
        if samples is None:
            shape = (*self._leading, self._framing.bins)
            frames = self._as_frames("mixture_frames", mixture_frames, shape)
            given = self._as_frames(
                "magnitudes", magnitudes, (self._sources, *shape), frames.shape[-1], magnitudes=True
            )
            return accepted(self._engine.process(frames, given))
        return samples

    def flush(self, length: int | None = None) -> Array:
        """End the signal, whose whole `length` is as for `istft`: return the rest, and reset."""
        return end_signal(self._engine, self._framing, length)


class Separator(Stream["SeparatorEngine"]):
    """Separates audio as it arrives, behind your own estimator of the sources' magnitudes.

    Each block gives as many samples of each source, `latency` samples late. They sum to the input.

    Parameters
    ----------
    estimator : a network or a filter. It gets `frames_per_call` new complex frames of the mixture,
        `(..., bins, frames)`, which it may keep or change, and returns magnitudes or complex
        estimates, `(sources, ..., bins, frames)`. Its `reset`, if any, is called with the stream's.
    n_sources : the sources that the estimator returns
    method : "misi" (`online_misi`), "wiener", "anisotropic_wiener", "pu_iter" or None. The sources
        of "pu_iter" have the estimator's magnitudes, instead of summing to the input. None gives
        the estimator's own output: its complex estimates, or its magnitudes under the mixture's
        phase. Those need not sum to the input either, so there may be just one.
    lookahead : the frames that MISI waits for, each a hop of latency; the others wait for none
    residual : add a last source for all that the estimator's sources leave
    frames_per_call : each beyond the first adds a hop to the latency
    estimator_delay : the frames by which the estimator's answers lag; each adds a hop
    channels : None for blocks of shape `(samples,)`, or the size of `(channels, samples)`
    dtype : float32 or float64; by default that of each signal's first block
    n_iter, init, classic, kappa, rng : as for the method's offline function, with its defaults
    **framing : as for `stft`, but always centred and padded with zeros

    Examples
    --------
    >>> framing = dict(n_fft=512, win_length=256, hop_length=128)
    >>> stream = pf.stream.Separator(pf.stream.NoiseTracker(), 2, **framing)
    >>> speech, noise = stream.process(np.zeros(160, "float32"))
    >>> speech.shape, stream.latency
    ((160,), 384)
    """

    def __init__(
        self,
        estimator: Estimator,
        n_sources: int,
        *,
        method: str | None = "misi",
        lookahead: int = LOOKAHEAD,
        residual: bool = False,
        frames_per_call: int = 1,
        estimator_delay: int = 0,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
        n_iter: int | None = None,
        init: str | None = None,
        classic: bool | None = None,
        kappa: float | None = None,
        rng: Seed = None,
        **framing: Unpack[FramingOptions],
    ) -> None:
        if not callable(estimator):
            raise TypeError(f"estimator must be a function of the frames, but is {estimator!r}")
        sources, residual = _as_sources(n_sources, residual, must_sum=method is not None)
        make_method = method_maker(
            method, lookahead, n_iter=n_iter, init=init, classic=classic, kappa=kappa, rng=rng
        )
        per_call = as_integer("frames_per_call", frames_per_call, 1, MAX_FRAMES_HELD)
        delay = as_integer("estimator_delay", estimator_delay, 0, MAX_FRAMES_HELD)
        frames = stream_framing(framing, invertible=True)
        if not frames.center or frames.pad_mode != "constant":
            raise ValueError(
                "a Separator always frames as center=True and pad_mode='constant', but got "
                f"center={frames.center} and pad_mode={frames.pad_mode!r}; leave those out"
            )
        self._estimator = estimator
        self._sources, self._outputs = sources, sources + residual
        self._bins, self._frames_per_call = frames.bins, per_call

        def make_engine(dtype: DType, channels: int, limit: float) -> SeparatorEngine:
            module, plan = kernels[dtype], frames.plan(dtype)
            return module.SeparatorStream(
                plan, channels, limit, sources, residual, make_method(module), per_call, delay
            )

        ahead = int(lookahead) if method == "misi" else 0
        held = self._outputs * _values_in_source(frames, ahead, per_call + delay)
        super().__init__(channels, dtype, 16 * frames.growth * (sources + 1), held, make_engine)

    @property
    def latency(self) -> int:
        """The samples by which the output is late."""
        return self._engine.latency()

    def process(self, block: ArrayLike, out: Array | None = None) -> Array:
        """`(sources, *block.shape)`, in `out` if that is given. Blocks may have any length."""
        sources = self._engine.process(block, out, self._estimator, self._as_estimates)
        if sources is None:
            samples = self._as_block(block)
            return process_into(
                lambda out: self._engine.process(samples, out, self._estimator, self._as_estimates),
                (self._outputs, *samples.shape),
                samples,
                out,
            )
        return sources

    def flush(self) -> Array:
        """End the signal: return the last `latency` samples of each source, and reset."""
        sources = self._engine.flush(self._estimator, self._as_estimates)
        self._reset_estimator()
        return sources

    def reset(self) -> None:
        """Forget the signal, and have the estimator forget it too."""
        super().reset()
        self._reset_estimator()

    def _reset_estimator(self) -> None:
        if callable(reset := getattr(self._estimator, "reset", None)):
            reset()

    def _as_estimates(self, answer: Any, earlier_were_complex: bool | None) -> Array:
        name, shape = "the estimator's result", (self._sources, *self._leading, self._bins)
        estimates = self._as_frames(name, answer, shape, self._frames_per_call, magnitudes=True)
        if earlier_were_complex not in (None, estimates.dtype.kind == "c"):
            raise TypeError(f"{name} must be real every time or complex every time, but changed")
        return estimates


def _values_in_source(framing: Framing, lookahead: int, frames_late: int) -> int:
    return values_held(framing, lookahead) + values_in_output(framing, lookahead + frames_late)


def _as_sources(n_sources: int, residual: bool, *, must_sum: bool = True) -> tuple[int, bool]:
    n_sources = as_integer("n_sources", n_sources, 1, MAX_SOURCES)
    residual = as_flag("residual", residual)
    if n_sources == 1 and must_sum and not residual:
        raise ValueError(
            "n_sources is 1, which would be the mixture itself; pass residual=True to get that "
            "source and, as a second one, all that it leaves"
        )
    return n_sources, residual
