"""Block-by-block processing, for audio callbacks and for signals too long to hold.

Each stream has `process`, `flush` (which returns what was held back, and resets) and `reset`.
However the input is cut into blocks, the joined output is that of the offline function. A call that
fails leaves the stream as it was.
"""

from phasefast.stream._denoiser import Denoiser
from phasefast.stream._effect import Effect
from phasefast.stream._noise_tracker import NoiseTracker
from phasefast.stream._rotator import Rotator
from phasefast.stream._separators import OnlineMISI, Separator
from phasefast.stream._transforms import ISTFT, STFT

__all__ = [
    "ISTFT",
    "STFT",
    "Denoiser",
    "Effect",
    "NoiseTracker",
    "OnlineMISI",
    "Rotator",
    "Separator",
]
