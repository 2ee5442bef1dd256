"""Our time stretcher and its peers, behind one call: `(x, sample_rate, rate, n_steps)`.

`x` is float32, `(samples,)` or `(channels, samples)`. Each peer has its default settings, but that
none keeps formants.
"""

import importlib.util
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import phasefast as pf

type Samples = NDArray[np.floating]
type Stretcher = Callable[[Samples, int, float, float], Samples]


def ours(x, sample_rate, rate, n_steps):
    if n_steps:
        return pf.pitch_shift(x, sr=sample_rate, n_steps=n_steps)
    return pf.time_stretch(x, sr=sample_rate, rate=rate)


def signalsmith(x, sample_rate, rate, n_steps):
    import python_stretch

    channels = np.atleast_2d(x)
    stretch = python_stretch.Signalsmith.Stretch()
    stretch.preset(len(channels), sample_rate)
    stretch.setTimeFactor(rate)
    stretch.setTransposeSemitones(n_steps)
    return stretch.process(channels).reshape(*x.shape[:-1], -1)


def rubber_band(x, sample_rate, rate, n_steps):
    import pedalboard

    y = pedalboard.time_stretch(
        np.atleast_2d(x), sample_rate, rate, n_steps, preserve_formants=False
    )
    return y.reshape(*x.shape[:-1], -1)


def librosas(x, sample_rate, rate, n_steps):
    import librosa

    if n_steps:
        return librosa.effects.pitch_shift(x, sr=sample_rate, n_steps=n_steps)
    return librosa.effects.time_stretch(x, rate=rate)


#: The module that each needs, and the call.
ALL: dict[str, tuple[str, Stretcher]] = {
    "phasefast": ("phasefast", ours),
    "Signalsmith": ("python_stretch", signalsmith),
    "Rubber Band": ("pedalboard", rubber_band),
    "librosa": ("librosa", librosas),
}


def installed() -> dict[str, Stretcher]:
    return {name: call for name, (module, call) in ALL.items() if importlib.util.find_spec(module)}
