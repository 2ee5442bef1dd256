"""The stretcher's arguments, checked, and as its kernel takes them."""

import bisect
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_array, as_waveform, check_values
from phasefast._runtime.limits import check_result
from phasefast._runtime.scalars import as_flag, as_number
from phasefast._transform.framing import Framing

#: The least and the greatest `rate`, and `n_steps`.
RATES, STEPS = (0.25, 4.0), (-24.0, 24.0)

#: The hops whose three frames all have quick transforms, and the one wanted, in seconds.
_HOPS = sorted(hop << octave for hop in (24, 72) for octave in range(9))
_HOP_SECONDS = 384 / 44100
_BETWEEN_HOPS = [math.sqrt(a * b) for a, b in itertools.pairwise(_HOPS)]


class StretchSettings(NamedTuple):
    sample_rate: float
    preserve_formants: bool
    rate: float = 1.0
    pitch: float = 1.0  #: the ratio of frequencies
    #: For each frame, instead of the two above: the input's sample at its centre, and its pitch.
    positions: Array | None = None
    pitches: Array | None = None
    #: Whether it is the pitch that may change in a stream, or else the rate.
    controls_pitch: bool = False

    @staticmethod
    def of(name: str, sample_rate: float, preserve_formants: bool) -> StretchSettings:
        """`name` is what the caller calls the sample rate."""
        hertz = as_number(name, sample_rate, 1000, 1e6)
        return StretchSettings(hertz, as_flag("preserve_formants", preserve_formants))

    @property
    def hop(self) -> int:
        return _HOPS[bisect.bisect(_BETWEEN_HOPS, _HOP_SECONDS * self.sample_rate)]

    @property
    def framing(self) -> Framing:
        """That of the output. The kernel analyses longer frames."""
        return Framing.of(n_fft=3 * self.hop, hop_length=self.hop, window="sqrt_hann")

    @property
    def growth(self) -> float:
        """More than any value on the way is of the input's peak: the sum of a long frame, for each
        of many channels, or raised by a formant, and then summed again."""
        return 2.0**12 * self.hop**2


def pitch_of(n_steps: float) -> float:
    return float(np.exp2(as_number("n_steps", n_steps, *STEPS) / 12))


def stretch_arguments(
    y: ArrayLike, sr: float, rate: ArrayLike, n_steps: ArrayLike, preserve_formants: bool
) -> tuple[Array, int, StretchSettings]:
    """The samples, the length of the result, and the settings."""
    samples = as_waveform("y", y)
    settings = StretchSettings.of("sr", sr, preserve_formants)
    rates, steps = _curve("rate", rate, *RATES), _curve("n_steps", n_steps, *STEPS)
    check_values("y", samples, growth=settings.growth)
    settings = settings._replace(rate=float(rates[-1]), pitch=float(np.exp2(steps[-1] / 12)))
    count = samples.shape[-1]
    # Where each of the input's equal parts ends in the output.
    ends = (count / len(rates) / rates).cumsum()
    length = round(float(ends[-1]))
    check_result((*samples.shape[:-1], length), samples.itemsize)
    if count and len(rates) + len(steps) > 2:
        centres = np.arange(ends[-1] // settings.hop + 1) * settings.hop
        positions = np.interp(centres, np.append(0, ends), np.linspace(0, count, len(ends) + 1))
        if len(rates) > 1:
            settings = settings._replace(positions=positions)
        if len(steps) > 1:
            parts = np.minimum(positions * len(steps) // count, len(steps) - 1).astype(int)
            settings = settings._replace(pitches=np.exp2(steps[parts] / 12))
    return samples, length, settings


def _curve(name: str, value: ArrayLike, low: float, high: float) -> Array:
    """One value, or one for each of equal parts of the input."""
    values = as_array(name, value)
    if values.ndim == 0:
        return np.array([as_number(name, value, low, high)])
    if values.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, but has dtype {values.dtype}")
    if values.ndim > 1 or not values.size:
        raise ValueError(
            f"{name} must be a number, or a row of them over time, but has shape {values.shape}"
        )
    if (outside := ~((values >= low) & (values <= high))).any():
        raise ValueError(
            f"{name} must be from {low:g} to {high:g}, but "
            f"{name}[{outside.argmax()}] is {values[outside.argmax()]:g}"
        )
    return values[: 1 if (values == values[0]).all() else None].astype(np.float64)
