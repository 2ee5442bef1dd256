import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from support import noise, voices

import phasefast as pf

T = np.arange(3000)

SIGNALS = {
    "noise": noise(3001),
    "voices": voices(seconds=0.2),
    "offset": noise(2, 1500) + np.array([[2], [-1]]),
    "mostly-dc": 1 + noise(1000) / 100,
    "nyquist": noise(3000) + 2 * (-1.0) ** T + 1,
    "square": pf.rotate(np.sign(np.sin(2 * np.pi * (T + 0.5) / 100)), 1),
    "impulse": np.eye(1, 2048, 700)[0],
    "sine": np.sin(2 * np.pi * 211 * T / 3000),
    "four-samples-a-cycle": np.sin(np.pi * T / 2),
    "cut-sine": np.sin(0.3 * T),
    "chirp": np.sin(T**2 / 3000),
    "one-loud-channel": noise(5, 600) * np.array([[0], [1e-3], [1], [0.8], [1e-30]]),
}


def between_samples(x):
    """By scipy's own design of the interpolation that the manual describes."""
    taps = scipy.signal.firwin(129, 1 / 4, window=("kaiser", 7), scale=False)
    return scipy.signal.upfirdn(4 * taps, x, 4)


def least_peak(x, meter=np.asarray):
    """By brute force, around each of the best angles of a coarse grid."""
    x = np.asarray(x, np.float64)
    turned = -scipy.signal.hilbert(scipy.signal.hilbert(x).imag).imag
    parts = meter([x - turned, turned, -scipy.signal.hilbert(x).imag]).reshape(3, -1)

    def peaks(theta):
        return np.abs(np.transpose([1 + 0 * theta, np.cos(theta), np.sin(theta)]) @ parts).max(-1)

    coarse = np.radians(np.arange(0, 360, 0.5))
    best = coarse[peaks(coarse).argsort()[:12]]
    return peaks(np.add.outer(best, np.radians(np.linspace(-0.5, 0.5, 101))).ravel()).min()


def excess_in_decibels(x, theta, meter=np.asarray):
    return 20 * np.log10(np.abs(meter(pf.rotate(x, theta))).max() / least_peak(x, meter))


@pytest.mark.parametrize("x", SIGNALS.values(), ids=SIGNALS)
def test_agrees_with_brute_force(isa, dtype, x):
    x = x.astype(dtype)
    theta = pf.min_peak_angle(x)
    assert abs(theta) <= np.pi
    assert excess_in_decibels(x, theta) < 0.01


@pytest.mark.parametrize("x", SIGNALS.values(), ids=SIGNALS)
def test_the_reference_agrees_with_brute_force(x):
    assert excess_in_decibels(x, pf.reference.min_peak_angle(x)) < 0.01


@pytest.mark.parametrize("library", [pf, pf.reference])
@pytest.mark.parametrize("x", SIGNALS.values(), ids=SIGNALS)
def test_the_true_peak_agrees_with_brute_force(library, x):
    theta = library.min_peak_angle(x.astype("float32"), true_peak=True)
    assert excess_in_decibels(x, theta, between_samples) < 0.01


def test_the_true_peak_is_not_hidden_between_the_samples():
    """At four samples a cycle, the lowest samples lie at 45°, and 3 dB under the sine's crest."""
    x = np.hanning(3000) * (np.sin(np.pi * T / 2) + 0.3 * np.sin(np.pi * T / 4 + 2))
    angles = np.radians(np.arange(360))
    ideal = [abs(scipy.signal.resample(pf.rotate(x, theta), 48000)).max() for theta in angles]
    by_samples, true = (
        np.interp(pf.min_peak_angle(x, true_peak=flag), angles, ideal, period=2 * np.pi)
        for flag in (False, True)
    )
    assert true < 1.01 * min(ideal) < by_samples / 1.05


@pytest.mark.parametrize("offset", [0, 0.1])
def test_the_true_peak_of_more_loud_samples_than_are_kept(offset):
    t = np.arange(150_000)
    x = np.tanh(3 * np.sin(0.0501 * t + np.sin(t / 9000))) + np.array([[offset], [-offset]])
    x = pf.rotate(x * np.minimum(1, np.minimum(t, t[::-1]) / 2000), 1.0)
    ours, theirs = (
        abs(between_samples(pf.rotate(x, library.min_peak_angle(x, true_peak=True)))).max()
        for library in (pf, pf.reference)
    )
    assert abs(20 * np.log10(ours / theirs)) < 0.02


@given(st.integers(1, 3), st.integers(1, 600), st.sampled_from([0, 0.3, -3]), st.integers(0, 99))
def test_any_shape_and_offset(isa, dtype, channels, length, offset, seed):
    x = noise(channels, length, dtype=dtype, seed=seed) + dtype.type(offset)
    assert excess_in_decibels(x, pf.min_peak_angle(x)) < 0.01


@pytest.mark.parametrize("periodic", [False, True])
def test_a_long_signal_agrees_with_the_reference(isa, periodic):
    x = np.tile(noise(300, dtype="float32"), 1000) if periodic else noise(300_000, dtype="float32")
    x[200_000] += 3
    ours, theirs = (np.abs(pf.rotate(x, m.min_peak_angle(x))).max() for m in (pf, pf.reference))
    assert abs(20 * np.log10(ours / theirs)) < 0.01


@pytest.mark.parametrize("library", [pf, pf.reference])
@pytest.mark.parametrize(
    "x", [np.zeros(100), np.zeros((0, 5)), [], [0.5], np.ones(64), np.repeat([1.0, -1.0], 50)]
)
def test_where_nothing_is_gained_the_angle_is_zero(library, x):
    assert library.min_peak_angle(x) == 0


@pytest.mark.parametrize("level", [1e-39, 1e-38, 3e-38, 1e-37, 1e34])
@pytest.mark.parametrize("true_peak", [False, True])
def test_the_search_ends_at_the_limits_of_the_range(isa, level, true_peak):
    x = noise(500, dtype="float32") * np.float32(level)
    assert abs(pf.min_peak_angle(x, true_peak=true_peak)) <= np.pi


def test_axis():
    x = noise(1000, 2)
    assert pf.min_peak_angle(x, axis=0) == pf.min_peak_angle(x.T)


@pytest.mark.parametrize("true_peak", [False, True])
def test_what_would_overflow_is_refused(true_peak):
    with pytest.raises(ValueError, match="would overflow float32"):
        pf.min_peak_angle(np.float32([3e38, 3e38, -3e38, -3e38] * 100), true_peak=true_peak)


@pytest.mark.parametrize("library", [pf, pf.reference])
def test_the_true_peak_of_silence_and_of_nan(library):
    assert library.min_peak_angle(np.zeros(100), true_peak=True) == 0
    with pytest.raises(ValueError, match="NaN"):
        library.min_peak_angle([0.0, np.nan, 1.0], true_peak=True)
