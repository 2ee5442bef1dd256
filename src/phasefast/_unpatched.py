"""librosa's own functions, where pickle can find them while `patch_librosa` has taken their names.

The patch sets them here. A process that loads such a pickle without the patch gets librosa's.
"""

import importlib
from typing import Any

#: The functions that are patched, and the module that defines each.
HOMES = {
    "stft": "librosa.core.spectrum",
    "istft": "librosa.core.spectrum",
    "griffinlim": "librosa.core.spectrum",
    "melspectrogram": "librosa.feature.spectral",
}


def __getattr__(name: str) -> Any:
    if name in HOMES:
        return getattr(importlib.import_module(HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
