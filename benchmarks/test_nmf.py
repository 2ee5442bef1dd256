from functools import partial

import numpy as np
import pytest
from grid import noise
from peers import installed

import phasefast as pf

N_ITER = 20


@pytest.mark.parametrize("contender", ["phasefast", "sklearn"])
@pytest.mark.parametrize("beta", [2, 1, 0])
def test_decompose(race, factorization, beta, contender, dtype):
    n_fft, samples, count = factorization
    S = np.abs(pf.stft(noise(samples, dtype=dtype), n_fft=n_fft))
    W, H = pf.nmf.decompose(S, count, n_iter=0, rng=0)
    call, case = "nmf.decompose", f"beta={beta}, {S.shape[0]}x{S.shape[1]}, {count} components"
    if contender == "phasefast":
        options = {"dictionary": W, "activations": H, "beta": beta, "n_iter": N_ITER}
        return race(call, case, lambda: pf.nmf.decompose(S, **options))
    factorize = installed("sklearn.decomposition").non_negative_factorization
    options = {"init": "custom", "solver": "mu", "beta_loss": beta, "tol": 0, "max_iter": N_ITER}
    race(call, case, lambda: factorize(S.T, H.T.copy(), W.T.copy(), count, **options))


@pytest.mark.parametrize("contender", ["phasefast"])
@pytest.mark.parametrize("method", pf.nmf.METHODS)
def test_separate(race, smoke, method, contender, dtype):
    """Four sources of 50 components at 44.1 kHz, with each method's default iterations."""
    seconds = 0.2 if smoke else 10
    stems = noise(4, round(44100 * seconds), dtype=dtype)
    model = pf.nmf.learn(stems[:, :44100], sample_rate=44100, n_iter=10, rng=0, n_fft=4096)
    separate = partial(pf.nmf.separate, stems.sum(0), model, method, sample_rate=44100)
    race("nmf.separate", f"{method}, {seconds} s", separate)
