"""Magnitudes on another library's scale are refused, with the reason."""

import numpy as np
import pytest
from blocks import run
from scipy import signal
from support import noise, relative_error, voices

import phasefast as pf

SCALED = [
    pf.misi,
    pf.online_misi,
    pf.beta_misi,
    pf.anisotropic_wiener,
    pf.consistent_wiener,
    pf.pu_iter,
]
stems = voices(2, 2)
x, V = stems.sum(0), np.abs(pf.stft(stems, n_fft=512))
by_scipy = np.abs(signal.stft(stems, nperseg=512, noverlap=384)[2])


@pytest.mark.parametrize("separate", SCALED)
@pytest.mark.parametrize(
    ("mixture", "magnitudes", "message"),
    [
        (x, by_scipy, r"scipy\.signal\.stft.*by 256"),
        (x, V * 32768, "from int16 samples"),
        (x * 32768, V, "mixture at int16's scale"),
        (
            x,
            V * 300,
            r"3\d\d times the mixture's, but must be on the scale of abs\(pf\.stft\(source\)\)$",
        ),
        (pf.stft(x, n_fft=512), pf.stft(stems, n_fft=512) / 256, "scipy"),
    ],
    ids=["scipy", "int16", "int16 mixture", "unknown", "complex"],
)
def test_another_scale(isa, separate, mixture, magnitudes, message):
    with pytest.raises(ValueError, match=message):
        separate(mixture, magnitudes)


@pytest.mark.parametrize("level", [1e-4, 0.01, 0.1, 1, 100])
def test_powers_at_any_level(isa, level):
    with pytest.raises(ValueError, match=r"look like powers.*np\.sqrt"):
        pf.misi(level * x, (level * V) ** 2)


def test_beside_a_residual_only_what_is_too_loud_is_refused():
    with pytest.raises(ValueError, match="int16"):
        pf.misi(x, V[0] * 32768, residual=True)
    quiet = pf.misi(stems[0] / 1000 + stems[1], V[0] / 1000, residual=True)[0]
    assert 0.5 < 1000 * np.std(quiet) / np.std(stems[0]) < 1.2


@pytest.mark.parametrize("gain", [0.25, 1, 4])
@pytest.mark.parametrize("level", [1e-6, 0.01, 0.03, 0.1, 1, 1e6])
def test_an_estimators_gain_and_errors_pass(gain, level):
    errors = np.exp(0.5 * noise(*V.shape, dtype="float32"))
    sources = pf.anisotropic_wiener(level * x, gain * level * V * errors)
    assert relative_error(sources.sum(0), level * x) < 1e-5


def test_a_loud_estimate_whose_roots_fit_only_roughly_is_not_taken_for_powers():
    """It holds the few loud bins of a mixture, and a trace of the rest."""
    X = np.full((257, 40), 0.3 + 0j)
    X[:4] = 1
    V = np.where(X == 1, 4, 0.04)
    assert relative_error(pf.anisotropic_wiener(X, V, residual=True).sum(0), X) < 1e-12


def test_a_silent_start_does_not_hide_the_fault():
    late = np.pad(stems, ((0, 0), (100_000, 0)))
    with pytest.raises(ValueError, match="int16"):
        pf.misi(late.sum(0), np.abs(pf.stft(late, n_fft=512)) * 32768)


def test_the_wiener_filter_and_a_stream_take_any_scale():
    assert relative_error(pf.wiener(x, by_scipy), pf.wiener(x, V)) < 1e-5
    stream = pf.stream.OnlineMISI(2, n_fft=512)
    sources = run(stream, [7], pf.stft(x, n_fft=512), V * 300, length=len(x))
    assert relative_error(sources.sum(0), x) < 1e-3
