import numpy as np
import pytest
from divergences import DIVERGENCES, divergence, level
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from support import ITERATIVE, noise, relative_error, voices

import phasefast as pf
from phasefast.metrics import spectral_convergence
from phasefast.reference._reconstruct import proximal

METHODS = ["pghi", "griffinlim", "gradient", "admm"]
ADMM = [(2, "right"), (1, "right"), (0, "left")]


def assert_agrees_with_the_reference(V, **options):
    expected = pf.reference.reconstruct(V, **options)
    signal = pf.reconstruct(V, **options)
    assert signal.dtype == expected.dtype == V.dtype
    assert relative_error(signal, expected) < ITERATIVE[V.dtype]


@settings(max_examples=15)
@given(
    n_fft=st.integers(4, 70) | st.sampled_from([30, 62]),
    overlap=st.sampled_from([2, 4]),
    window=st.sampled_from(["hann", "hamming", ("kaiser", 8.0)]),
    frames=st.integers(2, 12),
)
def test_pghi_agrees_with_the_reference(isa, dtype, n_fft, overlap, window, frames):
    framing = {"n_fft": n_fft, "hop_length": n_fft // overlap, "window": window}
    V = np.abs(noise(2, n_fft // 2 + 1, frames, dtype=dtype))
    assert_agrees_with_the_reference(V, method="pghi", **framing)


def test_pghi_agrees_with_the_reference_across_tiles(isa):
    V = np.abs(pf.stft(voices(1, 0.55, "float64")[0], n_fft=1024))
    assert V.shape[-1] > 32
    assert_agrees_with_the_reference(V, method="pghi")


@settings(max_examples=15)
@given(kind=DIVERGENCES, step=st.sampled_from([0.5, 1, 1.3]))
def test_gradient_descent_agrees_with_the_reference(isa, dtype, kind, step):
    V = np.abs(pf.stft(noise(150, dtype=dtype), n_fft=32))
    assert_agrees_with_the_reference(V, n_iter=3, step=step, **kind)


@pytest.mark.parametrize("beta", [2, 1, 0])
@pytest.mark.parametrize("n_iter", [1, 2, 5])
def test_admm_agrees_with_the_reference(isa, dtype, beta, n_iter):
    V = np.abs(pf.stft(noise(2, 150, dtype=dtype), n_fft=32))
    V[..., 5] = 0
    assert_agrees_with_the_reference(V, method="admm", beta=beta, n_iter=n_iter)


def test_admm_is_the_published_iteration(isa):
    V, rho = np.abs(pf.stft(noise(400), n_fft=64)), 0.1
    s, multipliers = pf.reconstruct(V, method="pghi"), 0
    for _ in range(6):
        h = pf.stft(s, n_fft=64) + multipliers
        U = (rho * np.abs(h) + V) / (rho + 1) * h / np.abs(h)
        s = pf.istft(U - multipliers)
        multipliers = multipliers + pf.stft(s, n_fft=64) - U
    assert relative_error(pf.reconstruct(V, method="admm", n_iter=6, rho=rho), s) < 1e-9


@pytest.mark.parametrize(("beta", "direction"), ADMM)
@given(logs=st.tuples(*[st.floats(-3, 3)] * 3))
def test_each_proximal_operator_agrees_with_a_numerical_minimiser(beta, direction, logs):
    y, v, rho = np.exp(logs)

    def cost(u):
        return divergence(u, v, beta, direction=direction) + rho / 2 * (u - y) ** 2

    best = minimize_scalar(cost, bounds=(min(y, v) / 2, max(y, v) * 2), options={"xatol": 1e-10})
    found = proximal(np.array([1j * y]), np.array([v]), np.ones(1), beta, rho)
    assert found[0] == pytest.approx(1j * best.x, rel=1e-5)


@pytest.mark.parametrize(
    "framing",
    [
        {},
        {"hop_length": 64},
        {"window": "hamming"},
        {"window": "blackman"},
        {"window": ("gaussian", 64)},
        {"window": lambda n: np.hanning(n) * np.linspace(0.2, 1, n)},
        {"win_length": 301},
        {"n_fft": 511},
        {"center": False},
    ],
    ids=str,
)
def test_pghi_suits_any_window(isa, framing):
    framing = {"n_fft": 512, **framing}
    V = np.abs(pf.stft(voices(), **framing))
    signal = pf.reconstruct(V, method="pghi", **framing)
    assert np.all(spectral_convergence(V, signal, **framing) < -20)


@pytest.mark.parametrize("hop_length", [64, 128, 256])
def test_pghi_is_as_accurate_as_pghipy(hop_length):
    pghipy = pytest.importorskip("pghipy")
    V = np.abs(pf.stft(voices(1, dtype="float64")[0], n_fft=512, hop_length=hop_length))
    phase = pghipy.pghi(V.T.copy(), 512, hop_length, 0.25645 * 512**2).T
    theirs = pf.istft(V * np.exp(1j * phase), hop_length=hop_length)
    ours = pf.reconstruct(V, method="pghi", hop_length=hop_length)
    errors = [spectral_convergence(V, y, hop_length=hop_length) for y in (ours, theirs)]
    assert errors[0] < errors[1] < -10


def test_the_default_is_far_better_than_griffin_lim_and_two_iterations_match_it(isa):
    V = np.abs(pf.stft(voices(), n_fft=512))
    baseline = spectral_convergence(V, pf.griffinlim(V, rng=0))
    assert np.all(spectral_convergence(V, pf.reconstruct(V)) < baseline - 9)
    assert np.all(spectral_convergence(V, pf.reconstruct(V, n_iter=2)) < baseline)


@pytest.mark.parametrize(
    ("method", "beta", "direction"),
    [("admm", *pair) for pair in ADMM]
    + [("gradient", b, d) for b in (0, 1) for d in ("left", "right")],
)
def test_each_method_lowers_its_divergence(method, beta, direction):
    V = np.abs(pf.stft(noise(4000), n_fft=128))

    def cost(n_iter):
        y = pf.reconstruct(V, method=method, beta=beta, direction=direction, n_iter=n_iter)
        A = np.abs(pf.stft(y, n_fft=128))
        return np.median(divergence(A / level(V), V / level(V), beta, direction=direction))

    assert cost(32) < cost(0) / 3


def test_griffinlim_is_gradient_descent_with_a_step_of_one():
    V = np.abs(pf.stft(noise(400), n_fft=64))
    np.testing.assert_array_equal(pf.reconstruct(V, method="griffinlim"), pf.reconstruct(V, step=1))


@pytest.mark.parametrize("method", ["gradient", "admm"])
def test_callback(method):
    V, logs = np.abs(pf.stft(noise(150), n_fft=32)), {pf: [], pf.reference: []}
    for library, log in logs.items():
        library.reconstruct(V, method=method, n_iter=4, callback=lambda *a, log=log: log.append(a))
    np.testing.assert_allclose(logs[pf], logs[pf.reference], rtol=1e-8)
    start = spectral_convergence(V, pf.reconstruct(V, method="pghi"))
    assert logs[pf][0] == (0, pytest.approx(10 ** (start / 20)))


@pytest.mark.parametrize("method", METHODS)
def test_silence_one_frame_two_bins_and_no_rows(isa, method):
    def run(V, **options):
        return pf.reconstruct(V, method=method, **options)

    np.testing.assert_array_equal(run(np.zeros((9, 5))), np.zeros(16))
    assert run(np.ones((9, 1))).shape == (0,)
    assert run(np.ones((0, 9, 5))).shape == (0, 16)
    for signal in (run(np.ones((9, 1)), center=False), run(np.ones((2, 9)), window="boxcar")):
        assert 0 < np.abs(signal).max() < 10


@pytest.mark.parametrize("method", METHODS)
def test_uncentred_edges_do_not_spike(method):
    V = np.abs(pf.stft(noise(4096), n_fft=256, center=False))
    assert np.abs(pf.reconstruct(V, method=method, center=False)).max() < 15


def test_rows_are_independent():
    V = np.abs(pf.stft(noise(3, 12000), n_fft=512))
    np.testing.assert_array_equal(pf.reconstruct(V)[2], pf.reconstruct(V[2]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method is 'best'"),
        ({"method": "admm", "beta": 0.5}, "use method='gradient'"),
        ({"method": "admm", "beta": 1, "direction": "left"}, "1 on the 'right'"),
        ({"method": "admm", "power": 2}, "it takes power=1"),
        ({"method": "griffinlim", "beta": 1}, "use method='gradient'"),
        ({"rho": 0}, "rho must be at least"),
        ({"length": 100}, "use a length from 16 to 19"),
    ],
)
def test_errors(options, message):
    with pytest.raises(ValueError, match=message):
        pf.reconstruct(np.ones((9, 5)), **options)


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_true_phase_as_a_start_gives_the_signal_back(isa, method):
    x = noise(2, 400)
    S = pf.stft(x, n_fft=64)
    for phase in (S, np.angle(S), np.ascontiguousarray(np.angle(S)) + 2 * np.pi):
        assert relative_error(pf.reconstruct(np.abs(S), phase=phase, method=method), x) < 1e-9


def test_a_start_is_broadcast_and_keeps_the_wider_type(isa):
    V = np.abs(pf.stft(noise(2, 150, dtype="float32"), n_fft=32))
    assert_agrees_with_the_reference(V, n_iter=2, phase=noise(17, 1, dtype="float32"))
    from_zero = pf.reconstruct(V, method="griffinlim", phase=0)
    np.testing.assert_array_equal(from_zero, pf.griffinlim(V, init=None, momentum=0.95))
    assert pf.reconstruct(V, phase=noise(*V.shape)).dtype == np.float64


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phase": np.ones((5, 9))}, r"phase has shape \(5, 9\), which does not broadcast"),
        ({"phase": np.full(5, np.nan)}, "phase must be finite"),
        ({"phase": 0, "method": "pghi"}, "finds a phase of its own"),
    ],
)
def test_a_bad_start_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pf.reconstruct(np.ones((9, 5)), **options)
