import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ITERATIVE, noise, relative_error, voices

import phasefast as pf


def from_librosa(S, seed, **options):
    """A Generator gives the same start in every version of librosa, under one name or the other."""
    name = "random_state" if librosa.__version__.startswith("0.") else "rng"
    return librosa.griffinlim(S, **{name: np.random.default_rng(seed)}, **options)


@given(
    n_fft=st.integers(16, 200) | st.sampled_from([128, 256, 400]),
    overlap=st.sampled_from([3, 4, 6]),
    window=st.sampled_from(["hann", "hamming", ("kaiser", 8.0)]),
    pad_mode=st.sampled_from(["constant", "reflect", "edge", "symmetric", "linear_ramp"]),
    momentum=st.sampled_from([0, 0.5, 0.99]),
    n_iter=st.integers(0, 8),
    length=st.sampled_from([None, 1501]),
)
def test_agrees_with_librosa_from_the_same_start(
    isa, dtype, n_fft, overlap, window, pad_mode, momentum, n_iter, length
):
    framing = {
        "n_fft": n_fft,
        "hop_length": n_fft // overlap,
        "window": window,
        "pad_mode": pad_mode,
    }
    options = {"momentum": momentum, "n_iter": n_iter, "length": length, **framing}
    S = np.abs(pf.stft(noise(2, 1501, dtype=dtype), **framing))
    expected = from_librosa(S, 1, **options)
    for library in (pf, pf.reference):
        signal = library.griffinlim(S, rng=1, **options)
        assert signal.dtype == dtype
        assert relative_error(signal, expected) < ITERATIVE[dtype]


@pytest.mark.parametrize("init", ["random", None])
def test_agrees_with_librosa_at_its_defaults(isa, init):
    S = np.abs(pf.stft(noise(16000, dtype="float32")))
    assert relative_error(pf.griffinlim(S, init=init, rng=3), from_librosa(S, 3, init=init)) < 1e-3


def test_uncentred_agrees_with_librosa_but_for_its_spikes(isa):
    S = np.abs(pf.stft(noise(4096), n_fft=256, center=False))
    signal, expected = pf.griffinlim(S, center=False, rng=0), from_librosa(S, 0, center=False)
    assert relative_error(signal[64:-64], expected[64:-64]) < 1e-9
    weak = np.r_[:29, -29:0]  # the coverage is under 1%
    assert np.abs(signal[weak]).max() < 4 < 100 < np.abs(expected[weak]).max()


def test_random_state_seeds_as_librosa_0_11_does():
    S = np.abs(pf.stft(noise(500), n_fft=64))
    start = S * np.exp(2j * np.pi * np.random.RandomState(5).random(S.shape))
    assert relative_error(pf.griffinlim(S, n_iter=0, random_state=5), pf.istft(start)) < 1e-13


def test_the_true_phase_stays(isa):
    y = voices(1, dtype="float64")[0]
    assert relative_error(pf.griffinlim(pf.stft(y, n_fft=512), init=None, length=len(y)), y) < 1e-9


def test_callback_gets_a_loss_that_falls_and_changes_nothing(isa):
    S, logs = np.abs(pf.stft(voices(dtype="float64"), n_fft=256)), {pf: [], pf.reference: []}
    for library, log in logs.items():
        signal = library.griffinlim(
            S, momentum=0, n_iter=9, rng=0, callback=lambda *a, log=log: log.append(a)
        )
        assert relative_error(signal, pf.griffinlim(S, momentum=0, n_iter=9, rng=0)) < 1e-9
    iterations, losses = np.transpose(logs[pf])
    np.testing.assert_array_equal(iterations, range(9))
    assert np.all(np.diff(losses) < 0)
    np.testing.assert_allclose(logs[pf], logs[pf.reference], rtol=1e-9)


def test_an_error_in_the_callback_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        pf.griffinlim(np.ones((9, 5)), callback=lambda iteration, loss: 1 / 0)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_iter": -1}, ValueError, "n_iter must be at least 0"),
        ({"momentum": -0.1}, ValueError, "momentum must be at least 0"),
        ({"momentum": np.nan}, ValueError, "momentum must be finite"),
        ({"init": "zeros"}, ValueError, "init is 'zeros'"),
        ({"length": 100}, ValueError, "use a length from 16 to 19"),
        ({"rng": 0, "random_state": 0}, ValueError, "only one"),
        ({"rng": "seed"}, TypeError, "rng must be"),
        ({"callback": 3}, TypeError, "callback must be a function"),
        ({"hop_length": 16}, ValueError, "leave gaps"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.griffinlim(np.ones((9, 5)), **options)
