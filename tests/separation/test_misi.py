import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from protocol import magnitudes
from support import ITERATIVE, noise, relative_error, voices

import phasefast as pf

LOW_LATENCY = {"n_fft": 512, "win_length": 256, "hop_length": 128}
FRAMINGS = [
    {"n_fft": 256},
    {"n_fft": 400, "win_length": 200, "hop_length": 100},
    {"n_fft": 101, "win_length": 60, "hop_length": 23, "center": False},
    {"n_fft": 64, "window": "hamming", "pad_mode": "reflect"},
]


def unit(z):
    return np.exp(1j * np.angle(z))


def problem(stems, **framing):
    return stems.sum(0), np.abs(pf.stft(stems, **framing))


def test_classic_is_the_published_algorithm(isa):
    x, V = problem(noise(3, 2000), n_fft=128)
    spectra = V * unit(librosa.stft(x, n_fft=128))
    for _ in range(6):
        s = librosa.istft(spectra, length=2000)
        s += (x - s.sum(0)) / 3
        spectra = V * unit(librosa.stft(s, n_fft=128))
    assert relative_error(pf.misi(x, V, n_iter=5, classic=True), s) < 1e-12


@pytest.mark.parametrize("lookahead", [0, 1, 3])
def test_classic_online_is_the_published_algorithm(isa, lookahead):
    n, hop, window = 64, 16, librosa.filters.get_window("hann", 64)
    x, V = problem(noise(3, 400), n_fft=n)
    X = librosa.stft(x, n_fft=n)
    Y, frames = V * unit(X), X.shape[1]

    def mixed(sources, t):
        return sources + (X[:, t] - sources.sum(0)) / 3

    for t in range(frames):
        live = range(t, min(t + lookahead + 1, frames))
        for _ in range(4):
            s = np.zeros((3, n + hop * frames))
            for u in range(live.stop):
                s[:, u * hop :][:, :n] += np.fft.irfft(Y[..., u]) * window / 1.5
            for u in live:
                Y[..., u] = V[..., u] * unit(mixed(np.fft.rfft(s[:, u * hop :][:, :n] * window), u))
        Y[..., t] = mixed(Y[..., t], t)
    sources = pf.online_misi(x, V, lookahead=lookahead, n_iter=4, classic=True)
    assert relative_error(sources, librosa.istft(Y, length=400)) < 1e-10


def variants(dtype, framing, count, as_stft, with_phase):
    """Few frames, because the classic online algorithm can double a rounding error at each one."""
    stems = noise(count, 2, 2 * framing["n_fft"] + 9, dtype=dtype)
    given = pf.stft(stems + 0.3 * noise(*stems.shape, dtype=dtype, seed=1), **framing)
    mixture = pf.stft(stems.sum(0), **framing) if as_stft else stems.sum(0)
    if as_stft:  # no signal has this STFT
        mixture *= 1 + 0.1 * noise(*mixture.shape, dtype=dtype, seed=2)
    return mixture, given if with_phase else np.abs(given)


common = {
    "framing": st.sampled_from(FRAMINGS),
    "count": st.integers(2, 4),
    "as_stft": st.booleans(),
    "with_phase": st.booleans(),
}
options = {"n_iter": st.integers(0, 4), "classic": st.booleans(), "residual": st.booleans()}
online_options = {
    "lookahead": st.integers(0, 3),
    "init": st.sampled_from(["mixture", "sinusoidal"]),
}


@pytest.mark.parametrize(("name", "more"), [("misi", {}), ("online_misi", online_options)])
@given(data=st.data(), **common)
def test_agrees_with_the_reference(
    isa, dtype, name, more, data, framing, count, as_stft, with_phase
):
    mixture, given = variants(dtype, framing, count, as_stft, with_phase)
    chosen = data.draw(st.fixed_dictionaries({**options, **more}))
    sources, expected = (
        getattr(library, name)(mixture, given, **chosen, **framing)
        for library in (pf, pf.reference)
    )
    assert sources.dtype == expected.dtype == mixture.dtype
    assert relative_error(sources, expected) < ITERATIVE[dtype]


@pytest.mark.parametrize("name", ["misi", "online_misi"])
def test_callback_agrees_with_the_reference_and_changes_nothing(isa, name):
    x, V = problem(noise(2, 2, 1000), n_fft=64)
    ours, theirs = [], []
    sources = getattr(pf, name)(x, V, n_iter=5, callback=lambda *a: ours.append(a))
    getattr(pf.reference, name)(x, V, n_iter=5, callback=lambda *a: theirs.append(a))
    assert [iteration for iteration, _ in ours] == [0, 1, 2, 3, 4]
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    np.testing.assert_array_equal(sources, getattr(pf, name)(x, V, n_iter=5))


@given(st.sampled_from(FRAMINGS), st.integers(2, 5), st.floats(0, 1))
def test_the_classic_cost_never_rises(isa, framing, count, error):
    x, V = problem(noise(count, 1500), **framing)
    losses = []
    V = V * np.exp(error * noise(*V.shape, seed=1))
    pf.misi(x, V, n_iter=30, classic=True, callback=lambda _, loss: losses.append(loss), **framing)
    assert np.all(np.diff(losses) <= 1e-12)
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("lookahead", [0, 1, 4])
@pytest.mark.parametrize("init", ["mixture", "sinusoidal"])
@pytest.mark.parametrize("classic", [False, True])
def test_online_output_does_not_depend_on_input_beyond_the_lookahead(isa, lookahead, init, classic):
    stems, changed = noise(2, 4096, dtype="float32"), noise(2, 5000, dtype="float32", seed=1)
    changed[:, :2048] = stems[:, :2048]
    before, after = (
        pf.online_misi(
            *problem(s, **LOW_LATENCY),
            lookahead=lookahead,
            init=init,
            classic=classic,
            **LOW_LATENCY,
        )
        for s in (stems, changed)
    )
    differs = np.flatnonzero((before != after[:, :4096]).any(0))
    # The first window that reaches sample 2048 starts at 1920.
    assert 0 <= differs[0] - (1920 - lookahead * 128) < 8


def test_a_lookahead_past_the_end_sees_the_whole_signal():
    x, V = problem(noise(2, 300), n_fft=64)
    expected = pf.reference.online_misi(x, V, lookahead=1024, n_iter=2)
    assert relative_error(pf.online_misi(x, V, lookahead=1024, n_iter=2), expected) < 1e-9


@pytest.mark.parametrize("separate", [pf.misi, pf.online_misi])
def test_the_default_beats_the_classic_algorithm_and_wiener(isa, rng, separate):
    stems, framing = voices(2, 2), {"n_fft": 512}
    x = stems.sum(0)

    def score(sources):
        return pf.metrics.si_sdr(stems, sources).mean()

    for kind in ("exact", "noisy"):
        V = magnitudes(kind, stems, framing, rng)
        wiener = pf.istft(V**2 / (V**2).sum(0) * pf.stft(x, **framing), length=len(x))
        assert score(separate(x, V)) > max(score(separate(x, V, classic=True)) + 2, score(wiener))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"lookahead": -1}, ValueError, "lookahead must be at least 0"),
        ({"n_iter": 2.5}, TypeError, "n_iter must be an integer"),
        ({"init": "random"}, ValueError, "'mixture', 'sinusoidal'"),
        ({"classic": "yes"}, TypeError, "classic must be True or False"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.online_misi(*problem(noise(2, 100), n_fft=16), **options)
