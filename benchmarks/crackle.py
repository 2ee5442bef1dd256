"""Clicks to add to a recording, and synthetic sounds whose edges must not be taken for clicks."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, lfilter

type Samples = NDArray[np.float64]


def _decay(rate: int, rng: np.random.Generator) -> Samples:
    """An envelope of 0.1 to 1 ms that falls by 26 dB."""
    return np.exp(-np.linspace(0, 3, max(round(rate * 1e-4 * 10 ** rng.random()), 2)))


def _tick(rate: int, rng: np.random.Generator) -> Samples:
    envelope = _decay(rate, rng)
    return envelope * rng.standard_normal(len(envelope))


def _ring(rate: int, rng: np.random.Generator) -> Samples:
    envelope = _decay(rate, rng)
    return envelope * np.cos(rng.uniform(0.3, 2) * np.arange(len(envelope)))


def _dull(rate: int, rng: np.random.Generator) -> Samples:
    return lfilter(*butter(2, 0.3), np.pad(_tick(rate, rng), (0, 16)))


#: One sample; decaying noise; a decaying tone; an offset with two sharp edges; low-passed ticks.
CLICKS: dict[str, Callable[[int, np.random.Generator], Samples]] = {
    "impulses": lambda rate, rng: np.ones(1),
    "ticks": _tick,
    "rings": _ring,
    "offsets": lambda rate, rng: np.ones(len(_decay(rate, rng)) // 2),
    "dull ticks": _dull,
}


def crackle(kind: str, per_second: float, length: int, rate: int, seed: int = 0) -> Samples:
    """Clicks at random times, whose sizes are spread by 6 dB around 1."""
    rng, clicks = np.random.default_rng(seed), np.zeros(length)
    for start in rng.integers(length, size=max(round(per_second * length / rate), 1)):
        shape = CLICKS[kind](rate, rng)[: length - start]
        clicks[start : start + len(shape)] += rng.choice([-1, 1]) * 2 ** rng.normal() * shape
    return clicks


#: The complex amplitude of each harmonic.
WAVES: dict[str, Callable[[NDArray[np.int_]], NDArray]] = {
    "saw": lambda k: 1j / k,
    "square": lambda k: 1j * (k % 2) / k,
    "pulse": lambda k: np.sin(0.1 * np.pi * k) / k,
    "impulse train": lambda k: np.full(len(k), 1 / len(k)),
}


def note(wave: str, hertz: float, length: int, rate: int, top: float = 0.5) -> Samples:
    """A steady note, with every harmonic under `top` times the rate."""
    harmonics = np.arange(1, int(np.ceil(top * rate / hertz)))
    size = 64 * len(harmonics)  # of a table so fine that straight lines between its points do
    table = size / 2 * np.fft.irfft(np.append(0, WAVES[wave](harmonics)), size)
    return np.interp(np.arange(length) * hertz / rate * size, np.arange(size), table, period=size)


def played(wave: str, rate: int, voices: int = 1, seed: int = 0, seconds: float = 2) -> Samples:
    """Notes from 41 to 1,319 Hz, of 60 to 400 ms, with attacks of 0 to 5 ms and some rests."""
    rng, length = np.random.default_rng(seed), round(seconds * rate)
    tune, top = np.zeros(length), min(0.5, rng.choice([20000, 96000]) / rate)
    for _ in range(voices):
        start = 0
        while start < length:
            size = min(round(rate * rng.uniform(0.06, 0.4)), length - start)
            time = np.arange(size) / rate
            ramps = np.minimum(time, time[::-1]) / rng.choice([1e-9, 1e-3, 5e-3])
            envelope = np.minimum(ramps, 1) * np.exp(-rng.uniform(0, 8) * time)
            hertz = 440 * 2 ** (rng.integers(-41, 20) / 12)
            tune[start : start + size] += envelope * note(wave, hertz, size, rate, top)
            start += size + round(rate * rng.choice([0, 0, 0.05]))
    return tune / (4 * voices)


def drum_machine(rate: int, seed: int = 0, seconds: float = 2) -> Samples:
    """Kicks, snares, hats and wood blocks, each of which starts at its loudest."""
    rng, time = np.random.default_rng(seed), np.arange(rate // 4) / rate
    hiss = rng.standard_normal(len(time))
    drums = [
        np.cos(2 * np.pi * (50 * time - 2 * np.exp(-40 * time))) * np.exp(-25 * time),
        (hiss / 2 + np.sin(2 * np.pi * 190 * time)) * np.exp(-35 * time),
        lfilter(*butter(2, 0.4, "high"), hiss) * np.exp(-200 * time) / 2,
        np.cos(2 * np.pi * 1800 * time) * np.exp(-300 * time),
    ]
    beat = np.zeros(round(seconds * rate) + len(time))
    for start in range(rate // 16, len(beat) - len(time), rate // 8):
        beat[start : start + len(time)] += drums[rng.integers(len(drums))]
    return beat[: -len(time)] / 4
