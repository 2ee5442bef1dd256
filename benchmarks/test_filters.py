"""The Wiener filters and PU-Iter, on the sizes of the iterative methods."""

import numpy as np
import pytest
from grid import noise
from peers import OURS, installed


def spectra(case, dtype):
    """Noise has the most peaks, so it is the slowest input for the sinusoidal model."""
    return case.spectrogram(noise(2, *case.shape, dtype=dtype))


@pytest.mark.parametrize("contender", OURS)
@pytest.mark.parametrize("call", ["wiener", "anisotropic_wiener", "consistent_wiener", "pu_iter"])
def test_waveforms(race, iterative_case, call, contender, dtype):
    case = iterative_case
    x, V = noise(2, *case.shape, dtype=dtype).sum(0), np.abs(spectra(case, dtype))
    race(call, case, lambda: getattr(OURS[contender], call)(x, V, **case.framing))


@pytest.mark.parametrize("contender", [*OURS, "norbert"])
def test_wiener_of_an_stft(race, iterative_case, contender, dtype):
    """norbert has no transforms. It is given the powers, ready in the layout that it asks for."""
    case = iterative_case
    S = spectra(case, dtype)
    X, V = S.sum(0), np.abs(S)
    if contender != "norbert":
        return race(
            "wiener, on an STFT", case, lambda: OURS[contender].wiener(X, V, **case.framing)
        )
    norbert = installed("norbert")
    x = np.ascontiguousarray(X.reshape(-1, *X.shape[-2:]).T)
    v = np.ascontiguousarray(V.reshape(2, -1, *X.shape[-2:]).T ** 2)
    race("wiener, on an STFT", case, lambda: norbert.softmask(v, x))


@pytest.mark.parametrize("contender", OURS)
def test_phase_concentration(race, iterative_case, contender, dtype):
    case = iterative_case
    S = spectra(case, dtype)[0]
    race(
        "phase_concentration", case, lambda: OURS[contender].phase_concentration(S, **case.framing)
    )
