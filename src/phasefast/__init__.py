"""Fast tools for the phase of audio: STFT, rotation, phase recovery and source separation."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

# Importing a separator registers it, so these come first, in the order that lists of them have.
# isort: off
from phasefast._separation.wiener import anisotropic_wiener, consistent_wiener, wiener
from phasefast._separation.misi import misi, online_misi
from phasefast._separation.beta_misi import beta_misi
from phasefast._separation.pu_iter import pu_iter

# isort: on
from phasefast._denoise import denoise
from phasefast._patch import patch_librosa
from phasefast._phase.clicks import find_clicks
from phasefast._phase.declick import declick
from phasefast._phase.griffinlim import griffinlim
from phasefast._phase.reconstruct import reconstruct
from phasefast._phase.sinusoidal import (
    detect_onsets,
    phase_concentration,
    sinusoidal_frequencies,
    sinusoidal_phase,
)
from phasefast._refining.refine import refine
from phasefast._runtime.config import __version__, show_config
from phasefast._runtime.threads import get_num_threads, set_num_threads
from phasefast._transform.augmentation import RandomRotation
from phasefast._transform.filterbank import mel_filterbank
from phasefast._transform.headroom import min_peak_angle
from phasefast._transform.rotation import hilbert, rotate
from phasefast._transform.spectrogram import melspectrogram, spectrogram
from phasefast._transform.stft import istft, stft

if TYPE_CHECKING:
    from phasefast import metrics, nmf, reference, stream
    from phasefast import torch as torch

__all__ = [
    "RandomRotation",
    "__version__",
    "anisotropic_wiener",
    "beta_misi",
    "consistent_wiener",
    "declick",
    "denoise",
    "detect_onsets",
    "find_clicks",
    "get_num_threads",
    "griffinlim",
    "hilbert",
    "istft",
    "mel_filterbank",
    "melspectrogram",
    "metrics",
    "min_peak_angle",
    "misi",
    "nmf",
    "online_misi",
    "patch_librosa",
    "phase_concentration",
    "pu_iter",
    "reconstruct",
    "reference",
    "refine",
    "rotate",
    "set_num_threads",
    "show_config",
    "sinusoidal_frequencies",
    "sinusoidal_phase",
    "spectrogram",
    "stft",
    "stream",
    "wiener",
]

# torch is not in __all__, so that `from phasefast import *` neither needs nor shadows PyTorch.
_SUBMODULES = ("metrics", "nmf", "reference", "stream", "torch")


def __getattr__(name: str) -> ModuleType:
    """Imports a submodule when it is first used, to keep `import phasefast` quick."""
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
