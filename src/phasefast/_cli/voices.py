"""Synthetic voices, so that the demo needs no files."""

import numpy as np

from phasefast._runtime.arrays import Array

#: The first three formants, in Hz, of the vowels in "father", "bed", "see", "law" and "too".
_VOWELS = np.array(
    [[730, 1090, 2440], [530, 1840, 2480], [270, 2290, 3010], [570, 840, 2410], [300, 870, 2240]]
)
_FORMANT_WIDTHS = np.array([90, 110, 170])
_PENTATONIC = np.array([0, 2, 4, 7, 9])


def sing(pitch_hz: float, seconds: float, rate: int, rng: np.random.Generator) -> Array:
    """A voice that sings random vowels on a scale above `pitch_hz`, at an RMS level of 0.1."""
    time = np.arange(round(seconds * rate)) / rate
    onsets = np.cumsum(np.r_[0, rng.uniform(0.25, 0.6, int(seconds / 0.25) + 1)])
    note = np.searchsorted(onsets, time, side="right") - 1
    progress = (time - onsets[note]) / np.diff(onsets)[note]

    semitones = rng.choice(_PENTATONIC, len(onsets))[note]
    vibrato = 0.3 * np.sin(2 * np.pi * rng.uniform(4.5, 6) * time)
    pitch = pitch_hz * 2 ** ((semitones + vibrato) / 12)
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    formants = rng.choice(_VOWELS, len(onsets))[note]

    voice = 0.003 * rng.standard_normal(len(time))  # breath
    for harmonic in range(1, int(rate / 2 / pitch.max()) + 1):
        distance = (harmonic * pitch[:, None] - formants) / _FORMANT_WIDTHS
        voice += (1 / (1 + distance**2)).sum(1) / np.sqrt(harmonic) * np.sin(harmonic * phase)
    voice *= np.sin(np.pi * progress) ** 0.7
    scaled: Array = (0.1 * voice / voice.std()).astype(np.float32)
    return scaled
