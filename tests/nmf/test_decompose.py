import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import kl_div
from support import ITERATIVE, relative_error

import phasefast as pf

each_beta = pytest.mark.parametrize("beta", [2, 1, 0])


def positive(*shape, dtype="float64", seed=0):
    return np.random.default_rng([seed, *shape]).uniform(0.05, 2, shape).astype(dtype)


def divergence(S, model, beta):
    if beta == 2:
        return ((S - model) ** 2).sum() / 2
    return (kl_div(S, model) if beta else S / model - np.log(S / model) - 1).sum()


def losses_of(S, *arguments, **options):
    losses = []
    W, H = pf.nmf.decompose(S, *arguments, callback=lambda _, x: losses.append(x), **options)
    return np.array(losses), W, H


@each_beta
@pytest.mark.parametrize("shape", [(33, 21), (2049, 300)], ids=["small", "several blocks"])
def test_agrees_with_scikit_learn_from_the_same_start(isa, dtype, beta, shape):
    peer = pytest.importorskip("sklearn.decomposition").non_negative_factorization
    S, W, H = (positive(*size, dtype=dtype) for size in (shape, (shape[0], 5), (5, shape[1])))
    options = {"init": "custom", "solver": "mu", "beta_loss": beta, "tol": 0, "max_iter": 12}
    their_H, their_W, _ = peer(S.T, H.T.copy(), W.T.copy(), 5, **options)
    W, H = pf.nmf.decompose(S, beta=beta, n_iter=12, dictionary=W, activations=H)
    assert W.dtype == H.dtype == dtype
    tolerance = 1e-5 if dtype == "float32" else 1e-11
    assert relative_error(W, their_W.T) < tolerance
    assert relative_error(H, their_H.T) < tolerance


@given(
    beta=st.sampled_from([0, 1, 2]),
    bins=st.integers(2, 40),
    frames=st.integers(1, 20),
    known=st.integers(1, 4),
    free=st.integers(0, 3),
    fixed=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_the_divergence_never_rises(beta, bins, frames, known, free, fixed, seed):
    S, start = positive(bins, frames, seed=seed) ** 3, positive(bins, known, seed=seed + 1)
    options = {"beta": beta, "dictionary": start, "fixed": fixed, "n_iter": 15, "rng": seed}
    losses, W, H = losses_of(S, known + free, **options)
    assert len(losses) == 15
    assert (np.diff(losses) < 1e-13).all()
    assert losses[-1] == pytest.approx(divergence(S, W @ H, beta) / (S**beta).sum(), abs=1e-9)
    assert not fixed or np.array_equal(W[:, :known], start)


@each_beta
def test_a_fixed_dictionary_finds_the_true_activations(beta):
    W, H = positive(40, 3) ** 4, positive(3, 9)
    _, found = pf.nmf.decompose(W @ H, beta=beta, dictionary=W, fixed=True, n_iter=1000)
    assert relative_error(found, H) < 1e-4


@each_beta
def test_a_partly_fixed_dictionary_learns_what_is_missing(beta):
    W, H = positive(40, 3) ** 4, positive(3, 60) ** 2
    options = {"beta": beta, "dictionary": W[:, :2], "fixed": True, "n_iter": 500, "rng": 0}
    assert losses_of(W @ H, 3, **options)[0][-1] < 1e-3 * losses_of(W @ H, 2, **options)[0][-1]


@each_beta
@pytest.mark.parametrize("level", [1e-30, 1e-12, 1e12, 1e30])
def test_the_activations_take_the_level(beta, dtype, level):
    S = positive(20, 15, dtype=dtype)
    losses, W, H = losses_of(S, 3, beta=beta, n_iter=10, rng=0)
    other_losses, other_W, other_H = losses_of(
        S * dtype.type(level), 3, beta=beta, n_iter=10, rng=0
    )
    for actual, expected in ((other_W, W), (other_H / level, H), (other_losses, losses)):
        assert relative_error(actual, expected) < ITERATIVE[dtype]


@each_beta
def test_zeros_stay_zero_and_all_else_stays_finite(beta, dtype):
    S, start = positive(20, 15, dtype=dtype), positive(20, 3)
    S[:, 4] = S[7] = start[:, 1] = start[3, 0] = 0
    losses, W, H = losses_of(S, 4, beta=beta, dictionary=start, n_iter=300, rng=0)
    assert all(np.isfinite(x).all() for x in (losses, W, H))
    assert not np.concatenate([H[:, 4], W[:, 1], W[3, :1]]).any()
    assert (W @ H)[7].max() < 1e-10
    W, H = pf.nmf.decompose(0 * S, 3, beta=beta, rng=0)
    assert np.isfinite(W).all()
    assert not H.any()


def test_leading_axes_share_one_dictionary():
    S = positive(2, 20, 15)
    W, H = pf.nmf.decompose(S, 3, n_iter=5, rng=0)
    joined_W, joined_H = pf.nmf.decompose(np.hstack(S), 3, n_iter=5, rng=0)
    assert np.array_equal(W, joined_W)
    assert np.array_equal(np.hstack(H), joined_H)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"S": -positive(9, 5)}, "S must not be negative"),
        ({"S": positive(9, 5) + 0j}, r"take np.abs\(S\)"),
        ({"S": positive(0, 9, 5)}, "no frames"),
        ({"beta": 0.5}, "beta is 0.5"),
        ({"fixed": True}, "none was given"),
        ({"dictionary": positive(2, 9)}, r"\(bins, components\) with the 9 bins"),
        ({"dictionary": positive(9, 2) * np.nan}, "dictionary must be finite"),
        ({"dictionary": positive(9, 3), "n_components": 2}, "n_components must be at least 3"),
        ({"dictionary": positive(9, 2), "activations": positive(2, 4)}, r"must be .* \(2, 5\)"),
        ({"activations": -positive(2, 5)}, "activations must not be negative"),
        ({"S": positive(9, 5, dtype="f") * 1e20, "dictionary": positive(9, 2) / 1e30}, "overflow"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pf.nmf.decompose(**{"S": positive(9, 5), **options})
