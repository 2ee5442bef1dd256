"""librosa's own features, with and without `patch_librosa`."""

from contextlib import nullcontext

import librosa
import numpy as np
import pytest
from grid import noise

import phasefast as pf

RATE = 22_050


def features(y):
    D, M = librosa.stft(y), librosa.feature.melspectrogram(y=y)
    S = np.abs(D)
    return {
        "stft": lambda: librosa.stft(y),
        "istft": lambda: librosa.istft(D),
        "griffinlim": lambda: librosa.griffinlim(S),
        "melspectrogram": lambda: librosa.feature.melspectrogram(y=y),
        "mfcc": lambda: librosa.feature.mfcc(y=y),
        "hpss": lambda: librosa.effects.hpss(y),
        "time_stretch": lambda: librosa.effects.time_stretch(y, rate=1.25),
        "mel_to_audio": lambda: librosa.feature.inverse.mel_to_audio(M),
    }


@pytest.mark.parametrize("contender", ["phasefast", "librosa"])
@pytest.mark.parametrize(
    "name",
    [
        "stft",
        "istft",
        "griffinlim",
        "melspectrogram",
        "mfcc",
        "hpss",
        "time_stretch",
        "mel_to_audio",
    ],
)
def test_patched(smoke, race, name, contender, dtype):
    seconds = 0.2 if smoke else 10
    call = features(noise(int(seconds * RATE), dtype=dtype) / 10)[name]
    with pf.patch_librosa() if contender == "phasefast" else nullcontext():
        race(f"patched librosa, {name}", f"{seconds} s", call)
