import numpy as np
import pytest
from grid import noise
from peers import OURS, installed, torch_transforms
from pghi_peer import pghipy_signal

import phasefast as pf


@pytest.mark.parametrize("contender", [*OURS, "torch", "librosa"])
def test_griffinlim(race, iterative_case, contender, dtype):
    case, length = iterative_case, iterative_case.shape[-1]
    S = np.abs(case.spectrogram(noise(*case.shape, dtype=dtype)))
    if contender != "torch":
        library = OURS.get(contender) or installed(contender)
        return race(
            "griffinlim", case, lambda: library.griffinlim(S, length=length, **case.framing)
        )
    torch = installed("torch")
    stft, istft = torch_transforms(case.n_fft, case.hop_length, length, dtype)
    target = torch.from_numpy(S)

    def griffinlim():
        spectra, previous = torch.polar(target, 2 * np.pi * torch.rand_like(target)), 0
        for _ in range(32):
            rebuilt = stft(istft(spectra))
            spectra, previous = target * torch.sgn(rebuilt - 0.99 / 1.99 * previous), rebuilt
        return istft(spectra)

    race("griffinlim", case, griffinlim)


@pytest.mark.parametrize("contender", ["phasefast", "librosa"])
def test_reconstruct(race, iterative_case, contender, dtype):
    """Against what it replaces. The reference's PGHI is a Python loop, and is not timed."""
    case = iterative_case
    S = np.abs(case.spectrogram(noise(*case.shape, dtype=dtype)))
    if contender == "librosa":
        griffinlim = installed("librosa").griffinlim
        race("reconstruct", case, lambda: griffinlim(S, **case.framing))
    else:
        race("reconstruct", case, lambda: pf.reconstruct(S, **case.framing))


@pytest.mark.parametrize("contender", ["phasefast", "librosa"])
@pytest.mark.parametrize("power", [1, 2])
def test_mel_to_audio(race, iterative_case, power, contender, dtype):
    case = iterative_case
    options = {"sr": 16000, "power": power, **case.framing}
    n_mels = 40 if case.n_fft < 400 else 80 if case.n_fft < 2048 else 128
    M = pf.melspectrogram(noise(*case.shape, dtype=dtype), n_mels=n_mels, **options)
    M = np.ascontiguousarray(M) if case.order == "C" else M
    library = pf if contender == "phasefast" else installed("librosa").feature.inverse
    race("mel_to_audio", f"{case}, power {power}", lambda: library.mel_to_audio(M, **options))


@pytest.mark.parametrize("contender", ["phasefast", "pghipy"])
def test_pghi(race, iterative_case, contender, dtype):
    case, length = iterative_case, iterative_case.shape[-1]
    S = np.abs(case.spectrogram(noise(*case.shape, dtype=dtype)))
    if contender == "pghipy":
        rows = S.reshape(-1, *S.shape[-2:])
        race("PGHI", case, lambda: [pghipy_signal(row, length, case.hop_length) for row in rows])
    else:
        race("PGHI", case, lambda: pf.reconstruct(S, method="pghi", length=length, **case.framing))


@pytest.mark.parametrize("contender", OURS)
@pytest.mark.parametrize("call", ["sinusoidal_frequencies", "sinusoidal_phase"])
def test_sinusoidal(race, iterative_case, call, contender, dtype):
    """Noise has the most peaks, so it is the slowest input."""
    case = iterative_case
    magnitude = np.abs(case.spectrogram(noise(*case.shape, dtype=dtype)))
    race(call, case, lambda: getattr(OURS[contender], call)(magnitude, **case.framing))
