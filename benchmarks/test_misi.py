import numpy as np
import pytest
from grid import noise
from peers import OURS, installed, torch_transforms


def two_sources(case, dtype):
    stems = noise(2, *case.shape, dtype=dtype)
    return stems.sum(0), np.abs(case.spectrogram(stems))


def torch_misi(case, x, V, dtype):
    torch = installed("torch")
    stft, istft = torch_transforms(case.n_fft, case.hop_length, x.shape[-1], dtype)
    x = torch.from_numpy(x).reshape(-1, x.shape[-1])
    V = torch.from_numpy(V).reshape(2, -1, *V.shape[-2:])

    def mixed(spectra):
        s = istft(spectra.flatten(0, 1)).unflatten(0, (2, -1))
        return s + (x - s.sum(0)) / 2

    def misi():
        s = mixed(V * torch.sgn(stft(x)))
        for _ in range(15):
            s = mixed(V * torch.sgn(stft(s.flatten(0, 1))).unflatten(0, (2, -1)))
        return s

    return misi


def asteroid_misi(case, x, V):
    torch, asteroid = installed("torch"), installed("asteroid_filterbanks")
    encoder = asteroid.Encoder(asteroid.STFTFB(case.n_fft, case.n_fft, case.hop_length))
    x = torch.from_numpy(x).float().reshape(-1, 1, x.shape[-1])
    frames = encoder(x).shape[-1]  # it does not pad
    V = torch.from_numpy(V).float().reshape(2, -1, *V.shape[-2:])[..., :frames].transpose(0, 1)
    return lambda: asteroid.misi(x, V, encoder, n_iter=15)


@pytest.mark.parametrize("contender", [*OURS, "torch", "asteroid"])
def test_misi(race, iterative_case, contender, dtype):
    """Our default against the peers' classic algorithm, which does less in an iteration."""
    case = iterative_case
    x, V = two_sources(case, dtype)
    if contender == "torch":
        race("misi", case, torch_misi(case, x, V, dtype))
    elif contender == "asteroid":
        if case.n_fft > 512:
            pytest.skip("its transforms are matrix products, which take minutes at this size")
        race("misi", case, asteroid_misi(case, x, V))
    else:
        race("misi", case, lambda: OURS[contender].misi(x, V, **case.framing))


@pytest.mark.parametrize("contender", OURS)
def test_online_misi(race, iterative_case, contender, dtype):
    case = iterative_case
    x, V = two_sources(case, dtype)
    race("online_misi", case, lambda: OURS[contender].online_misi(x, V, **case.framing))
