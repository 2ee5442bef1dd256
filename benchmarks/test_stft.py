import numpy as np
import pytest
import scipy.signal
from grid import noise
from peers import OURS, installed, torch_transforms

import phasefast as pf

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
@pytest.mark.parametrize("contiguous", ["frames", "bins"])
def test_istft(race, case, contiguous, contender, dtype):
    length, name = case.shape[-1], f"{case} contiguous {contiguous}"
    S = pf.stft(noise(*case.shape, dtype=dtype), **case.framing)
    if contiguous == "bins":
        S = np.ascontiguousarray(S)
    if contender == "torch":
        _, istft = torch_transforms(case.n_fft, case.hop_length, length, dtype)
        tensor = installed("torch").from_numpy(S)
        race("istft", name, lambda: istft(tensor))
    elif contender == "scipy":
        race("istft", name, lambda: scipy.signal.istft(S, **scipy_framing(case)))
    else:
        library = OURS.get(contender) or installed(contender)
        race("istft", name, lambda: library.istft(S, length=length, **case.framing))
