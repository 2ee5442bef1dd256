"""pghipy, with librosa's conventions."""

from typing import Any

import numpy as np
from peers import installed

import phasefast as pf


def pghipy_signal(magnitude: Any, length: int, hop_length: int | None = None) -> Any:
    """pghipy's phases for one spectrogram with a Hann window, inverted by our `istft`."""
    n_fft = 2 * (len(magnitude) - 1)
    hop_length = hop_length or n_fft // 4
    gamma = 0.25645 * n_fft**2  # the fit to a Hann window that PGHI's authors give
    phase = installed("pghipy").pghi(magnitude.T.astype(float), n_fft, hop_length, gamma).T
    spectra = magnitude * np.exp(1j * phase.astype(magnitude.dtype))
    return pf.istft(spectra, hop_length=hop_length, length=length)
