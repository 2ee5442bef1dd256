"""The kernels of NMF, against their numpy reference and against brute force."""

from functools import partial

import numpy as np
import pytest
from support import TRANSFORM, relative_error, voices

import phasefast as pf
from phasefast._core import kernels
from phasefast._separation.wiener import AnisotropicSettings
from phasefast._transform.framing import Framing
from phasefast.reference import _nmf as reference

each_width = pytest.mark.parametrize("bins", [2, 7, 16, 37])


def split(z):
    """As the kernels take `(sources, frames, bins)`."""
    return np.array([z.real, z.imag]).swapaxes(2, 3)


def joined(parts):
    return (parts[0] + 1j * parts[1]).swapaxes(1, 2)


def state(rng, dtype, shape):
    """A mixture, and the sources' models, phasors and links."""
    X, phases, links = np.exp(2j * np.pi * rng.random((3, *shape))).astype(
        np.result_type(dtype, 1j)
    )
    a, model, b = rng.uniform(0.05, 1, (3, *shape)).astype(dtype)
    return (a * X)[0], model, phases, b * links


@each_width
@pytest.mark.parametrize("root", [False, True])
def test_rescale(isa, dtype, rng, bins, root):
    factor, descent, ascent = np.maximum(rng.normal(1, 1, (3, 9, bins)), 0).astype(dtype)
    expected = factor.copy()
    reference.nmf_rescale(expected, descent, ascent, root, 0.01)
    kernels[dtype].nmf_rescale(factor, descent, ascent, root, 0.01)
    np.testing.assert_allclose(factor, expected, TRANSFORM[dtype])


@pytest.mark.parametrize("beta", [2, 1, 0])
@pytest.mark.parametrize(
    ("frames", "bins", "count", "fixed"),
    [(1, 2, 1, 0), (9, 37, 3, 3), (13, 64, 4, 1), (51, 83, 9, 0), (100, 1100, 17, 6)],
)
def test_fit(isa, dtype, rng, beta, frames, bins, count, fixed):
    shapes = (frames, bins), (frames, count), (count, bins)
    V, H, W = (rng.uniform(0.1, 1, shape).astype(dtype) for shape in shapes)
    expected = H.astype(float), W.astype(float)
    reference.nmf_fit(V, *expected, fixed, beta, 0.01, 0.02, 3)
    kernels[dtype].nmf_fit(V, H, W, fixed, beta, 0.01, 0.02, 3, 1)
    assert max(map(relative_error, (H, W), expected, strict=True)) < TRANSFORM[dtype]


def test_links(isa, dtype, rng):
    framing = Framing.of(100)
    V = np.abs(pf.stft(voices(2, 0.05, dtype), n_fft=100)).swapaxes(1, 2)
    weights, links = rng.random(V.shape[1:], dtype), split(V + 0j)
    kernels[dtype].nmf_links(framing.plan(dtype), V.swapaxes(1, 2), weights, links, 1)
    expected = reference.nmf_links(framing, V, weights)
    assert relative_error(joined(links), expected) < 10 * TRANSFORM[dtype]


@each_width
@pytest.mark.parametrize("kappa", [None, 0, 0.5, 5], ids=lambda kappa: f"kappa={kappa}")
@pytest.mark.parametrize("runs", [[1], [6], [1, 3, 2]], ids=str)
def test_phase_steps_in_any_runs(isa, dtype, rng, bins, kappa, runs):
    X, model, phases, links = state(rng, dtype, (3, sum(runs), bins))
    if kappa is None:
        step = kernels[dtype].nmf_complex_step
        expected = reference.nmf_complex_step(X, model + 0.01, phases, links)
    else:
        prior = AnisotropicSettings.of(kappa)
        step = partial(kernels[dtype].nmf_anisotropic_step, prior)
        expected = reference.nmf_anisotropic_step(prior, X, model + 0.01, phases, links)
    phases, first, cost, halves = split(phases), 0, 0, []
    for frames in runs:
        parts = np.tile(model[:, first : first + frames], (1, 2, 1))
        cost += step(X, phases, split(links), parts.swapaxes(1, 2), first, 0.01, True, 1)
        halves.append(np.split(parts, 2, axis=1))
        first += frames
    found = joined(phases), *np.concatenate(halves, axis=2), cost
    for actual, wanted in zip(found, expected, strict=True):
        assert relative_error(actual, wanted) < 30 * TRANSFORM[dtype]


@pytest.mark.parametrize("kappa", [0, 0.5, 5])
def test_the_em_step_has_the_slope_of_the_likelihood(rng, kappa):
    """Fisher's identity, against finite differences of a real two-dimensional Gaussian."""
    X, v, phases, links = state(rng, np.dtype(float), (3, 2, 4))
    lam, rho = prior = AnisotropicSettings.of(kappa)
    links[:, 1] = 1e12 * phases[:, 1] / phases[:, 0]  # holds the phases where they are

    def cost(v):
        axes = np.stack([phases, 1j * phases], -1)
        axes = np.stack([axes.real, axes.imag], -2)
        spread = np.array([1 - lam**2 + rho, 1 - lam**2 - rho]) / 2
        covariance = np.einsum("jtk,jtkab,b,jtkcb->tkac", v, axes, spread, axes)
        error = X - (lam * np.sqrt(v) * phases).sum(0)
        error = np.stack([error.real, error.imag], -1)
        distance = np.einsum("tka,tkab,tkb->tk", error, np.linalg.inv(covariance), error)
        return (np.log(np.linalg.det(2 * covariance)) + distance) / 2

    step = reference.nmf_anisotropic_step(prior, X, v, phases, links)
    slopes = [(cost(v + h) - cost(v - h)) / 2e-6 for h in 1e-6 * np.eye(3)[..., None, None]]
    assert relative_error(step.ascent - step.descent, slopes) < 1e-7
    unlinked = reference.nmf_anisotropic_step(prior, X, v, phases, 0 * links)
    assert unlinked.cost == pytest.approx(cost(v).sum())


@pytest.mark.parametrize("first", [-1, 3, 2**62])
def test_a_run_outside_the_mixture_is_refused(rng, first):
    X, model, phases, links = state(rng, np.dtype(float), (2, 4, 5))
    with pytest.raises(ValueError, match="a run within"):
        kernels[X.dtype].nmf_complex_step(
            X, split(phases), split(links), model.swapaxes(1, 2), first, 0, False, 1
        )
