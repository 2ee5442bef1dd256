"""Noise tracking (Gerkmann and Hendriks, 2012) with a decision-directed Wiener gain."""

import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from phasefast._denoise import checked
from phasefast._runtime.arrays import Array, as_spectrogram, check_values
from phasefast.reference._noise_floor import NoiseFloor
from phasefast.reference._transform import istft, stft
from phasefast.stream._denoiser import LIMIT_DB
from phasefast.stream._noise_tracker import as_complex, as_timing

#: Time constants, in seconds.
NOISE_TIME, SPEECH_TIME = 0.5, 0.08
#: Power ratios: that of speech where it is present, the least assumed of it, one at which speech is
#: certain, and a cap.
TYPICAL_SNR, LEAST_SNR, CERTAIN_SNR, GREATEST_SNR = 31.6, 0.003, 40, 1e12
#: How far the noise may rise over its floor.
GREATEST_SWELL = 2.5


class NoiseTracker:
    """`phasefast.stream.NoiseTracker` in numpy."""

    def __init__(self, sample_rate: float = 16000, hop_length: int = 128) -> None:
        self._rate, self._hop = as_timing(sample_rate, hop_length)
        self.reset()

    def reset(self) -> None:
        self._channels: list[tuple[NoiseFloor, _Gain]] = []

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __call__(self, frames: ArrayLike) -> Array:
        frames = as_spectrogram("frames", as_complex(frames))
        check_values("frames", frames)
        rows = frames.reshape(-1, *frames.shape[-2:])
        self._channels = self._channels or [
            (NoiseFloor(len(row), self._rate, self._hop, False), _Gain(self._hop / self._rate))
            for row in rows
        ]
        priors = [
            gain.priors(row, _floors(finder, row))
            for row, (finder, gain) in zip(rows, self._channels, strict=True)
        ]
        prior = np.reshape(priors, frames.shape)
        rest = np.abs(frames) / (1 + prior)
        return np.array([rest * prior, rest], frames.real.dtype)


def denoise(
    x: ArrayLike, sample_rate: float, *, limit_db: float = LIMIT_DB, noise: ArrayLike | None = None
) -> Array:
    """`phasefast.denoise` in numpy."""
    x, framing, settings = checked(x, sample_rate, limit_db, noise)
    n_fft, hop, rate = framing.n_fft, framing.hop_length, settings.sample_rate
    known = settings.floor
    cleaned = np.empty_like(x)
    for row, index in enumerate(np.ndindex(x.shape[:-1])):
        X = stft(np.pad(x[index], (0, n_fft)), n_fft=n_fft)
        if known is None:
            finder = NoiseFloor(len(X), rate, hop, True)
            floors = _floors(finder, np.pad(X, [(0, 0), (0, finder.delay)]))[finder.delay :]
        else:
            floors = [known[row]] * X.shape[1]
        prior = _Gain(hop / rate).priors(X, floors)
        gains = np.maximum(prior / (1 + prior), settings.least_gain)
        cleaned[index] = istft(X * gains, n_fft=n_fft)[: x.shape[-1]]
    return cleaned


def _floors(finder: NoiseFloor, frames: Array) -> list[Array]:
    floors = []
    for frame in frames.T:
        floors.append(finder.floor)
        finder.add(frame)
    return floors


class _Gain:
    """One channel's noise and speech, in float64."""

    def __init__(self, hop_seconds: float) -> None:
        self._noise_rate, self._speech_rate = -np.expm1(
            -hop_seconds / np.array([NOISE_TIME, SPEECH_TIME])
        )
        self._noise = self._speech = np.zeros(1)

    def priors(self, frames: Array, floors: list[Array]) -> Array:
        """The next frames' ratios of speech to noise, in power."""
        return np.stack([self._prior(*each) for each in zip(frames.T, floors, strict=True)], -1)

    def _prior(self, frame: Array, floor: Array) -> Array:
        level = np.abs(frame.astype(complex))
        noise = np.clip(self._noise, floor, GREATEST_SWELL * floor)
        snr = np.minimum(_snr(level, noise), CERTAIN_SNR)
        presence = 1 / (1 + (1 + TYPICAL_SNR) * np.exp(-snr * TYPICAL_SNR / (1 + TYPICAL_SNR)))
        rate = (level > 0) * self._noise_rate * (1 - presence)
        self._noise = np.minimum(noise * np.sqrt(1 - rate + rate * snr), GREATEST_SWELL * floor)

        recent, now = _snr(self._speech, self._noise), np.maximum(_snr(level, self._noise) - 1, 0)
        prior: Array = np.maximum(recent + self._speech_rate * (now - recent), LEAST_SNR)
        self._speech = level * (prior / (1 + prior))
        return prior


def _snr(level: Array, noise: Array) -> Array:
    with np.errstate(over="ignore"):
        ratio = level / np.maximum(noise, np.finfo(noise.dtype).tiny)
    snr: Array = np.minimum(ratio, GREATEST_SNR**0.5) ** 2
    return snr
