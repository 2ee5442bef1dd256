"""The von Mises concentration, and onsets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import vonmises
from support import noise, voices

import phasefast as pf


def jittered(errors):
    """One peak at bin 5, which turns a quarter in each hop, plus these errors."""
    V = np.zeros((17, errors.shape[-1]))
    V[4:7] = [[0.5], [1], [0.5]]
    return V * np.exp(1j * np.cumsum(np.pi / 2 + errors, -1))


@given(st.floats(0.5, 2000))
def test_it_recovers_von_mises_noise_as_scipys_fit_does(kappa):
    errors = np.random.default_rng(0).vonmises(0, kappa, (17, 3000))
    found = pf.phase_concentration(jittered(errors))
    assert found == pytest.approx(vonmises.fit(errors[4:7, 1:].ravel(), floc=0, fscale=1)[0], 1e-6)
    assert found == pytest.approx(kappa, 0.1)


def test_the_ends_of_the_range(isa):
    exact, opposed = jittered(np.zeros((17, 9))), jittered(np.full((17, 9), np.pi))
    found = pf.phase_concentration([exact, opposed, 0 * exact])
    assert found.tolist() == pytest.approx([1e6, 0, 0], 1e-3)
    assert pf.phase_concentration(exact[:, :1]) == 0
    assert pf.phase_concentration(np.zeros((0, 9, 4), complex)).shape == (0,)


def test_notes_rank_above_noise():
    signals = np.r_[voices(1), noise(1, 16000)]
    notes, hiss = pf.phase_concentration(pf.stft(signals, n_fft=512))
    assert notes > 2 * hiss


@pytest.mark.parametrize("framing", [{"n_fft": 64}, {"n_fft": 75, "hop_length": 30}])
def test_against_the_reference_in_any_order_and_at_any_level(isa, dtype, framing):
    # With seed 0, the border between two peaks is 3e-8 from a bin, which may then follow either.
    signals = (voices(6) + 0.01 * noise(6, 16000, seed=1)).astype(dtype).reshape(2, 3, -1)
    signals[..., 3000:4000] = 0
    S = pf.stft(signals, **framing)
    found = pf.phase_concentration(S, **framing)
    assert (found.shape, found.dtype) == ((2, 3), dtype)
    np.testing.assert_allclose(found, pf.reference.phase_concentration(S, **framing), 1e-4)
    for other in (np.ascontiguousarray(S), S * 2.0**-70, S * 2.0**90):
        np.testing.assert_array_equal(pf.phase_concentration(other, **framing), found)
    V = np.abs(S)
    np.testing.assert_array_equal(pf.detect_onsets(V), pf.reference.detect_onsets(V))


def test_it_does_not_depend_on_the_number_of_threads():
    S = pf.stft(noise(1_000_000, dtype="float32"))
    pf.set_num_threads(1)
    expected = pf.phase_concentration(S)
    pf.set_num_threads(3)
    assert pf.phase_concentration(S) == expected


def test_errors():
    with pytest.raises(TypeError, match="spectrogram has dtype float64 and so no phase"):
        pf.phase_concentration(np.ones((9, 4)))
    with pytest.raises(ValueError, match="spectrogram must be finite"):
        pf.phase_concentration(np.full((9, 4), np.nan + 0j))


@pytest.mark.parametrize("level", [1e-30, 1, 1e30])
def test_onsets_are_rises_and_new_notes_but_not_decays(isa, level):
    V = np.zeros((40, 8), "float32")
    V[3, 1:5], V[37, 5:7] = [1, 1.5, 0.1, 1], [0.1, 0.1]
    assert np.flatnonzero(pf.detect_onsets(V * np.float32(level))).tolist() == [1, 4, 5]


def test_onsets_of_a_long_signal_agree_with_the_reference(isa):
    V = np.abs(noise(2, 9, 5000)) ** 4
    np.testing.assert_array_equal(pf.detect_onsets(V), pf.reference.detect_onsets(V))
