"""The user's own function of the frames, block by block."""

from collections.abc import Callable
from typing import Unpack

from numpy.typing import ArrayLike, DTypeLike

from phasefast._runtime.arrays import Array
from phasefast._runtime.limits import MAX_FRAMES_HELD
from phasefast._runtime.scalars import as_integer
from phasefast._transform.framing import FramingOptions
from phasefast.stream._base import Schedule, method_engine
from phasefast.stream._filter import Filter, filter_framing
from phasefast.stream._ports import Frames, Port, Ports, Samples, channel_axes

_ADVICE = "return the frames themselves, such as `gain * frames`, and not a gain or magnitudes"


class Effect(Filter):
    """Applies your own function to the STFT of audio as it arrives.

    Each block gives as many samples, `latency` samples late. They are those of
    `istft(function(stft(x)))`, for an `x` that goes on in silence.

    Parameters
    ----------
    function : gets `frames_per_call` new complex frames, `(..., bins, frames)`, which it may keep
        or change, and returns as many. Its `reset`, if any, is called with the stream's.
    frames_per_call : each beyond the first adds a hop to the latency
    delay : the frames by which the function's answers lag; each adds a hop
    channels : None for blocks of shape `(samples,)`, or the size of `(channels, samples)`
    dtype : float32 or float64; by default that of each signal's first block
    **framing : as for `stft`, but always centred and padded with zeros

    Examples
    --------
    >>> gate = pf.stream.Effect(lambda X: X * (abs(X) > 0.1), n_fft=256)
    >>> hiss = np.random.default_rng(0).normal(0, 1e-3, 1000)
    >>> bool(gate.process(hiss).any()), gate.latency
    (False, 256)
    """

    def __init__(
        self,
        function: Callable[[Array], ArrayLike],
        *,
        frames_per_call: int = 1,
        delay: int = 0,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
        **framing: Unpack[FramingOptions],
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be a function of the frames, but is {function!r}")
        self._function = function
        schedule = Schedule(
            as_integer("frames_per_call", frames_per_call, 1, MAX_FRAMES_HELD),
            as_integer("delay", delay, 0, MAX_FRAMES_HELD),
        )
        frames, axes = filter_framing("an Effect", framing), channel_axes(channels)
        growth = 2 * frames.growth
        # The frames of any block that is taken must be taken back.
        ports = Ports(
            Samples("block", axes, growth * frames.growth),
            Port("out", axes),
            Frames("the function's result", axes, growth, bins=frames.bins, advice_if_real=_ADVICE),
        )
        super().__init__(ports, dtype, method_engine("pass_on", frames, (), schedule))
