"""The promises that every separator makes."""

from functools import partial

import numpy as np
import pytest
from support import TRANSFORM, noise, relative_error, voices

import phasefast as pf

#: Those whose sources sum to the mixture.
SUMMING = {
    "misi": pf.misi,
    "misi-classic": partial(pf.misi, classic=True),
    "beta_misi": pf.beta_misi,
    "online_misi": pf.online_misi,
    "online_misi-classic": partial(pf.online_misi, classic=True, init="sinusoidal"),
    "wiener": pf.wiener,
    "anisotropic_wiener": pf.anisotropic_wiener,
    "consistent_wiener": pf.consistent_wiener,
    "consistent_wiener-isotropic": partial(pf.consistent_wiener, kappa=0),
}
#: Those that hold the magnitudes instead.
HOLDING = {
    "pu_iter": pf.pu_iter,
    "pu_iter-random": partial(pf.pu_iter, init="random", rng=0, onset_phase="repeated"),
}
SEPARATORS = SUMMING | HOLDING


@pytest.fixture(params=SEPARATORS)
def separate(request):
    return SEPARATORS[request.param]


def problem(stems, **framing):
    return stems.sum(0), np.abs(pf.stft(stems, **framing))


@pytest.mark.parametrize(
    ("length", "framing"),
    [
        (103, {"n_fft": 16}),
        (1, {"n_fft": 16}),
        (500, {"n_fft": 15}),
        (1535, {"n_fft": 1024, "hop_length": 512}),
        (1000, {"n_fft": 128, "win_length": 100, "center": False}),
        (1000, {"n_fft": 128, "pad_mode": "reflect"}),
    ],
)
def test_sources_sum_to_the_mixture_and_do_not_spike(isa, dtype, separate, length, framing):
    x, V = problem(noise(3, length, dtype=dtype), **framing)
    V *= np.exp(0.3 * noise(*V.shape, dtype=dtype, seed=1))
    sources = separate(x, V, **framing)
    assert (sources.shape, sources.dtype) == ((3, length), dtype)
    assert separate in HOLDING.values() or relative_error(sources.sum(0), x) < TRANSFORM[dtype]
    assert np.abs(sources).max() < 8


def test_an_stft_gives_stfts(isa, dtype, separate):
    x, V = problem(noise(2, 3, 500, dtype=dtype), n_fft=64)
    X = pf.stft(x, n_fft=64)
    sources = separate(X, V)
    assert (sources.shape, sources.dtype) == (V.shape, X.dtype)
    assert sources.swapaxes(-1, -2).flags.c_contiguous
    held, expected = (np.abs(sources), V) if separate in HOLDING.values() else (sources.sum(0), X)
    assert relative_error(held, expected) < TRANSFORM[dtype]


def test_leading_axes_are_independent(separate):
    x, V = problem(noise(2, 3, 2, 500), n_fft=64)
    np.testing.assert_array_equal(separate(x, V)[:, 2, 1], separate(x[2, 1], V[:, 2, 1]))


def test_a_list_and_another_source_axis(separate):
    x, V = problem(noise(2, 3, 500), n_fft=64)
    expected = separate(x, V)
    np.testing.assert_array_equal(separate(x, [V[0], np.ascontiguousarray(V[1])]), expected)
    for axis in (1, -3):
        sources = separate(x, V.swapaxes(0, 1), source_axis=axis)
        np.testing.assert_array_equal(sources, expected.swapaxes(0, 1))


def test_residual_is_one_more_source(separate):
    stems = voices(dtype="float64")
    x, V = problem(stems, n_fft=512)
    sources = separate(x, V[:1], residual=True)
    np.testing.assert_array_equal(separate(x, V[0], residual=True), sources)
    assert pf.metrics.si_sdr(stems, sources).min() > 3


@pytest.mark.parametrize("name", [name for name in SEPARATORS if "misi" not in name])
def test_outside_misi_a_residual_has_its_least_magnitude(name):
    x, V = problem(voices(dtype="float64"), n_fft=512)
    rest = np.maximum(np.abs(pf.stft(x, n_fft=512)) - V[0], 0)
    sources = SEPARATORS[name](x, V[:1], residual=True)
    assert relative_error(sources, SEPARATORS[name](x, [V[0], rest])) < 1e-6


# "repeated" asks for other phases at the onsets.
@pytest.mark.parametrize("name", [name for name in SEPARATORS if name != "pu_iter-random"])
@pytest.mark.parametrize("given", [1, 2, 3])
def test_true_complex_estimates_stay(isa, name, given):
    stems = voices(3, dtype="float64")
    estimates = pf.stft(stems[:given], n_fft=512)
    sources = SEPARATORS[name](stems.sum(0), estimates, residual=given < 3)
    expected = stems if given > 1 else [stems[0], stems[1] + stems[2]]
    assert relative_error(sources, expected) < 1e-6


@pytest.mark.parametrize("separate", SUMMING.values(), ids=SUMMING)
@pytest.mark.parametrize("count", [2, 16])
def test_silent_sources_and_frames(isa, separate, count):
    stems = noise(count, 1000, dtype="float32")
    stems[-1] = stems[:, 300:600] = 0
    x, V = problem(stems, n_fft=64)
    V[..., 50:53] = 0
    sources = separate(x, V)
    assert relative_error(sources.sum(0), x) < 1e-6
    np.testing.assert_array_equal(separate(0 * x, 0 * V), 0)
    assert relative_error(separate(x, 0 * V), np.tile(x / count, (count, 1))) < 1e-5


#: These share the mixing error equally, as published, so a silent source gets some.
EQUAL_SHARES = {"misi-classic", "online_misi-classic", "beta_misi"}


@pytest.mark.parametrize("name", [name for name in SEPARATORS if name not in EQUAL_SHARES])
@pytest.mark.parametrize("silent", [0, 2])
def test_by_default_a_silent_source_stays_silent(isa, name, silent):
    stems = noise(3, 1000, dtype="float32")
    stems[silent] = 0
    np.testing.assert_array_equal(SEPARATORS[name](*problem(stems, n_fft=64))[silent], 0)


@pytest.mark.parametrize("kappa", [0, 3])
def test_estimates_far_louder_than_the_mixture_give_finite_sources(isa, any_scale, kappa):
    stems = noise(3, 1000, dtype="float32")
    estimates = np.float32(1e29) * pf.stft(stems, n_fft=64)
    assert np.isfinite(pf.consistent_wiener(stems.sum(0), estimates, kappa=kappa)).all()


def test_an_empty_batch_and_an_empty_signal(separate):
    assert separate(np.zeros((0, 100)), np.zeros((2, 0, 9, 26))).shape == (2, 0, 100)
    assert separate(np.zeros(0), np.zeros((2, 9, 1))).shape == (2, 0)


def test_the_wider_precision_wins(separate):
    x, V = problem(noise(2, 100), n_fft=16)
    assert separate(x.astype("float32"), V).dtype == np.float64


x, V = problem(noise(2, 6400), n_fft=512, hop_length=256)
x_odd, V_odd = problem(noise(2, 300), n_fft=15, hop_length=3)


@pytest.mark.parametrize(
    ("mixture", "magnitudes", "options", "error", "message"),
    [
        (
            x,
            V,
            {},
            ValueError,
            r"26 frames.*6400 samples gives 51.*\(2, 257, 26\).*hop_length=256\?",
        ),
        (x, V[..., :-2], {"hop_length": 256}, ValueError, r"center=False\?"),
        (x_odd, V_odd, {"hop_length": 3}, ValueError, r"n_fft=15\?"),
        (x, V.swapaxes(1, 2), {"hop_length": 256}, ValueError, "transposed"),
        (x, V.swapaxes(1, 2), {"n_fft": 512}, ValueError, "transposed"),
        (V[0] + 0j, V.swapaxes(1, 2), {}, ValueError, "transposed"),
        (V[0, :, 1:] + 0j, V, {}, ValueError, r"\(257, 25\).*\(2, 257, 26\)"),
        (x[None], V, {}, ValueError, r"must be \(sources, 1, bins, frames\)"),
        (np.tile(x, (3, 1)), np.tile(V, (3, 1, 1, 1)), {}, ValueError, "source_axis="),
        (x, V, {"source_axis": 1}, ValueError, "last two axes are bins and frames"),
        (x, V[:1], {"hop_length": 256}, ValueError, "residual=True"),
        (x, V[0], {"hop_length": 256}, ValueError, "residual=True"),
        (x, [], {}, ValueError, "magnitudes is empty"),
        (x, [V[0], V[1, :, 1:]], {}, ValueError, r"magnitudes\[1\] has shape"),
        (x, [V[0], V[1] + 0j], {}, TypeError, "all as magnitudes or all as complex"),
        (x, 20 * np.log10(V), {"hop_length": 256}, ValueError, "dB"),
        (V[0] + 0j, V, {"hop_length": 512}, ValueError, "leave gaps"),
    ],
)
def test_errors(separate, mixture, magnitudes, options, error, message):
    with pytest.raises(error, match=message):
        separate(mixture, magnitudes, **options)
