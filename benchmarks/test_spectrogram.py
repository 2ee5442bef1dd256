"""The fused kernel, beside specux's, asrfront's, and the unfused ways of librosa and torch."""

import pytest
from grid import noise
from peers import OURS, installed, torch_transforms

import phasefast as pf

CONTENDERS = [*OURS, "specux", "torch", "librosa"]
RATE = 16_000


def torch_spectrogram(case, x, power, weights=None):
    torch = installed("torch")
    stft, _ = torch_transforms(case.n_fft, case.hop_length, case.shape[-1], x.dtype.name)
    tensor = torch.from_numpy(x)
    if weights is None:
        return lambda: stft(tensor).abs().pow_(power)
    matrix = torch.from_numpy(weights.astype(x.dtype))
    return lambda: matrix @ stft(tensor).abs().pow_(power)


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize("power", [1, 2])
def test_spectrogram(race, case, power, contender, dtype):
    x, name = noise(*case.shape, dtype=dtype), {1: "magnitude", 2: "power"}[power]
    library = OURS.get(contender) or installed(contender)
    calls = {
        "specux": lambda: library.stft(x, output=name, **case.framing),
        "librosa": lambda: abs(library.stft(x, **case.framing)) ** power,
        **dict.fromkeys(OURS, lambda: library.spectrogram(x, power=power, **case.framing)),
    }
    call = calls.get(contender) or torch_spectrogram(case, x, power)
    race("spectrogram", f"{case}, {name}", call)


@pytest.mark.parametrize("contender", CONTENDERS)
def test_melspectrogram(race, case, contender, dtype):
    x, library = noise(*case.shape, dtype=dtype), OURS.get(contender) or installed(contender)
    mel = {"sr": RATE, "n_mels": 128 if case.n_fft >= 2048 else 80 if case.n_fft >= 400 else 40}
    calls = {
        "specux": lambda: library.feature.melspectrogram(x, **mel, **case.framing),
        "librosa": lambda: library.feature.melspectrogram(y=x, **mel, **case.framing),
        **dict.fromkeys(OURS, lambda: library.melspectrogram(x, **mel, **case.framing)),
    }
    weights = pf.mel_filterbank(n_fft=case.n_fft, **mel)
    race("melspectrogram", case, calls.get(contender) or torch_spectrogram(case, x, 2, weights))


@pytest.mark.parametrize("contender", [*OURS, "torch"])
@pytest.mark.parametrize("bands", [12, 128])
def test_dense_filterbank(race, case, bands, contender, dtype):
    """12 bands are a chroma's."""
    x, weights = noise(*case.shape, dtype=dtype), noise(bands, case.n_fft // 2 + 1, dtype=dtype)
    calls = dict.fromkeys(
        OURS, lambda: OURS[contender].spectrogram(x, filterbank=weights, **case.framing)
    )
    call = calls.get(contender) or torch_spectrogram(case, x, 2, weights)
    race("spectrogram, dense filterbank", f"{case}, {bands} bands", call)
