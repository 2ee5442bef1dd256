"""What the streams share: an engine, made for the precision that they compute in."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._core import kernels
from phasefast._runtime.arrays import FLOAT32, REAL, Array, DType, as_inexact
from phasefast._runtime.scalars import as_integer
from phasefast._transform.framing import Framing, FramingOptions
from phasefast._transform.lengths import check_reach
from phasefast.stream._ports import Ports, Samples

if TYPE_CHECKING:
    from phasefast._core._baseline import Engine

#: Makes an engine of a precision, for a number of channels.
type EngineMaker = Callable[[DType, int, Ports], Engine]


class Stream:
    def __init__(self, ports: Ports, dtype: DTypeLike | None, make_engine: EngineMaker) -> None:
        self._ports, self._make_engine = ports, make_engine
        self._follows_input = dtype is None
        self._use(FLOAT32 if dtype is None else _as_precision(dtype))

    @property
    def channels(self) -> int | None:
        """The size of a block's first axis, or None if blocks have only a time axis."""
        return next(iter(self._ports.input.axes), None)

    @property
    def dtype(self) -> DType:
        """The real type that the stream computes in and returns."""
        return self._dtype

    def reset(self) -> None:
        """Forget the signal, as if the stream were new."""
        self._engine.reset()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a stream cannot be pickled or copied; make a new one where it is to run")

    def _use(self, dtype: DType) -> None:
        self._engine = self._make_engine(dtype, math.prod(self._ports.input.axes), self._ports)
        self._dtype = dtype

    def _follow(self, block: ArrayLike) -> None:
        """A stream that was given no `dtype` takes that of the first block of each signal."""
        if getattr(block, "dtype", None) is not self._dtype and not self._engine.taken():
            array = as_inexact(self._ports.input.name, block)
            if array.size and REAL[array.dtype] != self._dtype:
                self._use(REAL[array.dtype])


class Analysis(Stream):
    """Samples in, frames out."""

    def process(self, block: ArrayLike) -> Array:
        """The frames that a block of any length completes: `(..., bins, frames)`, perhaps none."""
        if self._follows_input:
            self._follow(block)
        return self._engine.process(block, None, None)

    def flush(self) -> Array:
        """End the signal: return the frames that reach past its end, and reset."""
        return self._engine.flush(None, None)


class Synthesis(Stream):
    """Frames in, samples out."""

    _framing: Framing

    def flush(self, length: int | None = None) -> Array:
        """End the signal, whose whole `length` is as for `istft`: return the rest, and reset."""
        if length is not None:
            length = as_integer("length", length, 0)
            check_reach("the stream", self._engine.taken(), self._framing, length)
        return self._engine.flush(None, length)


class Schedule(NamedTuple):
    """When an estimator is called, and the frames by which its answers lag."""

    frames_per_call: int = 1
    estimator_delay: int = 0


class _Input(NamedTuple):
    takes_samples: bool


def method_engine(
    name: str, framing: Framing, settings: tuple[Any, ...] = (), schedule: Schedule | None = None
) -> EngineMaker:
    """For the method in src/cpp/methods/`name`.cpp. It reads the fields of `settings` by name."""

    def make(dtype: DType, channels: int, ports: Ports) -> Engine:
        method = kernels[dtype].Method(name, framing.plan(dtype), channels, settings)
        feed = schedule or Schedule(), _Input(isinstance(ports.input, Samples))
        return kernels[dtype].method_stream(method, channels, feed, ports)

    return make


def stream_framing(options: FramingOptions, *, invertible: bool) -> Framing:
    framing = Framing.of(**options)
    if invertible:
        framing.check_invertible()
    elif callable(framing.pad_mode):
        raise ValueError("pad_mode must be the name of a mode in a stream, but is a function")
    return framing


def _as_precision(dtype: Any) -> DType:
    try:
        return REAL[np.dtype(dtype)]
    except TypeError, KeyError:
        raise TypeError(f"dtype must be float32 or float64, but is {dtype!r}") from None
