"""The library's separators, by the names that the commands give them."""

from collections.abc import Callable
from typing import Unpack

import numpy as np

import phasefast as pf
from phasefast._runtime.arrays import Array
from phasefast._transform.framing import FramingOptions
from phasefast.nmf import PHASE_METHODS

SEPARATORS = tuple(name.replace("_", "-") for name in PHASE_METHODS)


def summing_separator(name: str) -> Callable[..., Array]:
    """One of `SEPARATORS`. PU-Iter alone leaves an error, which is then shared out."""
    separator: Callable[..., Array] = getattr(pf, name.replace("-", "_"))
    if separator is not pf.pu_iter:
        return separator

    def pu_iter(mixture: Array, magnitudes: Array, **framing: Unpack[FramingOptions]) -> Array:
        sources = pf.pu_iter(mixture, magnitudes, **framing)
        shared: Array = sources + pf.wiener(mixture - sources.sum(0), np.abs(magnitudes), **framing)
        return shared

    return pu_iter
