"""Access to the libraries that are timed beside ours. One that is not installed is skipped."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import pytest

import phasefast as pf

#: Both have the same calls.
OURS = {"phasefast": pf, "reference": pf.reference}


def installed(name: str) -> ModuleType:
    module = pytest.importorskip(name)
    if name in ("torch", "specux"):
        module.set_num_threads(1)
    return module


def torch_transforms(
    n_fft: int, hop_length: int, length: int, dtype: str
) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """`torch.stft` and `torch.istft` with librosa's conventions, for at most one leading axis."""
    torch = installed("torch")
    window = torch.hann_window(n_fft, dtype=getattr(torch, dtype))

    def stft(x: Any) -> Any:
        return torch.stft(
            x, n_fft, hop_length, window=window, pad_mode="constant", return_complex=True
        )

    def istft(spectra: Any) -> Any:
        return torch.istft(spectra, n_fft, hop_length, window=window, length=length)

    return stft, istft
