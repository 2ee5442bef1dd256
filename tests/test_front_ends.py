"""The recipes of docs/spectrograms.md, against the libraries whose features they promise."""

import re
import warnings
from pathlib import Path

import librosa
import numpy as np
import pytest
from support import noise, relative_error, voices

#: Two voices in a quiet room, with a stretch of digital silence.
Y = 0.2 * voices() + noise(2, 16000, dtype="float32") / 1000
Y[:, 5000:8000] = 0


@pytest.fixture(scope="module")
def recipes():
    page = (Path(__file__).parents[1] / "docs" / "spectrograms.md").read_text("utf-8")
    namespace = {}
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), namespace)
    return namespace


@pytest.mark.parametrize(
    ("n_mels", "length"), [(80, 16000), (128, 16159), (80, 90), (80, 479_900), (80, 490_000)]
)
def test_whisper(recipes, n_mels, length):
    y = np.tile(Y, 31)[:, -length:]
    extractor = pytest.importorskip("transformers").WhisperFeatureExtractor(n_mels)
    expected = extractor(list(y), sampling_rate=16000, return_tensors="np").input_features
    features = recipes["whisper_features"](y, n_mels)
    assert features.dtype == expected.dtype
    np.testing.assert_allclose(features, expected, atol=1e-4)


def test_hifigan(recipes):
    """By the formula of the authors' code, which is not a package."""
    padded = np.pad(Y, [(0, 0), (384, 384)], "reflect")
    powers = np.abs(librosa.stft(padded, n_fft=1024, hop_length=256, center=False)) ** 2
    weights = librosa.filters.mel(sr=22050, n_fft=1024, n_mels=80, fmax=8000)
    expected = np.log(np.maximum(weights @ np.sqrt(powers + 1e-9), 1e-5))
    features = recipes["hifigan_features"](Y)
    np.testing.assert_allclose(np.exp(features), np.exp(expected), rtol=1e-5, atol=2e-6)


def torchaudio_mel(y, **options):
    torch, transforms = map(pytest.importorskip, ["torch", "torchaudio.transforms"])
    return transforms.MelSpectrogram(**options)(torch.from_numpy(y)).numpy()


@pytest.mark.parametrize("center", [True, "same"])
def test_vocos(recipes, center):
    """Vocos pads, calls torchaudio, and takes a clipped logarithm."""
    padded = Y if center is True else np.pad(Y, [(0, 0), (384, 384)], "reflect")
    options = {"sample_rate": 24000, "n_fft": 1024, "hop_length": 256, "n_mels": 100, "power": 1}
    expected = np.log(np.maximum(torchaudio_mel(padded, center=center is True, **options), 1e-7))
    np.testing.assert_allclose(recipes["vocos_features"](Y, center), expected, atol=1e-3)


def test_torchaudio(recipes):
    with warnings.catch_warnings(record=True, action="always") as caught:
        expected, features = torchaudio_mel(Y), recipes["torchaudio_features"](Y)
    assert sum(" mel " in str(warning.message) for warning in caught) == 2
    assert relative_error(features, expected) < 1e-5
