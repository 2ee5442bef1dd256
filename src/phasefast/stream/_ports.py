"""A stream's arrays: their axes, and what is done with one that the engine cannot take as it is.

The engine takes a float32 or float64 array of the right shape and good values without calling
Python. It hands any other to its port's `convert`, which returns one that fits or says why not.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phasefast._runtime.arrays import COMPLEX, Array, DType, as_inexact, as_real, check_values
from phasefast._runtime.layout import empty_spectrogram
from phasefast._runtime.limits import MAX_CHANNELS, check_memory
from phasefast._runtime.output import Output
from phasefast._runtime.scalars import as_integer
from phasefast._transform.framing import TRANSPOSE_ADVICE


@dataclass(frozen=True)
class Port:
    """An array that a stream returns. The subclasses are those that it takes."""

    name: str
    #: The sizes before time, or before bins and frames.
    axes: tuple[int, ...]
    #: The most by which the stream scales a value on its way.
    growth: float = 1

    def check_out(self, out: Any, result: Array) -> None:
        Output(result.shape, result.dtype, None, out)

    def _copied(self, array: Array, copy: Array, *, magnitude: bool = False) -> Array:
        check_values(self.name, array, magnitude=magnitude)
        with np.errstate(over="ignore"):
            copy[...] = array
        if not np.isfinite(copy).all():
            raise ValueError(
                f"{self.name} has values that would overflow {copy.real.dtype}; scale it down"
            )
        check_values(self.name, copy, growth=self.growth)
        return copy


class Samples(Port):
    """`(*axes, samples)`."""

    def convert(self, value: Any, dtype: DType, *_: object) -> Array:
        samples = as_real(self.name, value)
        if samples.ndim == 0 or samples.shape[:-1] != self.axes:
            transposed = samples.shape[1:] == self.axes and samples.ndim == 2
            raise ValueError(
                f"{self.name} has shape {samples.shape}, but with "
                f"channels={self.axes[0] if self.axes else None} it must be "
                f"{_shown(*self.axes, 'samples')}{'; transpose it' if transposed else ''}"
            )
        return self._copied(samples, np.empty(samples.shape, dtype))


@dataclass(frozen=True, kw_only=True)
class Frames(Port):
    """`(*axes, bins, frames)`, complex."""

    bins: int
    #: If there is any, a real array is refused with it. Otherwise that is made complex.
    advice_if_real: str = ""

    def convert(self, value: Any, dtype: DType, count: int | None, *_: object) -> Array:
        frames = as_inexact(self.name, value)
        if self.advice_if_real and frames.dtype.kind != "c":
            raise TypeError(
                f"{self.name} must be complex, but has dtype {frames.dtype}; {self.advice_if_real}"
            )
        self._check_shape(frames, count)
        return self._copied(frames, empty_spectrogram(frames.shape, COMPLEX[dtype]))

    def _check_shape(self, frames: Array, count: int | None, meaning: str = "") -> None:
        shape = (*self.axes, self.bins)
        if frames.shape[:-1] != shape or count not in (None, frames.shape[-1]):
            transposed = frames.ndim == len(shape) + 1 and frames.shape[-1] == self.bins
            raise ValueError(
                f"{self.name} has shape {frames.shape}, but must be "
                f"{_shown(*shape, 'frames' if count is None else count)}{meaning}"
                f"{TRANSPOSE_ADVICE if transposed else ''}"
            )


class Estimates(Frames):
    """`(sources, ..., bins, frames)`: magnitudes, or complex."""

    def convert(
        self, value: Any, dtype: DType, count: int | None, was_complex: object = None, *_: object
    ) -> Array:
        frames = as_inexact(self.name, value)
        if self.axes[0] == 1 and frames.ndim == len(self.axes) + 1:
            frames = frames[None]  # one source, as a denoiser gives it
        self._check_shape(frames, count, ", which is (sources, ..., bins, frames)")
        is_complex = frames.dtype.kind == "c"
        if was_complex not in (None, is_complex):
            raise TypeError(
                f"{self.name} must be real every time or complex every time, but changed"
            )
        copy = empty_spectrogram(frames.shape, COMPLEX[dtype] if is_complex else dtype)
        return self._copied(frames, copy, magnitude=not is_complex)


class Ports(NamedTuple):
    input: Port
    output: Port
    #: What an estimator answers, or what comes with the frames.
    given: Port | None = None

    @staticmethod
    def check_memory(nbytes: float) -> None:
        check_memory("a stream with these settings", nbytes)


def channel_axes(channels: int | None) -> tuple[int, ...]:
    """The axes that a stream's `channels` argument asks for."""
    return () if channels is None else (as_integer("channels", channels, 1, MAX_CHANNELS),)


def _shown(*sizes: int | str) -> str:
    return f"({', '.join(map(str, sizes))}{',' if len(sizes) == 1 else ''})"
