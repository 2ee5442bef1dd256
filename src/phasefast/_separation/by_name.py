"""The separators, for calls that take one by its name."""

from collections.abc import Callable
from typing import Unpack

import numpy as np

from phasefast._runtime.arrays import Array
from phasefast._separation.beta_misi import beta_misi
from phasefast._separation.misi import misi, online_misi
from phasefast._separation.pu_iter import pu_iter
from phasefast._separation.wiener import anisotropic_wiener, consistent_wiener, wiener
from phasefast._transform.framing import FramingOptions

#: `separator(mixture, magnitudes, **framing)`
type Separator = Callable[..., Array]

_ALL: tuple[Separator, ...] = (
    wiener,
    anisotropic_wiener,
    consistent_wiener,
    misi,
    online_misi,
    beta_misi,
    pu_iter,
)
SEPARATORS = {separator.__name__: separator for separator in _ALL}


def summing_separator(name: str) -> Separator:
    """PU-Iter alone leaves an error, which is then shared out."""
    return _summing_pu_iter if name == "pu_iter" else SEPARATORS[name]


def _summing_pu_iter(mixture: Array, magnitudes: Array, **framing: Unpack[FramingOptions]) -> Array:
    sources = pu_iter(mixture, magnitudes, **framing)
    shared: Array = sources + wiener(mixture - sources.sum(0), np.abs(magnitudes), **framing)
    return shared
