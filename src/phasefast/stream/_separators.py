"""Source separation, block by block."""

from collections.abc import Callable
from typing import Any, Unpack

from numpy.typing import ArrayLike, DTypeLike

from phasefast._runtime.arrays import Array
from phasefast._runtime.limits import MAX_FRAMES_HELD, MAX_LOOKAHEAD, MAX_SOURCES
from phasefast._runtime.scalars import as_choice, as_flag, as_integer
from phasefast._separation.misi import INIT, LOOKAHEAD, ONLINE_N_ITER, OnlineSettings
from phasefast._separation.problem import Magnitudes, Sources
from phasefast._separation.registry import FRAME_METHODS
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.stream._base import Schedule, Synthesis, method_engine, stream_framing
from phasefast.stream._filter import Filter, filter_framing
from phasefast.stream._ports import Estimates, Frames, Port, Ports, Samples, channel_axes

#: From the mixture's new frames, `(..., bins, frames)`, to `(sources, ..., bins, frames)`.
type Estimator = Callable[[Array], Magnitudes]


class OnlineMISI(Synthesis):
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
        sources = _as_sources(n_sources, residual)
        settings = sources, OnlineSettings.of(lookahead, n_iter, init, classic)
        self._framing = frames = stream_framing(framing, invertible=True)
        output, given = _source_ports("magnitudes", sources, channels, frames)
        mixture = Frames("mixture_frames", given.axes[1:], given.growth, bins=frames.bins)
        engine = method_engine("online_misi", frames, settings)
        super().__init__(Ports(mixture, output, given), dtype, engine)

    def process(self, mixture_frames: ArrayLike, magnitudes: Magnitudes) -> Array:
        """The samples that these frames complete: `(sources, ..., samples)`, perhaps none.

        `mixture_frames` is `(..., bins, frames)`, and `magnitudes` `(sources, ..., bins, frames)`.
        """
        if self._follows_input:
            self._follow(mixture_frames)
        return self._engine.process(mixture_frames, magnitudes, None)


class Separator(Filter):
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
    **options : the method's `n_iter`, `init`, `classic`, `kappa` or `rng`, as for its offline
        function; and the framing, as for `stft`, but always centred and padded with zeros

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
        **options: Any,
    ) -> None:
        if not callable(estimator):
            raise TypeError(f"estimator must be a function of the frames, but is {estimator!r}")
        self._function = estimator
        sources = _as_sources(n_sources, residual, must_sum=method is not None)
        kernel, settings, framing = _as_method(method, lookahead, options)
        schedule = Schedule(
            as_integer("frames_per_call", frames_per_call, 1, MAX_FRAMES_HELD),
            as_integer("estimator_delay", estimator_delay, 0, MAX_FRAMES_HELD),
        )
        frames = filter_framing("a Separator", framing)
        output, given = _source_ports("the estimator's result", sources, channels, frames)
        ports = Ports(Samples("block", given.axes[1:], given.growth), output, given)
        super().__init__(ports, dtype, method_engine(kernel, frames, (sources, settings), schedule))

    def process(self, block: ArrayLike, out: Array | None = None) -> Array:
        """`(sources, *block.shape)`, in `out` if that is given. Blocks may have any length."""
        if self._follows_input:
            self._follow(block)
        return self._engine.process(block, self._function, out)


def _as_method(
    name: str | None, lookahead: int, options: dict[str, Any]
) -> tuple[str, tuple[Any, ...], Any]:
    """Its kernel, its settings, and the other options. An option that is None has its default."""
    method = FRAME_METHODS[as_choice("method", name, FRAME_METHODS)]
    lookahead = as_integer("lookahead", lookahead, 0, MAX_LOOKAHEAD)
    own, others = {"lookahead": lookahead} if "lookahead" in method.options else {}, {}
    for option, value in options.items():
        owners = [repr(other) for other, its in FRAME_METHODS.items() if option in its.options]
        if not owners:
            others[option] = value
        elif value is not None:
            if repr(name) not in owners:
                raise ValueError(
                    f"{option} is an option of {' and '.join(owners)}, but method is {name!r}; "
                    "leave it out"
                )
            own[option] = value
    return method.kernel, method.settings(**own), others


def _source_ports(
    name: str, sources: Sources, channels: int | None, framing: Framing
) -> tuple[Port, Estimates]:
    axes, growth = channel_axes(channels), 16 * framing.growth * (sources.n_sources + 1)
    given = Estimates(name, (sources.n_sources, *axes), growth, bins=framing.bins)
    return Port("out", (sources.n_sources + sources.residual, *axes)), given


def _as_sources(n_sources: int, residual: bool, *, must_sum: bool = True) -> Sources:
    n_sources = as_integer("n_sources", n_sources, 1, MAX_SOURCES)
    residual = as_flag("residual", residual)
    if n_sources == 1 and must_sum and not residual:
        raise ValueError(
            "n_sources is 1, which would be the mixture itself; pass residual=True to get that "
            "source and, as a second one, all that it leaves"
        )
    return Sources(n_sources, residual)
