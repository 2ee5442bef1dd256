"""The Wiener filters, against closed forms, dense linear algebra, norbert and the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.linalg import block_diag
from scipy.stats import vonmises
from support import ITERATIVE, TRANSFORM, noise, relative_error, voices

import phasefast as pf

AWARE = [pf.anisotropic_wiener, pf.consistent_wiener]


def complex_noise(*shape, seed=0):
    return noise(*shape, 2, seed=seed) @ [1, 1j]


def gaussian(estimate, kappa):
    """The estimate as the mean, and the 2x2 covariance of a Rayleigh length and a von Mises angle,
    by quadrature."""

    def expected(function):
        return quad(lambda a: function(a) * vonmises.pdf(a, kappa), -np.pi, np.pi)[0]

    mean = np.sqrt(np.pi) / 2 * expected(np.cos)
    along, across = expected(lambda a: np.cos(a) ** 2) - mean**2, expected(lambda a: np.sin(a) ** 2)
    re, im = estimate.real, estimate.imag
    turn = np.moveaxis([[re, -im], [im, re]], (0, 1), (-2, -1))
    return as_reals(estimate), turn @ np.diag([along, across]) @ turn.swapaxes(-1, -2)


def as_reals(z):
    return np.stack([z.real, z.imag], -1)


def test_wiener_is_norberts_soft_mask(isa):
    norbert = pytest.importorskip("norbert")
    S = complex_noise(3, 2, 33, 20)
    expected = norbert.softmask(np.abs(S.T) ** 2, S.sum(0).T, eps=0).T
    assert relative_error(pf.wiener(S.sum(0), np.abs(S)), expected) < 1e-14


@given(st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=5))
def test_wiener_shares_by_power(gains):
    x, gains = noise(200), np.array(gains)
    sources = pf.wiener(x, np.multiply.outer(gains, np.abs(pf.stft(x, n_fft=32))))
    assert relative_error(sources, np.outer(gains**2 / (gains**2).sum(), x)) < 1e-12


@pytest.mark.parametrize("library", [pf, pf.reference])
@pytest.mark.parametrize("kappa", [0.3, 3, 50])
def test_anisotropic_wiener_is_gaussian_conditioning(isa, library, kappa):
    estimates, X = complex_noise(3, 9, 4), complex_noise(9, 4, seed=1)
    means, covariances = gaussian(estimates, kappa)
    error = (as_reals(X) - means.sum(0))[..., None]
    expected = means + (covariances @ np.linalg.solve(covariances.sum(0), error))[..., 0]
    sources = library.anisotropic_wiener(X, estimates, kappa=kappa)
    assert relative_error(as_reals(sources), expected) < 1e-9


def test_what_turns_a_filter_into_a_simpler_one(isa, dtype):
    stems = voices(3, 0.2, dtype)
    x, V = stems.sum(0), np.abs(pf.stft(stems, n_fft=256))
    plain, anisotropic = pf.wiener(x, V), pf.anisotropic_wiener(x, V)
    for actual, expected in [
        (pf.anisotropic_wiener(x, V, kappa=0), plain),
        (pf.anisotropic_wiener(x, V, onsets=True), plain),
        (pf.consistent_wiener(x, V, kappa=0, delta=0), plain),
        (pf.consistent_wiener(x, V, delta=0), anisotropic),
        (pf.consistent_wiener(x, V, n_iter=0), anisotropic),
        (
            pf.consistent_wiener(x, V, onsets=True, n_iter=2),
            pf.consistent_wiener(x, V, kappa=0, n_iter=2),
        ),
    ]:
        assert relative_error(actual, expected) < 10 * TRANSFORM[dtype]


@pytest.mark.parametrize("library", [pf, pf.reference])
@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("kappa", [1e-300, 2])
@pytest.mark.parametrize("n_fft", [8, 7])
def test_consistent_wiener_against_a_dense_solve(isa, library, count, kappa, n_fft):
    """The published cost over the spectrograms, with a multiplier for their sum."""
    framing, length, delta = {"n_fft": n_fft, "hop_length": 2}, 11, 5
    S = pf.stft(noise(count, length), **framing)
    length += n_fft % 2  # the longest signal that has these frames
    X, estimates = S.sum(0) + 0.1 * complex_noise(*S.shape[1:]), S + complex_noise(*S.shape, seed=1)
    means, covariances = gaussian(estimates, kappa)

    analysis = as_reals(pf.stft(np.eye(length), **framing)).reshape(length, -1).T
    bins = np.arange(len(X))
    weights = np.diag(
        np.repeat(np.where((bins == 0) | (2 * bins == n_fft), 0.5, 1), 2 * X.shape[1])
    )
    projected = weights @ analysis
    inconsistency = weights - projected @ np.linalg.solve(analysis.T @ projected, projected.T)
    each = np.eye(count)
    density = np.kron(each, weights) @ block_diag(*np.linalg.inv(2 * covariances.reshape(-1, 2, 2)))
    cost = density + delta / np.mean(np.abs(X) ** 2) * np.kron(each, inconsistency)
    summing = np.tile(np.eye(2 * X.size), count)
    system = np.block([[cost, summing.T], [summing, 0 * weights]])
    expected = np.linalg.solve(system, np.r_[density @ means.ravel(), as_reals(X).ravel()])

    options = {"kappa": kappa if kappa > 1 else 0, "delta": delta, "n_iter": 200}
    sources = library.consistent_wiener(X, estimates, **options, **framing)
    assert relative_error(as_reals(sources).ravel(), expected[: means.size]) < 1e-9


@pytest.mark.parametrize("form", ["waveform", "stft", "estimates", "residual", "onsets"])
@pytest.mark.parametrize(
    "framing",
    [{"n_fft": 256}, {"n_fft": 75, "win_length": 60, "hop_length": 25, "center": False}],
)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("wiener", {}),
        ("anisotropic_wiener", {}),
        ("consistent_wiener", {"n_iter": 8}),
        ("consistent_wiener", {"n_iter": 8, "kappa": 0}),
    ],
)
def test_against_the_reference(isa, dtype, name, options, framing, form):
    stems = (voices(6, 0.1) + 0.01 * noise(6, 1600)).astype(dtype).reshape(3, 2, -1)
    S = pf.stft(stems, **framing)
    mixture = S.sum(0) if form == "stft" else stems.sum(0)
    given = {"estimates": S * np.exp(0.5j).astype(S.dtype), "residual": np.abs(S[:2])}
    options = {**options, **framing, "residual": form == "residual"}
    if form == "onsets" and name != "wiener":
        options["onsets"] = noise(3, 2, S.shape[-1]) > 1
    actual, expected = (
        getattr(library, name)(mixture, given.get(form, np.abs(S)), **options)
        for library in (pf, pf.reference)
    )
    assert actual.dtype == expected.dtype
    assert relative_error(actual, expected) < ITERATIVE[dtype]


def test_each_model_adds_to_the_quality():
    stems = voices(3)
    x, V = stems.sum(0), np.abs(pf.stft(stems, n_fft=512))
    plain, anisotropic, consistent, both = (
        np.mean(pf.metrics.si_bss_eval(stems, sources), 1)
        for sources in (
            pf.wiener(x, V),
            pf.anisotropic_wiener(x, V),
            pf.consistent_wiener(x, V, kappa=0),
            pf.consistent_wiener(x, V),
        )
    )
    assert (plain + 1.2 < anisotropic).all()
    assert (anisotropic < both).all()
    assert (plain < consistent).all()


def test_the_anisotropic_filter_does_not_look_ahead():
    S = pf.stft(voices(), n_fft=256)
    X, V = S.sum(0), np.abs(S)
    early = pf.anisotropic_wiener(X[:, :40], V[..., :40])
    np.testing.assert_array_equal(pf.anisotropic_wiener(X, V)[..., :40], early)


def test_the_callback_follows_the_reference_and_iterations_end_at_rounding(isa):
    stems = noise(2, 2, 300)
    x, V = stems.sum(0), np.abs(pf.stft(stems, n_fft=32))
    ours, theirs = {}, {}
    sources = pf.consistent_wiener(x, V, n_iter=10**9, callback=ours.__setitem__)
    pf.reference.consistent_wiener(x, V, n_iter=10, callback=theirs.__setitem__)
    assert [ours[i] for i in range(10)] == pytest.approx(list(theirs.values()))
    assert len(ours) < 500
    np.testing.assert_array_equal(sources, pf.consistent_wiener(x, V, n_iter=10**9))
    single = pf.consistent_wiener(x.astype("float32"), V.astype("float32"), n_iter=10**9)
    assert relative_error(single, sources) < 1e-4


@pytest.mark.parametrize("separate", AWARE)
@pytest.mark.parametrize("kappa", [0, 3, 1e3, 1e300])
@pytest.mark.parametrize("levels", [(1, 1, 1), (1, 1e-25, 1), (1e-25, 1e-25, 1e-25), (1e4, 1, 1)])
def test_extreme_models_and_levels_still_sum_to_the_mixture(
    isa, any_scale, separate, kappa, levels
):
    S = pf.stft(voices(3, 0.1), n_fft=128)
    X, levels = S.sum(0), np.float32(levels)[:, None, None]
    for estimates in (np.abs(S) * levels, S * levels):
        sources = separate(X, estimates, kappa=kappa)
        assert np.abs(sources.sum(0) - X).max() < 1e-6 * np.abs(sources).max()


@pytest.mark.parametrize("delta", [1e-30, 1e6, 1e30])
@pytest.mark.parametrize("level", [0, 1e-20, 1])
def test_any_delta_and_a_mixture_far_below_its_magnitudes(isa, any_scale, delta, level):
    stems = voices(3, 0.1)
    x, V = stems.sum(0) * np.float32(level), np.abs(pf.stft(stems, n_fft=128))
    sources = pf.consistent_wiener(x, V, delta=delta, n_iter=100)
    assert np.abs(sources).max() < 4 * np.abs(stems).max()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"kappa": -1}, ValueError, "kappa must be at least 0"),
        ({"kappa": np.nan}, ValueError, "kappa must be finite"),
        ({"kappa": "high"}, TypeError, "kappa must be a real number"),
        ({"delta": -1}, ValueError, "delta must be at least 0"),
        ({"n_iter": 1.5}, TypeError, "n_iter must be an integer"),
        ({"onsets": [0, 3]}, TypeError, "onsets must be a boolean mask.*isin"),
        ({"onsets": [True] * 3}, ValueError, r"onsets has shape \(3,\).*\(2, 26\)"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.consistent_wiener(np.ones(100), np.ones((2, 9, 26)), **options)


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("given", [np.abs, np.conj])
@pytest.mark.parametrize("source_axis", [0, 1])
def test_stfts_in_c_order_stay_in_it_with_the_same_values(isa, given, residual, source_axis):
    S = pf.stft(noise(2, 3, 500), n_fft=64)
    X, V = S.sum(0), given(S)
    options = {"residual": residual, "source_axis": source_axis}
    sources = pf.wiener(X.copy("C"), V.copy("C").swapaxes(0, source_axis), **options)
    assert sources.swapaxes(0, source_axis).flags.c_contiguous
    np.testing.assert_array_equal(sources, pf.wiener(X, V.swapaxes(0, source_axis), **options))
