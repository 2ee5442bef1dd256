import numpy as np
import pytest
from grid import noise
from peers import OURS, installed, torch_transforms

import phasefast as pf


@pytest.mark.parametrize("contender", [*OURS, "torch", "librosa"])
def test_griffinlim(race, iterative_case, contender, dtype):
    case, length = iterative_case, iterative_case.shape[-1]
    S = np.abs(pf.stft(noise(*case.shape, dtype=dtype), **case.framing))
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


@pytest.mark.parametrize("contender", OURS)
@pytest.mark.parametrize("call", ["sinusoidal_frequencies", "sinusoidal_phase"])
def test_sinusoidal(race, case, call, contender, dtype):
    """Noise has the most peaks, so it is the slowest input."""
    magnitude = np.abs(pf.stft(noise(*case.shape, dtype=dtype), **case.framing))
    race(call, case, lambda: getattr(OURS[contender], call)(magnitude, **case.framing))
