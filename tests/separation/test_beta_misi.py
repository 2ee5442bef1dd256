import numpy as np
import pytest
from divergences import DIVERGENCES, divergence, level
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ITERATIVE, noise, relative_error, voices

import phasefast as pf

EVERY_KIND = [
    {"beta": beta, "power": power, "direction": direction}
    for beta in (0, 0.5, 1, 1.5, 2)
    for power in (1, 2)
    for direction in ("right", "left")
]


@settings(max_examples=40)
@given(
    kind=DIVERGENCES,
    sources=st.integers(2, 4),
    n_fft=st.sampled_from([15, 32, 100, 128]),
    step=st.sampled_from([0.3, 1, 1.1, 5]),
    residual=st.booleans(),
)
def test_agrees_with_the_reference(isa, dtype, kind, sources, n_fft, step, residual):
    stems = noise(sources, 2, 600, dtype=dtype)
    V = np.abs(pf.stft(stems[residual:], n_fft=n_fft))
    options = {"n_iter": 3, "n_fft": n_fft, "step": step, "residual": residual, **kind}
    expected = pf.reference.beta_misi(stems.sum(0), V, **options)
    assert expected.dtype == dtype
    assert relative_error(pf.beta_misi(stems.sum(0), V, **options), expected) < ITERATIVE[dtype]


@pytest.mark.parametrize("direction", ["right", "left"])
def test_euclidean_without_momentum_is_classic_misi(isa, direction):
    stems = voices(3, dtype="float64")
    x, V = stems.sum(0), np.abs(pf.stft(stems, n_fft=512))
    sources = pf.beta_misi(x, V, beta=2, direction=direction, momentum=0)
    assert relative_error(sources, pf.misi(x, V, classic=True)) < 1e-9


@pytest.mark.parametrize("kind", EVERY_KIND, ids=str)
def test_a_step_follows_the_gradient_by_finite_differences(isa, kind):
    stems, n_fft, step = noise(2, 300), 32, 1e-6
    x = stems.sum(0)
    V = np.abs(pf.stft(stems, n_fft=n_fft)) * np.exp(0.3 * noise(2, 17, 38, seed=1))
    unit = level(V.sum(0))
    both_halves = np.r_[1, np.full(15, 2), 1][:, None]

    def cost(sources):
        bins = divergence(np.abs(pf.stft(sources, n_fft=n_fft)) / unit, V / unit, **kind)
        return np.sum(both_halves * unit**2 * bins) / kind["power"] ** 2

    before, after = (pf.beta_misi(x, V, n_iter=n, step=step, **kind) for n in (0, 1))
    # The inverse STFT is the adjoint over n_fft times the coverage, which is 1.5 but at the ends.
    gradient = (before - after) / step * n_fft * 1.5
    for seed in range(3):
        way = np.pad(noise(220, seed=seed + 2), 40) * [[1], [-1]]  # keeps the sum
        slope = (cost(before + 1e-6 * way) - cost(before - 1e-6 * way)) / 2e-6
        assert np.sum(gradient * way) == pytest.approx(slope, rel=1e-4)


@pytest.mark.parametrize("kind", EVERY_KIND, ids=str)
def test_the_default_step_converges_at_any_level(kind):
    stems = voices(seconds=0.5)
    x, V = stems.sum(0), np.abs(pf.stft(stems, n_fft=512))
    start = pf.metrics.si_sdr(stems, pf.beta_misi(x, V, n_iter=0)).mean()
    scores = [
        pf.metrics.si_sdr(stems, pf.beta_misi(x * scale, V * scale, **kind)).mean()
        for scale in np.float32([1e-12, 1, 1e12])
    ]
    assert min(scores) > start + 2
    assert np.ptp(scores) < 0.1


@settings(max_examples=30)
@given(kind=DIVERGENCES, step=st.sampled_from([1, 1e12]))
def test_no_step_diverges_even_with_silent_targets(isa, kind, step):
    stems = noise(3, 600, dtype="float32")
    x, V = stems.sum(0), np.abs(pf.stft(stems, n_fft=64))
    V[0] = V[..., 10:20] = 0
    V[..., 20:24] *= np.float32(1e-30)
    sources = pf.beta_misi(x, V, n_iter=50, step=step, momentum=1, **kind)
    assert np.abs(sources).max() < 3 * np.abs(x).max()


def test_kl_beats_the_euclidean_distance_on_noisy_magnitudes():
    stems = voices()
    V = np.abs(pf.stft(stems, n_fft=512))
    V *= np.exp(0.35 * noise(*V.shape, dtype="float32"))
    kl, euclidean = (
        pf.metrics.si_sdr(stems, pf.beta_misi(stems.sum(0), V, beta=beta)).mean() for beta in (1, 2)
    )
    assert kl > euclidean


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"beta": 2.5}, ValueError, "beta must be at most 2"),
        ({"beta": "kl"}, TypeError, "beta must be a real number"),
        ({"power": 3}, ValueError, "power must be 1"),
        ({"direction": "up"}, ValueError, "direction is 'up'"),
        ({"step": 0}, ValueError, "step must be at least"),
        ({"momentum": 1.5}, ValueError, "momentum must be at most 1"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.beta_misi(np.ones(16), np.ones((2, 9, 5)), **options)
