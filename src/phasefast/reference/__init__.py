"""The kernels in plain numpy, to be read beside the papers and to test and time the fast ones.

Each function takes the same arguments as its namesake in `phasefast`, and shares its checks.
"""

# Inside this package spectra are `(..., frames, bins)`, the order in which numpy is fastest.

from phasefast.reference._beta_misi import beta_misi
from phasefast.reference._gaps import declick
from phasefast.reference._griffinlim import griffinlim
from phasefast.reference._misi import misi, online_misi
from phasefast.reference._noise_tracker import NoiseTracker, denoise
from phasefast.reference._pu_iter import pu_iter
from phasefast.reference._reconstruct import reconstruct
from phasefast.reference._rotation import hilbert, min_peak_angle, rotate
from phasefast.reference._sinusoidal import (
    detect_onsets,
    phase_concentration,
    sinusoidal_frequencies,
    sinusoidal_phase,
)
from phasefast.reference._spectrogram import melspectrogram, spectrogram
from phasefast.reference._suspects import find_clicks
from phasefast.reference._transform import istft, stft
from phasefast.reference._wiener import anisotropic_wiener, consistent_wiener, wiener

__all__ = [
    "NoiseTracker",
    "anisotropic_wiener",
    "beta_misi",
    "consistent_wiener",
    "declick",
    "denoise",
    "detect_onsets",
    "find_clicks",
    "griffinlim",
    "hilbert",
    "istft",
    "melspectrogram",
    "min_peak_angle",
    "misi",
    "online_misi",
    "phase_concentration",
    "pu_iter",
    "reconstruct",
    "rotate",
    "sinusoidal_frequencies",
    "sinusoidal_phase",
    "spectrogram",
    "stft",
    "wiener",
]
