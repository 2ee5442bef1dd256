"""Fast tools for the phase of audio: STFT, rotation, phase recovery and source separation."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from phasefast._phase.declick import declick
from phasefast._phase.griffinlim import griffinlim
from phasefast._phase.reconstruct import reconstruct
from phasefast._phase.sinusoidal import sinusoidal_frequencies, sinusoidal_phase
from phasefast._runtime.config import __version__, show_config
from phasefast._runtime.threads import get_num_threads, set_num_threads
from phasefast._separation.beta_misi import beta_misi
from phasefast._separation.misi import misi, online_misi
from phasefast._transform.rotation import hilbert, rotate
from phasefast._transform.stft import istft, stft

if TYPE_CHECKING:
    from phasefast import metrics, reference, stream

__all__ = [
    "__version__",
    "beta_misi",
    "declick",
    "get_num_threads",
    "griffinlim",
    "hilbert",
    "istft",
    "metrics",
    "misi",
    "online_misi",
    "reconstruct",
    "reference",
    "rotate",
    "set_num_threads",
    "show_config",
    "sinusoidal_frequencies",
    "sinusoidal_phase",
    "stft",
    "stream",
]

_SUBMODULES = ("metrics", "reference", "stream", "torch")


def __getattr__(name: str) -> ModuleType:
    """Imports a submodule when it is first used, to keep `import phasefast` quick."""
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
