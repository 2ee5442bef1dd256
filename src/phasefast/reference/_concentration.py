"""How well the sinusoidal model fits a signal's phase."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from phasefast._phase.sinusoidal import spectrogram_arguments
from phasefast._phase.von_mises import concentration
from phasefast._runtime.arrays import Array
from phasefast._transform.framing import FramingOptions
from phasefast.reference._elementwise import ratio
from phasefast.reference._phase import is_peak, rotations

if TYPE_CHECKING:
    from typing_extensions import Unpack


def phase_concentration(spectrogram: ArrayLike, **framing: Unpack[FramingOptions]) -> Array:
    """`phasefast.phase_concentration` in numpy."""
    spectrogram, frames = spectrogram_arguments(spectrogram, framing)
    S = spectrogram.swapaxes(-1, -2)
    V = np.abs(S)
    phasors, V = S * ratio(1, V), V[..., 1:, :]
    errors = phasors[..., 1:, :] * (phasors[..., :-1, :] * rotations(V, frames)).conj()

    peaks, chosen = is_peak(V), np.zeros(V.shape, bool)
    for neighbours in (np.s_[..., :-2], np.s_[..., 1:-1], np.s_[..., 2:]):
        chosen[neighbours] |= peaks
    chosen &= errors != 0  # zero has no phase
    cosines = (errors.real * chosen).sum((-2, -1), dtype=np.float64)
    return concentration(cosines / np.maximum(chosen.sum((-2, -1)), 1)).astype(V.dtype)
