"""The separators, for streams and for calls that take one by its name.

Each puts itself here with the decorator `separator`, when the package imports it.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast._transform.framing import FramingOptions

#: `separator(mixture, magnitudes, **framing)`
type Separator = Callable[..., Array]


class FrameMethod(NamedTuple):
    """A separator that goes frame by frame, in src/cpp/methods/`kernel`.cpp."""

    kernel: str
    #: Checks its options, and returns what the kernel reads.
    settings: Callable[..., tuple[Any, ...]]
    options: tuple[str, ...] = ()


SEPARATORS: dict[str, Separator] = {}

#: By the name that `stream.Separator` takes. None is the estimator's own output.
FRAME_METHODS: dict[str | None, FrameMethod] = {None: FrameMethod("own_output", tuple)}

_NOT_SUMMING: set[str] = set()


def separator[Function: Separator](
    *,
    stream: Callable[..., tuple[Any, ...]] | None = None,
    stream_name: str | None = None,
    sums_to_mixture: bool = True,
) -> Callable[[Function], Function]:
    """Registers a function. With `stream`, its `FrameMethod.settings`, streams can run it too."""

    def register(function: Function) -> Function:
        name = function.__name__
        SEPARATORS[name] = function
        if stream:
            options = tuple(inspect.signature(stream).parameters)
            FRAME_METHODS[stream_name or name] = FrameMethod(name, stream, options)
        if not sums_to_mixture:
            _NOT_SUMMING.add(name)
        return function

    return register


def summing_separator(name: str) -> Separator:
    """If the separator leaves an error, that is then shared out."""
    separate = SEPARATORS[name]

    def summing(mixture: Array, magnitudes: Array, **framing: Unpack[FramingOptions]) -> Array:
        sources = separate(mixture, magnitudes, **framing)
        error = mixture - sources.sum(0)
        shared: Array = sources + SEPARATORS["wiener"](error, np.abs(magnitudes), **framing)
        return shared

    return summing if name in _NOT_SUMMING else separate
