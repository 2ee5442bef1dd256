"""phasefast alone: what a call costs on next to nothing, and how that grows with the length."""

import subprocess
import sys

import numpy as np
import pytest
from grid import noise

import phasefast as pf

pytestmark = [pytest.mark.parametrize("contender", ["phasefast"]), pytest.mark.no_variants]

#: Each takes a mixture, its STFT, and its two sources' magnitudes.
CALLS = {
    "stft": lambda x, X, V: pf.stft(x, n_fft=2 * len(X) - 2),
    "istft": lambda x, X, V: pf.istft(X),
    "rotate": lambda x, X, V: pf.rotate(x, 1.0),
    "sinusoidal_phase": lambda x, X, V: pf.sinusoidal_phase(V[0]),
    "griffinlim": lambda x, X, V: pf.griffinlim(V[0], n_iter=2, init=None),
    "reconstruct": lambda x, X, V: pf.reconstruct(V[0], n_iter=2),
    "wiener": lambda x, X, V: pf.wiener(x, V),
    "misi": lambda x, X, V: pf.misi(x, V, n_iter=2),
    "online_misi": lambda x, X, V: pf.online_misi(x, V, n_iter=2),
    "pu_iter": lambda x, X, V: pf.pu_iter(x, V, n_iter=2),
    "consistent_wiener": lambda x, X, V: pf.consistent_wiener(x, V, n_iter=2),
}

#: Samples and n_fft.
LENGTHS = {"32 samples": (32, 16), "3 min": (2_880_000, 512), "30 min": (28_800_000, 512)}


@pytest.fixture(scope="module", params=LENGTHS)
def signal(request):
    if request.config.getoption("grid") != "full" and request.param != "32 samples":
        pytest.skip("only in the full grid")
    length, n_fft = LENGTHS[request.param]
    stems = noise(2, length)
    spectra = pf.stft(stems, n_fft=n_fft)
    return request.param, (stems.sum(0), spectra.sum(0), np.abs(spectra))


@pytest.mark.parametrize("call", CALLS)
def test_length(race, signal, call, contender):
    name, arguments = signal
    race(f"length: {call}", name, lambda: CALLS[call](*arguments))


@pytest.mark.parametrize("stream", ["Separator", "STFT", "Rotator"])
def test_a_block_with_no_arithmetic(race, stream, contender):
    arguments = {"Separator": (pf.stream.NoiseTracker(), 2), "STFT": (), "Rotator": (1.0, 48000)}
    process, block = getattr(pf.stream, stream)(*arguments[stream]).process, noise(0)
    race("an empty block", stream, lambda: process(block))


@pytest.mark.parametrize("modules", ["numpy", "numpy, phasefast"])
def test_import(race, modules, contender):
    command = [sys.executable, "-c", f"import {modules}"]
    race("start Python and import", modules, lambda: subprocess.run(command, check=True))
