"""Time stretching and pitch shifting, block by block."""

import math
from collections.abc import Iterable, Iterator

from numpy.typing import ArrayLike, DTypeLike

from phasefast._runtime.arrays import Array, DType
from phasefast._runtime.scalars import as_integer, as_number
from phasefast._stretching.settings import RATES, StretchSettings, pitch_of
from phasefast.stream._base import Stream, method_engine
from phasefast.stream._filter import Filter
from phasefast.stream._ports import Port, Ports, Samples, channel_axes


class _Stretcher(Stream):
    #: The rate or the pitch, whichever may change.
    _ratio: float

    def _start(
        self, settings: StretchSettings, channels: int | None, dtype: DTypeLike | None
    ) -> None:
        self._ratio = settings.pitch if settings.controls_pitch else settings.rate
        axes = channel_axes(channels)
        ports = Ports(Samples("block", axes, settings.growth), Port("out", axes))
        super().__init__(ports, dtype, method_engine("stretch", settings.framing, settings))

    def _set(self, ratio: float) -> None:
        self._ratio = ratio
        self._engine.set_control(ratio)

    def _use(self, dtype: DType) -> None:
        super()._use(dtype)
        self._engine.set_control(self._ratio)


class TimeStretcher(_Stretcher):
    """`phasefast.time_stretch` for a signal that arrives in blocks.

    Each block gives the samples that are now complete, and `flush` gives the rest. Joined, they are
    those of `time_stretch`.

    Parameters
    ----------
    rate : from 0.25 to 4; over 1 is faster. It can be set while the stream runs.
    sample_rate : Hz
    n_steps, preserve_formants : a fixed change of pitch, as in `pitch_shift`
    channels : None for blocks of shape `(samples,)`, or the size of `(channels, samples)`
    dtype : float32 or float64; by default that of each signal's first block

    Examples
    --------
    >>> stream = pf.stream.TimeStretcher(0.5, 16000)
    >>> blocks = [stream.process(np.ones(800)) for _ in range(10)]
    >>> sum(map(len, blocks)) + len(stream.flush())
    16000
    """

    def __init__(
        self,
        rate: float,
        sample_rate: float,
        *,
        n_steps: float = 0,
        preserve_formants: bool = False,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        settings = StretchSettings.of("sample_rate", sample_rate, preserve_formants)
        settings = settings._replace(rate=as_number("rate", rate, *RATES), pitch=pitch_of(n_steps))
        self._half_frame = settings.framing.n_fft // 2
        self._start(settings, channels, dtype)

    @property
    def rate(self) -> float:
        """The speed. Any thread may set it; it holds for all the input that is not yet played."""
        return self._ratio

    @rate.setter
    def rate(self, rate: float) -> None:
        self._set(as_number("rate", rate, *RATES))

    @property
    def latency(self) -> int:
        """The most samples of the input that are held back, at the present rate."""
        return self._engine.latency() + math.ceil(self._half_frame * (self._ratio - 1))

    def length_from(self, samples: int) -> int:
        """How many samples the next block will give, if it has this many and the rate stays."""
        return self._engine.length_from(as_integer("samples", samples, 0, 2**32))

    def process(self, block: ArrayLike, out: Array | None = None) -> Array:
        """The samples that `block` completes; in `out`, if given, of the size of `length_from`."""
        if self._follows_input:
            self._follow(block)
        return self._engine.process(block, None, out)

    def flush(self) -> Array:
        """End the signal: return the rest, and reset."""
        return self._engine.flush(None, None)

    def process_all(self, blocks: Iterable[ArrayLike]) -> Iterator[Array]:
        """Reset, and yield the output for a whole signal."""
        self.reset()
        yield from (samples for samples in map(self.process, blocks) if samples.size)
        if (rest := self.flush()).size:
            yield rest


class PitchShifter(_Stretcher, Filter):
    """`phasefast.pitch_shift` for a signal that arrives in blocks.

    Each block gives as many samples. They are those of `pitch_shift`, `latency` samples late.

    Parameters
    ----------
    n_steps : semitones, from -24 to 24. It can be set while the stream runs.
    sample_rate : Hz
    preserve_formants : as in `pitch_shift`
    channels : None for blocks of shape `(samples,)`, or the size of `(channels, samples)`
    dtype : float32 or float64; by default that of each signal's first block

    Examples
    --------
    >>> stream = pf.stream.PitchShifter(-3, 48000)
    >>> stream.process(np.ones(256)).shape, stream.latency
    ((256,), 4672)
    """

    def __init__(
        self,
        n_steps: float,
        sample_rate: float,
        *,
        preserve_formants: bool = False,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        settings = StretchSettings.of("sample_rate", sample_rate, preserve_formants)
        self._start(settings._replace(controls_pitch=True), channels, dtype)
        self.n_steps = n_steps

    @property
    def n_steps(self) -> float:
        """The semitones. Any thread may set it; the output fades there within a few frames."""
        return self._n_steps

    @n_steps.setter
    def n_steps(self, n_steps: float) -> None:
        self._set(pitch_of(n_steps))
        self._n_steps = float(n_steps)
