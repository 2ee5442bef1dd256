"""Noise tracking (Gerkmann and Hendriks, 2012) with a decision-directed Wiener gain."""

import numpy as np
from numpy.typing import ArrayLike

from phasefast._runtime.arrays import Array, as_spectrogram, check_values
from phasefast.stream._noise_tracker import hop_seconds

#: In seconds: the start that is taken for noise, and three time constants.
WARM_UP_TIME, NOISE_TIME, PRESENCE_TIME, SPEECH_TIME = 0.1, 0.2, 0.5, 0.1
#: Power ratios: that of speech where it is present, the least assumed of it, and a cap.
TYPICAL_SNR, LEAST_SNR, GREATEST_SNR = 31.6, 0.003, 1e12
#: A bin that has seemed to be speech for long is doubted, so that a rise in the noise is followed.
GREATEST_PRESENCE = 0.8


class NoiseTracker:
    """`phasefast.stream.NoiseTracker` in numpy."""

    def __init__(self, sample_rate: float = 16000, hop_length: int = 128) -> None:
        self._seconds = hop_seconds(sample_rate, hop_length)
        self.reset()

    def reset(self) -> None:
        self._state: Array | None = None

    def __call__(self, frames: ArrayLike) -> Array:
        frames = as_spectrogram("frames", frames)
        check_values("frames", frames)
        levels = np.moveaxis(np.abs(frames), -1, 0)
        return np.stack([self._split(level) for level in levels], axis=-1)

    def _rate(self, time_constant: float) -> float:
        return float(-np.expm1(-self._seconds / time_constant))

    def _split(self, level: Array) -> Array:
        if self._state is None:
            self._state = np.zeros((4, *level.shape), level.dtype)
        count, noise, mean_presence, speech = self._state
        heard, warm = level > 0, count >= np.ceil(WARM_UP_TIME / self._seconds)
        noise = np.where(count == 0, level, noise)

        snr = _snr(level, noise)
        presence = 1 / (1 + (1 + TYPICAL_SNR) * np.exp(-snr * TYPICAL_SNR / (1 + TYPICAL_SNR)))
        change = (heard & warm) * (presence - mean_presence) * self._rate(PRESENCE_TIME)
        mean_presence = mean_presence + change  # not in place: a copy may share the state
        stuck = mean_presence > GREATEST_PRESENCE
        presence = np.where(stuck, np.minimum(presence, GREATEST_PRESENCE), presence)
        rate = heard * np.where(warm, self._rate(NOISE_TIME) * (1 - presence), 1 / (count + 1))
        noise = noise * np.sqrt(1 - rate + rate * snr)

        recent, now = _snr(speech, noise), np.maximum(_snr(level, noise) - 1, 0)
        prior = np.maximum(recent + self._rate(SPEECH_TIME) * (now - recent), LEAST_SNR)
        rest = level / (1 + prior)
        self._state = np.array([count + (heard & ~warm), noise, mean_presence, rest * prior])
        return np.array([rest * prior, rest])


def _snr(level: Array, noise: Array) -> Array:
    with np.errstate(over="ignore"):
        ratio = level / np.maximum(noise, np.finfo(noise.dtype).tiny)
    snr: Array = np.minimum(ratio, GREATEST_SNR**0.5) ** 2
    return snr
