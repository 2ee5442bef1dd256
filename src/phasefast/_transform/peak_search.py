"""The angle with the lowest peak, for a signal that passes by once, in blocks.

Rotated by theta, a sample is `d + a cos(theta) - h sin(theta)`. Its three parts are `d`, which no
rotation changes, the rest `a`, and the Hilbert transform `h`. The peak as a function of the angle
is the upper envelope of these sinusoids, and few samples are loud enough ever to touch it.
"""

import numpy as np

from phasefast._runtime.arrays import COMPLEX, Array

#: The distance between the angles that are tried, and the share by which a peak may be misjudged.
#: Each costs about 0.003 dB.
_STEP, _TOLERANCE = np.radians(0.02), 3e-4
#: A limited or periodic signal has more loud samples than this, and they are then thinned.
_MOST_SAMPLES = 1 << 16
#: Samples whose phases share one of this many arcs peak at nearly the same angle.
_ARCS = 1 << 13


class PeakSearch:
    """Holds the samples that can set the peak at some angle from `-widest` to `widest`."""

    def __init__(self, widest: float) -> None:
        self._angles = np.linspace(-widest, widest, 2 * round(widest / _STEP) + 1)
        self._weights = _weights(self._angles)
        #: At each angle, the peak of the samples tried so far. The signal's is no lower.
        self._floor = np.zeros(len(self._angles))
        self._loud = np.zeros((3, 0))

    def add(self, parts: Array) -> None:
        """Takes `d`, `a` and `h` of some more samples, as `(3, ...)`."""
        new = self._within_reach(parts.reshape(3, -1))
        if new.size:
            self._loud = np.concatenate([self._loud, new], axis=1)
            self._raise_floor()
            self._loud = self._within_reach(self._loud)
            if self._loud.shape[1] > _MOST_SAMPLES:
                self._loud = _thinned(self._loud)

    def best_angle(self) -> float:
        """It is 0 unless another is clearly better."""
        best = float(self._angles[self._floor.argmin()])
        return best if self.peak_at(best) * (1 + _TOLERANCE) < self.peak_at(0) else 0.0

    def peak_at(self, theta: float) -> float:
        floor = np.interp(theta, self._angles, self._floor)
        return float(np.abs(_weights(np.array(theta)) @ self._loud).max(initial=floor))

    def _within_reach(self, parts: Array) -> Array:
        """The samples that some angle would make louder than the lowest peak."""
        reach = np.abs(_analytic(parts)) + np.abs(parts[0])
        return parts[:, np.flatnonzero(reach > float(self._floor.min()) * (1 + _TOLERANCE))]

    def _raise_floor(self) -> None:
        """Adds the loudest sample at the floor's lowest point, until the peak there is known."""
        while True:
            lowest = self._floor.argmin()
            levels = np.abs(self._weights[lowest] @ self._loud)
            loudest = levels.argmax()
            if levels[loudest] <= self._floor[lowest] * (1 + _TOLERANCE):
                return
            self._floor = np.maximum(self._floor, np.abs(self._weights @ self._loud[:, loudest]))
            self._floor[lowest] = levels[loudest]  # whatever the rounding, the search goes on


def _weights(theta: Array) -> Array:
    return np.stack([np.ones_like(theta), np.cos(theta), -np.sin(theta)], axis=-1)


def _analytic(parts: Array) -> Array:
    analytic = np.empty(parts.shape[1], COMPLEX[parts.dtype])
    analytic.real, analytic.imag = parts[1:]
    return analytic


def _thinned(parts: Array) -> Array:
    """Of each arc's samples, those that go highest and lowest at their crest and 60° from it."""
    analytic = _analytic(parts)
    swing, arc = np.abs(analytic), (np.angle(analytic) * (_ARCS / 2 / np.pi) + _ARCS).astype(int)
    arc %= _ARCS
    kept = []
    for offset_weight in (-2, -1, 1, 2):
        level = swing + offset_weight * parts[0]
        highest, winner = np.full(_ARCS, -np.inf), np.zeros(_ARCS, int)
        np.maximum.at(highest, arc, level)
        tied = np.flatnonzero(level == highest[arc])
        winner[arc[tied]] = tied
        kept.append(winner)
    return parts[:, np.unique(kept)]
