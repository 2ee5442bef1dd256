"""The floor of the noise: minimum statistics (Martin, 2001) of a spectrum that notes hardly raise.

The reasons for the constants are in `src/cpp/stream/noise_survey.hpp` and `noise_floor.hpp`.
"""

import math

import numpy as np

from phasefast._runtime.arrays import Array

STEP_SECONDS, SPAN_SECONDS, SHORTEST_SPAN, LONGEST_SPAN, HALVINGS = 0.064, 2.5, 4, 64, 2
LEAST_REACH, GREATEST_REACH, HERTZ_PER_REACH = 4, 16, 200
BIAS_OF_LOG, BIAS_OF_LEAST, BIAS_OF_FEW = np.euler_gamma / 2, 1.3, 0.06
CALIBRATION_HERTZ, LEAST_GAIN = 5000, 1e-3
BAND_EDGES = (1000, 2500, 5000)
GLIMPSES_PER_REST, RESTING_RATIO, LEAST_SHARED_TRUST, CONVINCING_REST = 10, 1.26, 0.316, 7
HUM_PROMINENCE, HUM_DRIFT, HUM_CONTRAST, NOISE_CREST = 1.5, 1.4, 2, 2.5


class NoiseFloor:
    """For one channel, in float64."""

    def __init__(self, bins: int, sample_rate: float, hop_length: int, look_ahead: bool) -> None:
        self._step = max(_nearest(STEP_SECONDS * sample_rate / hop_length), 1)
        glimpses = _nearest(SPAN_SECONDS * sample_rate / (self._step * hop_length))
        self._span = min(max(glimpses, SHORTEST_SPAN), LONGEST_SPAN)
        self._halvings = 0 if look_ahead else HALVINGS
        self._hertz = np.arange(bins) * (sample_rate / (2 * max(bins - 1, 1)))
        self._hop_seconds = hop_length / sample_rate
        self._frames: list[Array] = [np.zeros(bins, complex)] * self._step
        #: The newest first: each bin's mean magnitude and bound, or None for silence.
        self._glimpses: list[Array | None] = []
        self._hum = np.zeros(bins)
        #: The oldest first. The frames of a step wait for as many steps as there are floors.
        self._floors = np.zeros((self._span + 1 if look_ahead else 1, bins))
        self.delay = len(self._floors) * self._step if look_ahead else 0

    @property
    def floor(self) -> Array:
        """That of the frame `delay` before the next."""
        floor: Array = self._floors[0]
        return floor

    def add(self, frame: Array) -> None:
        self._frames.append(frame.astype(complex))
        if len(self._frames) < 2 * self._step:
            return
        self._glimpses = [self._glimpse(np.array(self._frames)), *self._glimpses][: self._span]
        del self._frames[: self._step]
        self._floors = np.r_[self._floors[1:], np.zeros_like(self._floors[:1])]
        for halving in range(self._halvings + 1):
            heard = [each for each in self._glimpses[: self._span >> halving] if each is not None]
            if heard:
                means, bounds = np.swapaxes(heard, 0, 1)
                least = bounds.min(0) * (len(heard) / self._span) ** BIAS_OF_FEW
                if halving == 0:
                    self._find_hum(means, least)
                floor = np.maximum(least, self._hum)
                self._floors = np.maximum(self._floors, floor * self._trust(means, floor))

    def _glimpse(self, frames: Array) -> Array | None:
        if not frames.any(-1).all():
            return None
        times = np.arange(len(frames)) + 0.5
        weights = np.sin(np.pi * times / len(frames)) ** 2 / self._step
        centres = np.exp(-2j * np.pi * np.outer(times * self._hop_seconds, self._hertz))
        means, fine = weights @ np.abs(frames), np.abs(weights @ (frames * centres))
        tiny = np.finfo(float).tiny
        ratios = (fine / np.maximum(means, tiny))[self._hertz < CALIBRATION_HERTZ]

        bins = np.arange(len(means))
        reach = np.minimum(LEAST_REACH + self._hertz / HERTZ_PER_REACH, GREATEST_REACH).astype(int)
        begin, end = np.maximum(bins - reach, 0), np.minimum(bins + reach + 1, len(bins))
        totals = np.r_[0, np.log(np.maximum(fine / means.max(), tiny)).cumsum()]
        logs = (totals[end] - totals[begin]) / (end - begin)
        bounds = np.exp(logs + BIAS_OF_LOG + BIAS_OF_LEAST / np.sqrt(end - begin))
        return np.array(
            [means, np.minimum(bounds / max(ratios.mean(), LEAST_GAIN), 1) * means.max()]
        )

    def _find_hum(self, means: Array, floor: Array) -> None:
        halves = means[: (len(means) + 1) // 2].min(0), means[len(means) // 2 :].min(0)
        lowest = means.min(0)
        is_tone = lowest > HUM_PROMINENCE * floor
        others = ~is_tone * np.maximum(means.max(0) - NOISE_CREST * floor, 0)
        self._hum = np.minimum(self._hum, lowest)
        if len(means) == self._span and _rms(others) > HUM_CONTRAST * _rms(is_tone * lowest):
            is_steady = np.maximum(*halves) < HUM_DRIFT * lowest
            self._hum = np.maximum(self._hum, (is_tone & is_steady) * lowest)

    def _trust(self, means: Array, floor: Array) -> Array:
        bands = np.searchsorted(BAND_EDGES, self._hertz, "right")
        trust, rests = np.ones(len(floor)), np.ones(len(means), bool)
        for band in (bands == number for number in np.unique(bands)):
            levels, ceiling = _rms(means[:, band]), RESTING_RATIO * _rms(floor[band])
            rests &= levels <= ceiling
            if ceiling < (rest := np.sort(levels)[len(means) // GLIMPSES_PER_REST]):
                trust[band] = (ceiling / rest) ** 4
        evidence = max(len(means) / self._span, min(rests.sum() / CONVINCING_REST, 1) ** 3)
        shared: float = max(trust.min(), LEAST_SHARED_TRUST) * evidence
        return trust * shared


def _nearest(value: float) -> int:
    return math.floor(value + 0.5)


def _rms(values: Array) -> Array:
    rms: Array = np.hypot.reduce(values, -1) / math.sqrt(values.shape[-1])
    return rms
