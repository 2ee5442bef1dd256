from dataclasses import replace

import pytest
import scipy.signal
from grid import noise
from peers import OURS, installed, torch_transforms

CONTENDERS = [*OURS, "torch", "librosa", "scipy"]


def scipy_framing(case):
    return {"nperseg": case.n_fft, "noverlap": case.n_fft - case.hop_length}


@pytest.mark.parametrize("contender", CONTENDERS)
def test_stft(race, case, contender, dtype):
    x = noise(*case.shape, dtype=dtype)
    if contender == "torch":
        stft, _ = torch_transforms(case.n_fft, case.hop_length, case.shape[-1], dtype)
        tensor = installed("torch").from_numpy(x)
        race("stft", case, lambda: stft(tensor))
    elif contender == "scipy":
        race("stft", case, lambda: scipy.signal.stft(x, **scipy_framing(case)))
    else:
        library = OURS.get(contender) or installed(contender)
        race("stft", case, lambda: library.stft(x, **case.framing))


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize("order", ["F", "C"])
def test_istft(race, case, order, contender, dtype):
    case, length = replace(case, order=order), case.shape[-1]
    S = case.spectrogram(noise(*case.shape, dtype=dtype))
    if contender == "torch":
        _, istft = torch_transforms(case.n_fft, case.hop_length, length, dtype)
        tensor = installed("torch").from_numpy(S)
        race("istft", case, lambda: istft(tensor))
    elif contender == "scipy":
        race("istft", case, lambda: scipy.signal.istft(S, **scipy_framing(case)))
    else:
        library = OURS.get(contender) or installed(contender)
        race("istft", case, lambda: library.istft(S, length=length, **case.framing))
