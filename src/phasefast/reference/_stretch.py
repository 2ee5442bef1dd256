"""Time stretching and pitch shifting. src/cpp/stretch gives the reasons for the constants.

Phases are in turns, frequencies in bins of the narrow frame, and times in its lengths.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from phasefast._runtime.arrays import Array
from phasefast._stretching.settings import StretchSettings, stretch_arguments

#: The long frame's bins that are used as they are, and the power that makes its window narrow.
_BASS, _NARROWING = 16, 5
_SHIFT = _BASS // 2


def time_stretch(
    y: ArrayLike,
    *,
    rate: ArrayLike,
    sr: float,
    n_steps: ArrayLike = 0,
    preserve_formants: bool = False,
) -> Array:
    """`phasefast.time_stretch` in numpy."""
    samples, length, settings = stretch_arguments(y, sr, rate, n_steps, preserve_formants)
    result = np.empty((*samples.shape[:-1], length), samples.dtype)
    for signal in np.ndindex(samples.shape[:-2]) if result.size else ():
        result[signal] = _stretched(np.atleast_2d(samples[signal]), length, settings)
    return result


def pitch_shift(
    y: ArrayLike, *, sr: float, n_steps: ArrayLike, preserve_formants: bool = False
) -> Array:
    """`phasefast.pitch_shift` in numpy."""
    return time_stretch(y, rate=1, sr=sr, n_steps=n_steps, preserve_formants=preserve_formants)


def _stretched(x: Array, length: int, settings: StretchSettings) -> Array:
    """Of one signal's `(channels, samples)`."""
    hop = settings.hop
    size, frames = hop // 3 * 32, length // hop + 3
    centres, rates, pitches = _course(settings, frames)
    level = float(np.abs(x).max()) or 1.0
    padded = np.pad(x.astype(np.float64) / level, [(0, 0), (size, 4 * size)])
    time = np.arange(-size, size) / size
    hann = np.cos(np.pi / 2 * time) ** 2
    bell = hann**_NARROWING

    def narrowed(long: Array) -> Array:
        return np.asarray(fft.rfft(fft.irfft(long) * fft.ifftshift(bell))[:, ::2])

    turns = _Turns(size // 2 + 1 + _SHIFT)
    fade = np.sin(np.pi * np.arange(3 * hop) / (3 * hop)) ** 2
    sums, coverage = np.zeros((len(x), (frames + 2) * hop)), np.zeros((frames + 2) * hop)
    for t, (centre, rate, pitch) in enumerate(zip(centres, rates, pitches, strict=True)):
        long = fft.rfft(fft.ifftshift(padded[:, centre : centre + 2 * size] * hann, -1))
        narrow = narrowed(long)
        cells = np.hstack([long[:, :_BASS] * (hann @ bell / size), narrow[:, _SHIFT:]])
        before = max(t - 1, 0)
        played = min(t, 1) * hop * (pitch + pitches[before]) / 2
        angles = turns.advance(
            cells, (centre - centres[before]) / size, played / size, rate / pitch
        )

        factors = np.exp(2j * np.pi * angles)
        long_factors = np.append(factors[:_BASS], factors[_BASS:].repeat(2)[:-1])
        narrow *= factors[_SHIFT:]
        narrow[:, :_SHIFT] = narrowed(long * long_factors)[:, :_SHIFT]
        if settings.preserve_formants and pitch != 1:
            sizes = np.append(turns.sizes[:_BASS:2], turns.sizes[_BASS:])
            narrow *= _formant_gains(sizes, pitch, settings.sample_rate / size)
        if pitch != 1:
            narrow[:, math.floor(size // 2 * min(1 / pitch, 0.94)) + 1 :] = 0
        sums[:, t * hop : (t + 3) * hop] += _played(narrow, pitch, fade) * fade
        coverage[t * hop : (t + 3) * hop] += fade
    kept = slice(3 * hop // 2, 3 * hop // 2 + length)
    return sums[:, kept] / coverage[kept] * level


def _course(settings: StretchSettings, frames: int) -> tuple[Array, Array, Array]:
    """For each frame: the input's sample at its centre, the speed, and the pitch."""
    known = np.zeros(1) if settings.positions is None else settings.positions
    later = np.arange(1, frames + 2 - len(known))
    positions = np.append(known, known[-1] + later * (settings.hop * settings.rate))
    rates = np.append(np.diff(known) / settings.hop, np.full(len(later), settings.rate))
    pitches = np.array([settings.pitch]) if settings.pitches is None else settings.pitches
    centres = np.floor(positions[:-1] + 0.5).astype(int)
    return centres, rates, pitches.take(np.arange(frames), mode="clip")


def _played(narrow: Array, pitch: float, fade: Array) -> Array:
    """The middle of the narrow frame, read at `pitch` times the speed and freed of its window."""
    size = 2 * (narrow.shape[1] - 1)
    frame = np.pad(fft.fftshift(fft.irfft(narrow), -1), [(0, 0), (size, size)])
    offsets = (np.arange(len(fade)) - len(fade) // 2) * pitch
    # A sinc of 32 taps under a window like Kaiser's, in a table of 64 values a sample.
    lags = np.arange(-16 * 64, 16 * 64 + 1) / 64
    sinc = np.sinc(lags) * np.exp(8 * (np.sqrt(1 - (lags / 16) ** 2) - 1))
    near = np.floor(offsets).astype(int)[:, None] + np.arange(-15, 17)
    samples = np.sum(
        frame[:, near + 3 * size // 2] * np.interp(near - offsets[:, None], lags, sinc), -1
    )
    window = np.cos(np.pi / 2 * offsets / size) ** (2 * _NARROWING + 2)
    divisor = np.maximum(window, 0.25)
    found = (fade * window / divisor).reshape(3, -1).sum(0)
    return np.asarray(samples / divisor * np.tile(1.5 / found, 3))


def _formant_gains(sizes: Array, pitch: float, hertz_per_bin: float) -> Array:
    if not sizes.any():
        return np.ones_like(sizes)
    bins = np.arange(len(sizes))
    decibels = 20 * np.log10(np.maximum(sizes / sizes.max(), 1e-5))
    fall = 0.1 * hertz_per_bin * bins
    is_peak = decibels + fall == np.maximum.accumulate(decibels + fall)
    is_peak &= decibels - fall == np.maximum.accumulate((decibels - fall)[::-1])[::-1]
    moved, envelope = np.interp([bins * pitch, bins], bins[is_peak], decibels[is_peak])
    gains = 10 ** (np.clip(moved - envelope, -24, 24) / 20)
    return np.asarray(gains * np.linalg.norm(sizes) / np.linalg.norm(sizes * gains))


@dataclass
class _Onset:
    time: float
    delay: float


class _Turns:
    """The angle that each cell is turned by, after Průša and Holighaus."""

    def __init__(self, count: int) -> None:
        self.frequencies = np.append(np.arange(_BASS) / 2, np.arange(_SHIFT, count - _SHIFT))
        self.cells: Array | complex = 0j
        self.sizes, self.background, self.angles = np.zeros((3, count))
        self.onset: _Onset | None = None

    def advance(self, cells: Array, taken: float, played: float, rate: float) -> Array:
        last_sizes, self.sizes = self.sizes, np.linalg.norm(cells, axis=0)
        slopes = _phase(np.sum(cells * _under(cells).conj(), 0))
        advance = _phase(np.sum(cells * np.conj(self.cells), 0))
        frequencies = self.frequencies + _wrapped(advance - self.frequencies * taken) / (taken or 1)
        own = _wrapped(self.angles + frequencies * (played - taken))

        square, around = self.sizes**2, _under(self.sizes) * _over(self.sizes)
        bends = np.hypot(
            2 * (around - square) / (around + square + np.finfo(float).tiny),
            2 * np.pi * _wrapped(_over(slopes) - slopes),
        )
        bends = np.maximum(bends, _under(bends))
        is_click = np.interp(bends, [0.05, 0.2], [1, 0])
        last_sizes = np.where(bends < 0.05, np.minimum(last_sizes, 0.9 * self.sizes), last_sizes)
        steps = is_click * (np.clip(slopes / rate, -0.5, 0.5) - slopes)

        self._follow_onset(slopes, taken, played, rate)
        if self.onset:
            risen, delayed = self.sizes > 3 * self.background, -self.onset.delay * self.frequencies
            own = np.where(risen, delayed, own)
            steps = np.where(risen, delayed - _under(delayed), steps)
            last_sizes = np.where(risen & (bends < 0.05), 2 * self.sizes, last_sizes)
        own[0] = 0

        below, above = _links(self.sizes, last_sizes)
        above[0] = False
        upward = _passed_on(own, steps, below)
        downward = _passed_on(own[::-1], -_over(steps)[::-1], above[::-1])[::-1]
        self.cells, self.angles = cells, _wrapped(np.where(below, upward, downward))
        return self.angles

    def _follow_onset(self, slopes: Array, taken: float, played: float, rate: float) -> None:
        if onset := self.onset:
            onset.time -= taken
            onset.delay += taken - played
            moved = onset.time + onset.delay
            if (onset.time > -0.125 or moved > -2 * played) and moved > -0.7:
                return
            self.onset, self.background = None, self.sizes
        risen = self.sizes > 3 * self.background
        votes = np.sum(np.exp(2j * np.pi * slopes[_BASS:][risen[_BASS:]]))
        time = -float(np.angle(votes)) / (2 * np.pi)
        reach = min(max(0.25, 3 * taken), 0.4, 0.7 * rate)
        if abs(votes) > 0.2 * len(slopes) and -played - 1e-3 < time < reach:
            self.onset = _Onset(time, time / rate - time)
        else:
            self.background = self.sizes + (self.background - self.sizes) * math.exp(-taken / 0.5)


def _links(sizes: Array, last: Array) -> tuple[Array, Array]:
    """Which cells take their angle from the one below, and which from the one above."""
    from_below, from_above = _paths(sizes, last), _paths(sizes[::-1], last[::-1])[::-1]
    below = from_below >= np.maximum(from_above, last)
    above = from_above > np.maximum(from_below, last)
    to_under = (_under(sizes) > np.maximum(sizes, _over(sizes))) & ~_under(above)
    to_over = (_over(sizes) > np.maximum(sizes, _under(sizes))) & ~_over(below)
    return below | (to_under & ~above), above | (to_over & ~below)


def _paths(sizes: Array, last: Array) -> Array:
    """How loud the best path from the frame before is when it arrives from the cell below."""
    levels = [0.0]
    for size, earlier in zip(sizes.tolist(), last.tolist(), strict=True):
        levels.append(min(size, max(levels[-1], earlier)))
    return np.array(levels[:-1])


def _passed_on(own: Array, steps: Array, follows: Array) -> Array:
    """A cell that follows has the angle of the one before, plus its step."""
    leaders = np.maximum.accumulate(np.where(follows, 0, np.arange(len(own))))
    total = np.cumsum(steps * follows)
    return np.asarray(own[leaders] + (total - total[leaders]))


def _under(values: Array) -> Array:
    return np.concatenate([np.zeros_like(values[..., :1]), values[..., :-1]], -1)


def _over(values: Array) -> Array:
    return _under(values[::-1])[::-1]


def _phase(z: Array) -> Array:
    return np.where(z == 0, 0, np.angle(z) / (2 * np.pi))


def _wrapped(turns: Array) -> Array:
    return np.asarray(turns - np.rint(turns))
