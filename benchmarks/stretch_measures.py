"""How far a stretched signal is from the right one. Lower is better, except for PESQ.

Each measure takes `change(x, sample_rate)`, which plays `x` at `rate` times its speed and `pitch`
times its frequencies. The synthetic signals have a right answer that is known.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.fft import rfft
from scipy.signal import butter, fftconvolve, get_window, hilbert, sosfiltfilt

type Samples = NDArray[np.floating]

SAMPLE_RATE = 44_100

#: The seconds at which clicks and notes start. They fall differently on any grid of frames.
ONSETS = (0.4, 0.913, 1.441, 1.987, 2.509)

#: Three notes of a major chord, with four harmonics each, less those that nearly coincide.
CHORD = (220, 277.2, 329.6, 440, 554.4, 660, 831.6, 880, 988.8, 1108.8, 1318.4)


@dataclass
class Change:
    call: Callable[[Samples, int], Samples]
    rate: float = 1.0
    pitch: float = 1.0

    def __call__(self, x: Samples, sample_rate: int = SAMPLE_RATE) -> Samples:
        return self.call(x.astype(np.float32), sample_rate).astype(np.float64)


def decibels(error: float, total: float) -> float:
    """A ratio of energies. Under -100 dB is rounding."""
    return float(10 * np.log10(max(error / total, 1e-10)))


def energy(x: Samples) -> float:
    return float(np.sum(x**2))


def seconds(count: float) -> Samples:
    return np.arange(round(count * SAMPLE_RATE)) / SAMPLE_RATE


def middle(y: Samples) -> Samples:
    return y[..., y.shape[-1] // 4 : 3 * y.shape[-1] // 4]


@cache
def tones(frequencies: tuple[float, ...], duration: float) -> Samples:
    t = seconds(duration)
    return sum(np.sin(2 * np.pi * f * t + i * i) for i, f in enumerate(frequencies)) / 12


def clicks() -> Samples:
    x = np.zeros(3 * SAMPLE_RATE)
    x[[round(onset * SAMPLE_RATE) for onset in ONSETS]] = 0.9
    return x


def glide() -> Samples:
    """A sine that rises from 300 Hz by two octaves a second."""
    return np.sin(2 * np.pi * 300 * 4 ** seconds(2) / np.log(4)) / 2


def around_onsets(y: Samples, rate: float) -> list[Samples]:
    """From 0.2 s of the input before each onset to 0.2 s after."""
    edges = np.add.outer(ONSETS, [-0.2, 0.2]) * SAMPLE_RATE / rate
    return [y[begin:end] for begin, end in edges.round().astype(int)]


def _spread_and_pre_echo(y: Samples, rate: float) -> tuple[float, float]:
    spreads, early = [], []
    for part in around_onsets(y, rate):
        so_far = np.cumsum(part**2) / energy(part)
        first, centre, last = np.searchsorted(so_far, [0.05, 0.5, 0.95])
        spreads.append((last - first) / SAMPLE_RATE * 1000)
        early.append(so_far[max(centre - SAMPLE_RATE // 500, 0)])
    return float(np.mean(spreads)), decibels(np.mean(early), 1)


def click(change: Change) -> tuple[float, float]:
    """The ms that hold 90% of a click's energy, and the dB of it that come over 2 ms early."""
    return _spread_and_pre_echo(change(clicks()), change.rate)


def click_over_chord(change: Change) -> tuple[float, float]:
    """The same above the partials of a chord, with noise 60 dB under the click's peak."""
    noise = np.random.default_rng(0).standard_normal(3 * SAMPLE_RATE) * 2e-4
    y = change(clicks() + tones(CHORD, 3) + noise)
    above = butter(8, 3000 * change.pitch, "highpass", fs=SAMPLE_RATE, output="sos")
    return _spread_and_pre_echo(sosfiltfilt(above, y), change.rate)


def attack(change: Change) -> float:
    """The dB of a plucked note's energy that come more than 5 ms before it should start."""
    t = seconds(0.25)
    note = sum(
        np.sin(2 * np.pi * 196 * k * t) * np.exp(-t * (25 + 3 * k)) / k for k in range(1, 30)
    )
    parts = around_onsets(change(fftconvolve(clicks(), note / 2)), change.rate)
    early = sum(energy(part[: len(part) // 2 - SAMPLE_RATE // 200]) for part in parts)
    return decibels(early, sum(map(energy, parts)))


def _beside_tones(change: Change, frequencies: tuple[float, ...]) -> float:
    """Fitted a quarter of a second at a time, so that a slight mistuning does not count."""
    y = middle(change(tones(frequencies, 2 * max(change.rate, 1))))
    t = seconds(0.25)
    phases = 2 * np.pi * change.pitch * np.outer(t, frequencies)
    basis, _ = np.linalg.qr(np.hstack([np.cos(phases), np.sin(phases)]))
    parts = y[: len(y) // len(t) * len(t)].reshape(-1, len(t))
    return decibels(energy(parts - parts @ basis @ basis.T), energy(parts))


def chord(change: Change) -> float:
    """The dB of a steady chord that are not its partials."""
    return _beside_tones(change, CHORD)


def bass(change: Change) -> float:
    """The same for 40 and 55 Hz together."""
    return _beside_tones(change, (40, 55))


def _flutter(y: Samples) -> float:
    envelope = middle(np.abs(hilbert(y * get_window(("tukey", 0.2), len(y)))))
    return decibels(envelope.var(), envelope.mean() ** 2)


def glide_flutter(change: Change) -> float:
    """The variance of a gliding sine's envelope, in dB of its squared mean."""
    return _flutter(change(glide()))


def vibrato_flutter(change: Change) -> float:
    """The same for 1.5 kHz with half a semitone of vibrato either way, at 5.5 Hz."""
    t = seconds(2)
    return _flutter(change(np.sin(2 * np.pi * 1500 * t + 8 * np.sin(2 * np.pi * 5.5 * t)) / 2))


def channel_phase(change: Change) -> float:
    """The error in dB of a right channel that should stay a quarter turn from the left."""
    x = tones(CHORD, 2) + np.random.default_rng(0).standard_normal(2 * SAMPLE_RATE) / 20
    left, right = change(np.array([x, hilbert(x).imag]))
    return decibels(energy(middle(hilbert(left).imag - right)), energy(middle(right)))


def cents(change: Change) -> float:
    """How far the worst of three tones is out of tune."""
    errors = []
    for frequency in (82.4, 440, 3136):
        y = change(tones((frequency,), 2))
        phase = middle(np.unwrap(np.angle(hilbert(y * get_window("hann", len(y))))))
        found = np.polyfit(np.arange(len(phase)), phase, 1)[0] * SAMPLE_RATE / (2 * np.pi)
        errors.append(abs(1200 * np.log2(found / (frequency * change.pitch))))
    return max(errors)


def loudness(x: Samples, y: Samples) -> float:
    """The change of the mean power, in dB."""
    return decibels(np.mean(y**2), np.mean(x**2))


def convergence(x: Samples, y: Samples, rate: float, size: int) -> float:
    """Of the magnitudes of `y` to those of `x` at the same moments of the music, in dB."""
    centres = np.arange(0, min(len(y), int(len(x) / rate)), size // 4)

    def magnitudes(signal: Samples, at: NDArray[np.integer]) -> Samples:
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(signal, size // 2), size)
        return np.abs(rfft(frames[at] * get_window("hann", size)))

    wanted = magnitudes(x, np.round(centres * rate).astype(int))
    return decibels(energy(magnitudes(y, centres) - wanted), energy(wanted))


def there_and_back(x: Samples, sample_rate: int, there: Change, back: Change) -> float:
    """Wide-band PESQ of 16 kHz speech after a change and its opposite."""
    from pesq import pesq

    return pesq(sample_rate, x, back(there(x, sample_rate), sample_rate), "wb")
