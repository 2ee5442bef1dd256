"""The sounds of one trial, made as in Krishnan and Condit-Schultz's experiment."""

from dataclasses import dataclass

import click
import numpy as np

import phasefast as pf
from phasefast._cli.files import Audio
from phasefast._runtime.arrays import Array

TAPER_SECONDS = 0.1
#: The higher of a pair's peaks. It leaves room for the browser's resampling.
PEAK = 10 ** (-3 / 20)
#: An excerpt counts as silent if it has less than this share of the loudest one's energy.
_SILENT = 0.1
_LOWEST_RATE = 8000


@dataclass(frozen=True)
class Pair:
    original: Array
    rotated: Array
    start: int  #: the excerpt's first sample in the recording
    theta: float


def make_pair(audio: Audio, seconds: float, rng: np.random.Generator) -> Pair:
    if audio.rate < _LOWEST_RATE:
        raise click.ClickException(
            f"{audio.path} is at {audio.rate} Hz, and browsers need not play under {_LOWEST_RATE}"
        )
    length, taper = round(seconds * audio.rate), round(TAPER_SECONDS * audio.rate)
    if audio.samples.shape[1] < length:
        raise click.ClickException(
            f"{audio.path} lasts {audio.samples.shape[1] / audio.rate:.3g} s, "
            f"less than an excerpt's {seconds:g} s (see --seconds)"
        )
    start, theta = _sounding_start(audio, length, taper, rng), rng.uniform(-np.pi, np.pi)
    excerpt = audio.samples[:, start : start + length].astype(np.float64)
    pair = np.array([excerpt, pf.rotate(excerpt, theta)])
    pair *= np.minimum(np.minimum(np.arange(length), np.arange(length)[::-1]) / taper, 1)
    original, rotated = pair * (PEAK / np.abs(pair).max())
    return Pair(original, rotated, start, theta)


def _sounding_start(audio: Audio, length: int, taper: int, rng: np.random.Generator) -> int:
    """Uniform over the excerpts that are not silent between their tapers."""
    samples = audio.samples
    centred = samples - np.median(samples, axis=1, keepdims=True)  # an offset is not a sound
    total = np.cumsum(np.r_[0, np.square(centred, dtype=np.float64).sum(0)])
    starts = np.arange(samples.shape[1] - length + 1)
    energy = total[starts + length - taper] - total[starts + taper]
    if not energy.any():
        raise click.ClickException(f"{audio.path} is silent")
    return int(rng.choice(starts[energy >= _SILENT * energy.max()]))
