"""PU-Iter, against its published loop, geometry and the reference."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest
from support import ITERATIVE, TRANSFORM, noise, relative_error, voices

import phasefast as pf


def spectra(count=3, seconds=0.2, dtype="float64", n_fft=256):
    return pf.stft(voices(count, seconds, dtype), n_fft=n_fft)


def test_against_the_published_loop(isa):
    S = spectra()
    X, V = S.sum(0), np.abs(S)
    onsets = np.arange(X.shape[-1]) % 5 == 0
    steps = np.exp(2j * np.pi * 64 * pf.sinusoidal_frequencies(V))
    expected = S.copy()
    for t in range(X.shape[-1]):
        v = V[..., t]
        y = S[..., t] * np.exp(0.2j) if onsets[t] else expected[..., t - 1] * steps[..., t]
        for _ in range(4):
            y = v * y / np.abs(y)
            y = y + v**2 / (v**2).sum(0) * (X[:, t] - y.sum(0))
        expected[..., t] = v * y / np.abs(y)
    sources = pf.pu_iter(X, V, n_iter=4, onsets=onsets, onset_phase=np.angle(S) + 0.2)
    assert relative_error(sources, expected) < 1e-9


@given(st.floats(0.5, 2), st.floats(0.6, 2.5), st.integers(0, 100))
def test_two_sources_find_the_triangle_or_its_mirror_image(length, angle, seed):
    S = np.array([1, length * np.exp(1j * angle)]).reshape(2, 1, 1).repeat(2, 1)
    X = S.sum(0)
    found = pf.pu_iter(X, np.abs(S), n_iter=2000, init="random", onsets=False, rng=seed)
    mirrored = S.conj() * X / X.conj()
    assert np.minimum(np.abs(found - S), np.abs(found - mirrored)).max() < 1e-6


@pytest.mark.parametrize("n_fft", [256, 75, 1024])
@pytest.mark.parametrize("form", ["waveform", "stft", "estimates", "residual"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"init": "mixture"},
        {"init": "random", "rng": 3},
        {"onset_phase": "repeated"},
        {"onset_phase": 1.0, "onsets": True},
    ],
    ids=str,
)
def test_against_the_reference(isa, dtype, options, form, n_fft):
    """On few frames, since each passes its rounding errors on to the next."""
    stems = noise(3, 2, 2 * n_fft, dtype=dtype)
    S = pf.stft(stems, n_fft=n_fft)
    mixture = S.sum(0) if form == "stft" else stems.sum(0)
    given = {"estimates": S * np.exp(0.5j).astype(S.dtype), "residual": np.abs(S[:2])}
    options = {**options, "n_fft": n_fft, "n_iter": 3, "residual": form == "residual"}
    actual, expected = (
        library.pu_iter(mixture, given.get(form, np.abs(S)), **options)
        for library in (pf, pf.reference)
    )
    assert actual.dtype == expected.dtype
    assert relative_error(actual, expected) < ITERATIVE[dtype]


@pytest.mark.parametrize("init", ["sinusoidal", "mixture", "random"])
@pytest.mark.parametrize("level", [0, 1e-30, 1, 1e30])
def test_magnitudes_are_held_whatever_the_mixture(isa, any_scale, dtype, init, level):
    S = spectra(dtype=dtype)
    V = np.abs(S)
    V[0], V[1, :, 10:20], V[2, :, 15:30] = V[1], 0, 0  # equal sources cancel exactly in silence
    V[0, :, 18] = 0
    sources = pf.pu_iter(S.sum(0) * dtype.type(level), V, init=init, rng=0)
    np.testing.assert_allclose(np.abs(sources), V, rtol=TRANSFORM[dtype])


def test_waveforms_are_not_made_to_sum_to_the_mixture():
    x = noise(1000)
    V = np.abs(pf.stft(x, n_fft=64))
    assert relative_error(pf.pu_iter(x, [V / 4, V / 4], init="mixture"), [x / 4, x / 4]) < 1e-12


def test_rounding_does_not_tip_sources_off_the_mixtures_phase(isa):
    S = spectra(dtype="float32")
    X = S.sum(0)
    relative = pf.pu_iter(X, np.abs(S), init="mixture", n_iter=500) * X.conj()
    assert (np.abs(relative.imag) <= 1e-6 * np.abs(relative)).all()


def test_the_mixing_error_never_rises(isa):
    S = spectra()
    X, V, losses, expected = S.sum(0), np.abs(S), {}, {}
    options = {"init": "random", "rng": 0, "n_iter": 20}
    sources = pf.pu_iter(X, V, callback=losses.__setitem__, **options)
    pf.reference.pu_iter(X, V, callback=expected.__setitem__, **options)
    assert losses == pytest.approx(expected)
    assert (np.diff([*losses.values(), relative_error(sources.sum(0), X)]) < 0).all()


def test_random_phases_are_uniform_unrelated_and_seeded(isa):
    V = np.ones((2, 129, 100))
    draw = partial(pf.pu_iter, V[0] + 0j, V, n_iter=0, init="random", onsets=False)
    Y = draw(rng=1)
    assert kstest(np.angle(Y).ravel(), "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.01
    for other in (*(np.roll(Y, 1, axis) for axis in range(3)), draw(rng=2)):
        assert abs(np.mean(Y * other.conj())) < 0.03
    np.testing.assert_array_equal(draw(rng=np.random.default_rng(1)), Y)


def test_the_talks_order_of_starts():
    stems = voices(3)
    S = pf.stft(stems, n_fft=512)
    run = partial(pf.pu_iter, stems.sum(0), np.abs(S), rng=0)
    mixture, random, sinusoidal = (
        np.mean(pf.metrics.si_bss_eval(stems, sources), 1)
        for sources in (
            run(init="mixture", n_iter=0),
            run(init="random", onset_phase=np.angle(S)),
            run(onset_phase=np.angle(S)),
        )
    )
    assert (mixture < random).all()
    assert (random + 2 < sinusoidal).all()


def test_the_default_onsets_are_those_detected_and_nothing_looks_ahead(isa):
    S = spectra(seconds=1)
    X, V = S.sum(0), np.abs(S)
    sources = pf.pu_iter(X, V, n_iter=2)
    np.testing.assert_array_equal(pf.pu_iter(X, V, n_iter=2, onsets=pf.detect_onsets(V)), sources)
    np.testing.assert_array_equal(pf.pu_iter(X[:, :40], V[..., :40], n_iter=2), sources[..., :40])


def test_onsets_and_their_phases_follow_the_source_axis():
    S = pf.stft(noise(2, 3, 300), n_fft=32)
    X, arrays = S.sum(0), (np.abs(S), noise(2, 3, S.shape[-1]) > 0, np.angle(S))

    def run(V, onsets, phase, **options):
        return pf.pu_iter(X, V, onsets=onsets, onset_phase=phase, **options)

    swapped = run(*(array.swapaxes(0, 1) for array in arrays), source_axis=1)
    np.testing.assert_array_equal(swapped.swapaxes(0, 1), run(*arrays))


def test_repeated_events_are_recovered_where_they_overlap(isa, dtype):
    """Each source is one event, at another delay and level in each frame."""
    rng = np.random.default_rng(0)
    events = np.fft.rfft(noise(2, 256))[..., None]
    delays, gains = rng.uniform(-20, 20, (2, 1, 8)), rng.uniform(0.5, 1, (2, 1, 8))
    gains[0, :, 0] = gains[1, :, 1] = 0  # each is heard alone once
    S = events * gains * np.exp(-2j * np.pi * np.arange(129)[:, None] * delays / 256)
    S = S.astype(np.result_type(dtype, 1j))
    run = partial(pf.pu_iter, S.sum(0), np.abs(S), onsets=gains[:, 0] > 0, n_iter=0)
    assert relative_error(run(onset_phase="repeated"), S) < 0.02
    assert relative_error(run(onset_phase="mixture"), S) > 0.5


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"init": "zero"}, ValueError, "init is 'zero'; use one of 'sinusoidal'"),
        ({"n_iter": -1}, ValueError, "n_iter must be at least 0"),
        ({"rng": "seed"}, TypeError, "rng must be"),
        ({"onset_phase": "true"}, ValueError, "onset_phase is 'true'"),
        ({"onset_phase": None}, ValueError, "onset_phase is None"),
        ({"onset_phase": np.nan}, ValueError, "onset_phase must be finite"),
        ({"onset_phase": 1j}, TypeError, r"np.angle\(onset_phase\)"),
        ({"onset_phase": np.ones((26, 9))}, ValueError, r"\(26, 9\).*\(2, 9, 26\)"),
        ({"onsets": np.ones((2, 26), bool), "residual": True}, ValueError, "with the residual"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.pu_iter(np.ones(100), np.ones((2, 9, 26)), **options)
