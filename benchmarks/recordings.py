"""Single recordings, for the experiments on one signal."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray


def read_mono(path: Path, seconds: float, dtype: str) -> tuple[NDArray[np.floating], int]:
    """At most the first `seconds`, and the sample rate."""
    with soundfile.SoundFile(path) as file:
        samples = file.read(round(seconds * file.samplerate), dtype, always_2d=True)
        return samples.mean(1), file.samplerate
