"""From amplitudes to decibels, and from seconds to samples."""

import math

import numpy as np

from phasefast._runtime.arrays import Array


def decibels(amplitude: float) -> float:
    return 20 * math.log10(amplitude) if amplitude else -math.inf


def rms_db(samples: Array) -> float:
    return decibels(math.sqrt(np.square(samples, dtype=np.float64).mean()))


def window_length(seconds: float, rate: float) -> int:
    """The power of two that is nearest to a duration."""
    return 1 << max(round(float(np.log2(seconds * rate))), 4)
