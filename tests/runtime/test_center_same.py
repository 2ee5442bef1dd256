"""`center="same"` against explicit padding, in every call that takes a framing."""

import numpy as np
import pytest
from blocks import by_band
from calls import over
from hypothesis import given
from hypothesis import strategies as st
from runtime.test_framings import (
    ANALYSERS,
    INVERSES,
    ON_STFTS,
    SEPARATORS,
    SPLITTERS,
    learn,
    nmf_of,
)
from support import TRANSFORM, noise, relative_error

import phasefast as pf

PAD_MODES = ["constant", "reflect", "edge", "symmetric", "linear_ramp"]

#: An even and an odd total, a short window, a hop too long for the tail to be covered, and none.
FRAMINGS = pytest.mark.parametrize(
    "framing",
    [
        {"n_fft": 32, "hop_length": 8},
        {"n_fft": 32, "hop_length": 5, "win_length": 21},
        {"n_fft": 31, "hop_length": 16},
        {"n_fft": 16, "hop_length": 16, "window": "hamming"},
    ],
    ids=lambda framing: "-".join(map(str, framing.values())),
)


def without_nmf(calls):
    return {name: call for name, call in calls.items() if not name.startswith("nmf")}


def padded(y, mode="constant", *, n_fft, hop_length, **_):
    total = n_fft - hop_length
    return np.pad(y, (total // 2, total - total // 2), mode)


@st.composite
def framings(draw):
    n_fft = draw(st.integers(2, 80))
    return {
        "n_fft": n_fft,
        "hop_length": draw(st.integers(1, n_fft)),
        "win_length": draw(st.integers(1, n_fft)),
        "window": "hamming",
    }


@pytest.mark.parametrize(
    "call", [pf.stft, pf.reference.stft, pf.spectrogram, ANALYSERS["stream.STFT"]]
)
@given(framings(), st.sampled_from(PAD_MODES), st.integers(0, 200))
def test_it_is_padding_and_then_framing(call, framing, mode, extra):
    y = noise(framing["hop_length"] + extra)
    result = call(y, center="same", pad_mode=mode, **framing)
    assert result.shape[-1] == len(y) // framing["hop_length"]
    assert relative_error(result, call(padded(y, mode, **framing), center=False, **framing)) < 1e-13


def test_a_padding_function_gets_both_widths():
    def with_ones(vector, widths, *_):
        vector[: widths[0]] = vector[len(vector) - widths[1] :] = 1

    y, framing = noise(50), {"n_fft": 16, "hop_length": 5}
    expected = pf.stft(np.pad(y, (5, 6), constant_values=1), center=False, **framing)
    np.testing.assert_array_equal(
        pf.stft(y, center="same", pad_mode=with_ones, **framing), expected
    )


@pytest.mark.parametrize("inverse", [pf.istft, pf.reference.istft, INVERSES["stream.ISTFT"]])
@FRAMINGS
@pytest.mark.parametrize("frames", [1, 2, 30])
def test_frames_give_their_hops_back(isa, dtype, inverse, framing, frames):
    y = noise(2, frames * framing["hop_length"], dtype=dtype)
    S = pf.stft(y, center="same", **framing)
    assert relative_error(inverse(S, center="same", **framing), y) < 4 * TRANSFORM[dtype]


@pytest.mark.parametrize("name", sorted(without_nmf(ON_STFTS).keys() - {"torch.UnfoldedADMM"}))
@FRAMINGS
@pytest.mark.parametrize("frames", [1, 30])
def test_every_call_on_an_stft_takes_it(name, framing, frames):
    length = frames * framing["hop_length"]
    S = pf.stft(noise(length), center="same", **framing)
    result = ON_STFTS[name](S, center="same", **framing)
    assert not np.isnan(result).any()
    assert name not in INVERSES or result.shape == (length,)


@over(without_nmf(SPLITTERS))
@FRAMINGS
def test_every_call_on_a_waveform_keeps_its_length(call, framing):
    for length in (framing["hop_length"], 160, 175):
        sources = call(noise(length), center="same", **framing)
        assert sources.shape[1:] == (length,)
        assert np.isfinite(sources).all()


@pytest.mark.parametrize("name", SEPARATORS.split())
@FRAMINGS
@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_the_separators_agree_with_the_reference(name, framing, mode):
    x, options = noise(175), {"center": "same", "pad_mode": mode, **framing}
    X = pf.stft(x, **options)
    for mixture in x, X:
        ours, expected = (
            getattr(lib, name)(mixture, by_band(X), **options) for lib in (pf, pf.reference)
        )
        assert relative_error(ours, expected) < 1e-6
        assert relative_error(ours.sum(0), mixture) < 1e-12


@pytest.mark.parametrize("name", ["griffinlim", "reconstruct"])
@FRAMINGS
@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_phase_recovery_agrees_with_the_reference(name, framing, mode):
    options = {"center": "same", "pad_mode": mode, **framing}
    V = pf.spectrogram(noise(175), power=1, **options)
    options |= {"n_iter": 3, "length": 175} | ({"rng": 0} if name == "griffinlim" else {})
    assert relative_error(*(getattr(lib, name)(V, **options) for lib in (pf, pf.reference))) < 1e-6


@FRAMINGS
@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_the_metrics_find_a_true_stft_perfect(framing, mode):
    y, options = noise(175), {"center": "same", "pad_mode": mode, **framing}
    S = pf.stft(y, **options)
    assert pf.metrics.inconsistency(S, **options) < -200
    assert pf.metrics.spectral_convergence(np.abs(S), y, **options) < -200


def test_nmf_refuses_it():
    for call in learn, lambda x, **framing: nmf_of("wiener", x, **framing):
        with pytest.raises(ValueError, match="a model cannot save 'same'"):
            call(noise(100), n_fft=16, center="same")


def test_its_mistakes_are_explained():
    y = noise(160)
    with pytest.raises(ValueError, match="hop_length=17 must not be more than n_fft=16"):
        pf.stft(y, n_fft=16, hop_length=17, center="same")
    with pytest.raises(ValueError, match=r"3 samples, too few.*center='same' and hop_length=4"):
        pf.stft(y[:3], n_fft=16, center="same")
    with pytest.raises(ValueError, match="leave gaps"):
        pf.istft(np.ones((9, 1), complex), win_length=4, hop_length=8, center="same")
    with pytest.raises(ValueError, match="was it computed with center='same'"):
        pf.wiener(y, by_band(pf.stft(y, n_fft=16, center="same")))
    with pytest.raises(ValueError, match="was it computed with hop_length=8"):
        pf.wiener(y, by_band(pf.stft(y, n_fft=16, hop_length=8, center="same")), center="same")
