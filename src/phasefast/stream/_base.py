"""What the streams share: their engine, and the arrays that it does not take as they are."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phasefast._runtime.arrays import (
    COMPLEX,
    FLOAT32,
    REAL,
    Array,
    DType,
    as_inexact,
    as_real,
    check_values,
)
from phasefast._runtime.layout import empty_spectrogram
from phasefast._runtime.limits import MAX_CHANNELS, check_memory
from phasefast._runtime.output import Output
from phasefast._runtime.scalars import as_integer
from phasefast._transform.framing import TRANSPOSE_ADVICE, Framing, FramingOptions
from phasefast._transform.lengths import check_reach

if TYPE_CHECKING:
    from phasefast._core._baseline import StreamEngine, SynthesisEngine


class Stream[Engine: StreamEngine]:
    """The engine takes an array of its own type and shape as it is, and returns None for any other.

    The `_as_...` methods then convert that array, or say what is wrong with it.
    """

    def __init__(
        self,
        channels: int | None,
        dtype: DTypeLike | None,
        growth: float,
        held: int,
        make_engine: Callable[[DType, int, float], Engine],
    ) -> None:
        """The engine scales a value by at most `growth`, and holds about `held` for each channel.

        `make_engine` takes the type, the channels or 0, and the largest value to accept.
        """
        self._leading = (
            () if channels is None else (as_integer("channels", channels, 1, MAX_CHANNELS),)
        )
        self._follows_input = dtype is None
        self._growth, self._held = growth, held
        self._make_engine = make_engine
        self._use(FLOAT32 if dtype is None else _as_precision(dtype))

    @property
    def channels(self) -> int | None:
        """The size of a block's first axis, or None if blocks have only a time axis."""
        return self._leading[0] if self._leading else None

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
        check_memory(
            "a stream with these settings", (self.channels or 1) * self._held * dtype.itemsize
        )
        limit = float(np.finfo(dtype).max) / self._growth
        self._engine = self._make_engine(dtype, self.channels or 0, limit)
        self._dtype = dtype

    def _follow(self, array: Array) -> None:
        """A stream that was given no `dtype` takes that of the first block of each signal."""
        dtype = REAL[array.dtype]
        if self._follows_input and dtype != self._dtype and array.size and not self._engine.taken():
            self._use(dtype)

    def _converted(self, name: str, array: Array, copy: Array, *, magnitude: bool = False) -> Array:
        check_values(name, array, growth=1, magnitude=magnitude)
        with np.errstate(over="ignore"):
            copy[...] = array
        if not np.isfinite(copy).all():
            raise ValueError(f"{name} has values that would overflow {self._dtype}; scale it down")
        check_values(name, copy, growth=self._growth)
        return copy

    def _as_block(self, block: ArrayLike) -> Array:
        samples = as_real("block", block)
        if samples.ndim == 0 or samples.shape[:-1] != self._leading:
            transposed = samples.shape[1:] == self._leading and samples.ndim == 2
            raise ValueError(
                f"block has shape {samples.shape}, but with channels={self.channels} it must be "
                f"{_axes(*self._leading, 'samples')}{'; transpose it' if transposed else ''}"
            )
        self._follow(samples)
        return self._converted("block", samples, np.empty(samples.shape, self._dtype))

    def _as_frames(
        self,
        name: str,
        value: Any,
        shape: tuple[int, ...],
        count: int | None = None,
        *,
        magnitudes: bool = False,
    ) -> Array:
        """`(*shape, frames)`: complex, or if they may be `magnitudes`, real as well."""
        frames = as_inexact(name, value)
        if magnitudes and shape[0] == 1 and frames.ndim == len(shape):
            frames = frames[None]  # one source, as a denoiser gives it
        if frames.shape[:-1] != shape or count not in (None, frames.shape[-1]):
            transposed = frames.ndim == len(shape) + 1 and frames.shape[-1] == shape[-1]
            raise ValueError(
                f"{name} has shape {frames.shape}, but must be "
                f"{_axes(*shape, 'frames' if count is None else count)}"
                f"{', which is (sources, ..., bins, frames)' if magnitudes else ''}"
                f"{TRANSPOSE_ADVICE if transposed else ''}"
            )
        is_real = magnitudes and frames.dtype.kind == "f"
        if not magnitudes:
            self._follow(frames)
        copy = empty_spectrogram(frames.shape, self._dtype if is_real else COMPLEX[self._dtype])
        return self._converted(name, frames, copy, magnitude=is_real)


def stream_framing(options: FramingOptions, *, invertible: bool) -> Framing:
    framing = Framing.of(**options)
    if invertible:
        framing.check_invertible()
    elif callable(framing.pad_mode):
        raise ValueError("pad_mode must be the name of a mode in a stream, but is a function")
    return framing


def values_in_output(framing: Framing, frames_late: int = 0) -> int:
    """About how many real numbers an engine holds to overlap-add one signal."""
    return 1024 + 14 * framing.n_fft + 2 * frames_late * framing.hop_length


def as_length(length: int | None) -> int | None:
    return None if length is None else as_integer("length", length, 0)


def end_signal(engine: SynthesisEngine, framing: Framing, length: int | None) -> Array:
    """Flushes a stream of frames, whose whole signal has `length` samples."""
    length = as_length(length)
    if length is not None:
        check_reach("the stream", engine.taken(), framing, length)
    return engine.flush(length)


def accepted(result: Array | None) -> Array:
    """The engine's result for arrays that were converted for it."""
    assert result is not None
    return result


def process_into(
    process: Callable[[Array | None], Array | None], shape: tuple[int, ...], block: Array, out: Any
) -> Array:
    """Calls `process(out)` for a converted block, through a new array if `out` needs converting."""
    output = Output(shape, block.dtype, None, out)
    result = None if out is None else process(out)
    if result is not None:
        return result
    # The engine has to see how narrow `out` is, to refuse an overflow before it moves on.
    narrow = out is not None and out.itemsize < block.itemsize
    return output.deliver(accepted(process(np.empty(shape, FLOAT32) if narrow else None)))


def _axes(*sizes: int | str) -> str:
    return f"({', '.join(map(str, sizes))}{',' if len(sizes) == 1 else ''})"


def _as_precision(dtype: Any) -> DType:
    try:
        return REAL[np.dtype(dtype)]
    except TypeError, KeyError:
        raise TypeError(f"dtype must be float32 or float64, but is {dtype!r}") from None
