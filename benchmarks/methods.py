"""The separators that are compared. A line here adds a row to each report."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import phasefast as pf

type Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Method:
    separate: Callable[..., Samples]
    #: The frames that it waits for, or None if it needs the whole signal.
    lookahead: int | None
    #: Whether it is there only for comparison, and left out of the advice.
    baseline: bool = False


def mixture_phase(x: Samples, V: Samples, **framing: int) -> Samples:
    phase = np.angle(pf.stft(x, **framing))
    return pf.istft(V * np.exp(1j * phase), length=x.shape[-1], **framing)


no_lookahead = partial(pf.online_misi, lookahead=0, n_iter=15)

METHODS = {
    "mixture's phase": Method(mixture_phase, 0, baseline=True),
    "Wiener": Method(pf.wiener, 0),
    "anisotropic Wiener": Method(pf.anisotropic_wiener, 0),
    "consistent Wiener": Method(partial(pf.consistent_wiener, kappa=0), None),
    "consistent anisotropic Wiener": Method(pf.consistent_wiener, None),
    "PU-Iter": Method(pf.pu_iter, 0),
    "MISI, classic": Method(partial(pf.misi, classic=True), None, baseline=True),
    "MISI": Method(pf.misi, None),
    "MISI, Kullback-Leibler": Method(pf.beta_misi, None),
    "online MISI, lookahead 0, classic": Method(
        partial(no_lookahead, classic=True), 0, baseline=True
    ),
    "online MISI, lookahead 0": Method(no_lookahead, 0),
    "online MISI, lookahead 1, classic": Method(
        partial(pf.online_misi, classic=True), 1, baseline=True
    ),
    "online MISI, lookahead 1": Method(pf.online_misi, 1),
}

CHOICES = {name: method for name, method in METHODS.items() if not method.baseline}
