import math

import numpy as np
import pytest
import scipy.signal
from blocks import block_sizes, run
from hypothesis import given
from hypothesis import strategies as st
from support import TRANSFORM, noise, relative_error

import phasefast as pf


def hilbert_taps(low):
    """The ideal taps under scipy's Kaiser window for 52 dB, from `low` cycles a sample."""
    half = math.ceil((52 - 7.95) / (2.285 * 2 * np.pi * 2 * low) / 2) + 1
    lag = np.arange(-half, half + 1)
    ideal = np.divide(2 / np.pi, lag, out=np.zeros(len(lag)), where=lag % 2 == 1)
    return ideal * np.kaiser(len(lag), scipy.signal.kaiser_beta(52))


@given(
    st.floats(-7, 7),
    st.sampled_from([8000, 16000, 44100, 96000]),
    st.sampled_from([20.0, 5.0]) | st.floats(20, 2000),
)
def test_within_a_tenth_of_a_decibel_and_a_degree(isa, theta, rate, low_hz):
    stream = pf.stream.Rotator(theta, rate, low_hz=low_hz)
    size = 32 * stream.latency
    response = np.fft.rfft(
        np.roll(stream.process(np.eye(1, size, dtype="float32")[0]), -stream.latency)
    )
    hz = np.fft.rfftfreq(size, 1 / rate)
    error = response[(hz >= low_hz) & (hz <= rate / 2 - low_hz)] * np.exp(-1j * theta)
    assert np.abs(20 * np.log10(np.abs(error))).max() < 0.1
    assert np.abs(np.angle(error, deg=True)).max() < 1


def test_agrees_with_rotate_on_sound_within_the_band():
    t = np.arange(16000) / 16000
    x = np.hanning(16000) * (np.sin(2 * np.pi * 60 * t) + np.cos(2 * np.pi * 7900 * t))
    stream = pf.stream.Rotator(1.0, 16000)
    assert relative_error(run(stream, [256], x)[stream.latency :], pf.rotate(x, 1.0)) < 0.01


@given(block_sizes, st.integers(0, 3000), st.sampled_from([20, 500]))
def test_is_a_convolution_however_the_input_is_cut(isa, dtype, sizes, length, low_hz):
    x, taps = noise(2, length + 1, dtype=dtype), hilbert_taps(low_hz / 16000)
    taps = np.cos(2.0) * np.eye(1, len(taps), len(taps) // 2)[0] - np.sin(2.0) * taps
    stream = pf.stream.Rotator(2.0, 16000, low_hz=low_hz, channels=2)
    taps = np.pad(taps, (stream.latency - len(taps) // 2, 0))
    expected = [np.convolve(channel, taps)[: x.shape[-1] + stream.latency] for channel in x]
    for _ in range(2):
        assert relative_error(run(stream, sizes, x), expected) < TRANSFORM[dtype]


@pytest.mark.parametrize("angles", [(0, np.pi), (3, -3), (0, 2, -1, 40)])
def test_the_angle_glides_without_a_click(isa, angles):
    step = 2 * np.pi * 100 / 16000
    tone, stream = np.cos(step * np.arange(8000)), pf.stream.Rotator(angles[0], 16000)
    parts = [stream.process(tone[:4000])]
    for i, stream.theta in enumerate(angles[1:]):  # again before the last glide has ended
        parts.append(stream.process(tone[4000 + 100 * i :][:100]))
    parts.append(stream.process(tone[4000 + 100 * (len(angles) - 1) :]))
    output = np.concatenate(parts)
    assert np.abs(np.diff(output[3000:])).max() < 1.01 * (step + np.pi / 320)
    settled = np.cos(step * (np.arange(5000, 8000) - stream.latency) + angles[-1])
    np.testing.assert_allclose(output[5000:], settled, atol=0.01)


def test_an_angle_set_before_the_first_block_holds_from_it():
    x, stream = noise(2000), pf.stream.Rotator(0, 16000, low_hz=500)
    stream.theta = 2
    np.testing.assert_array_equal(
        stream.process(x), pf.stream.Rotator(2, 16000, low_hz=500).process(x)
    )


@pytest.mark.parametrize(
    ("arguments", "low_hz", "message"),
    [
        ((np.nan, 16000), 20, "theta must be finite"),
        ((0, 0), 20, "sample_rate must be at least 1"),
        ((0, 16000), 0, "low_hz must be at least 0.016"),
        ((0, 16000), 5000, "low_hz must be at most 4000"),
    ],
)
def test_errors(arguments, low_hz, message):
    with pytest.raises(ValueError, match=message):
        pf.stream.Rotator(*arguments, low_hz=low_hz)
