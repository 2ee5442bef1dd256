import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ITERATIVE, noise, relative_error, voices

import phasefast as pf


def one_frame_by_brute_force(v, n_fft):
    peaks = [
        k for k in range(1, len(v) - 1) if v[k - 1] < v[k] >= v[k + 1] and v[k] > 0.01 * v.max()
    ]
    borders = [(v[b] * a + v[a] * b) / (v[a] + v[b]) for a, b in itertools.pairwise(peaks)]
    result = np.arange(len(v), dtype=float)
    for i in range(len(v) if peaks else 0):
        k = peaks[sum(i > border for border in borders)]
        a, b, c = np.log(v[k - 1 : k + 2])
        result[i] = k + (a - c) / (2 * (a - 2 * b + c))
    return result / n_fft


@given(st.integers(2, 300), st.integers(1, 6))
def test_frequencies_follow_the_formula(isa, n_fft, power):
    magnitude = np.abs(noise(n_fft // 2 + 1, 3, seed=n_fft)) ** power
    expected = np.transpose([one_frame_by_brute_force(v, n_fft) for v in magnitude.T])
    for library in (pf, pf.reference):
        frequencies = library.sinusoidal_frequencies(magnitude, n_fft=n_fft)
        np.testing.assert_allclose(frequencies, expected, atol=1e-12)


@pytest.mark.parametrize("bin_number", [20.0, 20.25, 20.5])
def test_finds_a_tone_between_bins(isa, dtype, bin_number):
    tone = np.cos(2 * np.pi * bin_number / 256 * np.arange(1024)).astype(dtype)
    frequencies = pf.sinusoidal_frequencies(np.abs(pf.stft(tone, n_fft=256, center=False)))
    assert frequencies.dtype == dtype
    np.testing.assert_allclose(256 * frequencies, bin_number, atol=0.02)


def test_silence_plateaus_and_silent_neighbours(isa):
    magnitude = np.array([[0, 0, 0, 0, 0], [1, 1, 1, 1, 1], [0, 0, 1, 0, 0], [0, 1, 1, 0, 0.0]]).T
    expected = np.array([range(5), range(5), [2] * 5, [1.5] * 5]).T
    np.testing.assert_allclose(8 * pf.sinusoidal_frequencies(magnitude), expected)


@pytest.mark.parametrize(
    "framing", [{"n_fft": 512}, {"n_fft": 255, "win_length": 200, "hop_length": 77}]
)
@pytest.mark.parametrize("with_phase", [False, True])
def test_phase_agrees_with_the_reference(isa, dtype, rng, framing, with_phase):
    S = pf.stft(voices(dtype=dtype), **framing)
    options = {"phase": np.angle(S), "known": rng.random(S.shape) < 0.05} if with_phase else {}
    phase, expected = (
        library.sinusoidal_phase(np.abs(S), **options, **framing) for library in (pf, pf.reference)
    )
    assert phase.dtype == expected.dtype == dtype
    assert relative_error(np.exp(1j * phase), np.exp(1j * expected)) < ITERATIVE[dtype]


def test_phase_advances_by_the_frequencies_and_keeps_what_is_known(isa):
    magnitude, given_phase = np.abs(noise(33, 20)), 10 * noise(33, 20, seed=1)
    known = np.arange(20) % 7 == 3
    phase = pf.sinusoidal_phase(magnitude, phase=given_phase, known=known, hop_length=10)
    np.testing.assert_array_equal(phase[:, known], given_phase[:, known])
    surprise = np.diff(phase) - 2 * np.pi * 10 * pf.sinusoidal_frequencies(magnitude)[:, 1:]
    np.testing.assert_allclose(np.exp(1j * surprise[:, ~known[1:]]), 1, atol=1e-12)


@pytest.mark.parametrize("library", [pf, pf.reference])
def test_a_phase_that_is_not_known_may_be_nan(library):
    magnitude, phase, known = np.abs(noise(33, 20)), noise(33, 20, seed=1), np.arange(20) % 7 == 3
    np.testing.assert_array_equal(
        library.sinusoidal_phase(magnitude, phase=np.where(known, phase, np.nan), known=known),
        library.sinusoidal_phase(magnitude, phase=phase, known=known),
    )


def test_with_no_phase_a_tone_comes_back_whole():
    magnitude = np.abs(pf.stft(np.sin(0.3 * np.arange(8192)), n_fft=512, center=False))
    tone = pf.istft(magnitude * np.exp(1j * pf.sinusoidal_phase(magnitude)), center=False)
    rebuilt = np.abs(pf.stft(tone, n_fft=512, center=False))
    assert relative_error(rebuilt[:, 4:-4], magnitude[:, 4:-4]) < 0.05


def test_an_hour_of_frames_does_not_drift(isa):
    frames = 3600 * 16000 // 128
    magnitude = np.broadcast_to(np.float32([[0], [0], [0], [1], [0], [0], [0]]), (7, frames))
    phase = pf.sinusoidal_phase(magnitude, phase=0.0, hop_length=1)  # a quarter turn each frame
    np.testing.assert_allclose(np.exp(1j * phase[3]), 1j ** (np.arange(frames) % 4), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"known": np.ones(4, bool)}, ValueError, "no phase was given"),
        ({"phase": np.zeros((4, 9))}, ValueError, r"phase has shape \(4, 9\).*\(9, 4\)"),
        ({"phase": 0.0, "known": [0, 2]}, TypeError, "boolean mask"),
        ({"phase": 1j}, TypeError, "np.angle"),
        ({"phase": np.nan}, ValueError, "phase must be finite"),
        ({"hop": 4}, TypeError, "'hop'; the framing keywords are n_fft, hop_length"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.sinusoidal_phase(np.ones((9, 4)), **options)
