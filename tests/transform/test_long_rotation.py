"""The rotation that the commands use, for a recording that passes by in blocks."""

import numpy as np
import pytest
from scipy.signal import hilbert
from support import noise

from phasefast.stream._long_rotation import parts, rotated


def whole(x, theta, rate, block=5000):
    blocks = (x[:, start : start + block] for start in range(0, x.shape[1], block))
    return np.concatenate(list(rotated(blocks, theta, rate)), axis=1)


@pytest.mark.parametrize("rate", [8000, 44100, 192000])
@pytest.mark.parametrize("degrees", [30, 90, -135, 180])
def test_the_gain_is_within_a_tenth_of_a_decibel_from_2_hz_up(rate, degrees):
    impulse = np.zeros((1, 4 * rate))
    impulse[0, 2 * rate] = 1
    response = np.fft.rfft(np.roll(whole(impulse, np.radians(degrees), rate)[0], -2 * rate))
    turned = response[8:-8]  # the bins are 0.25 Hz apart
    assert abs(20 * np.log10(abs(turned))).max() < 0.1
    assert abs(np.angle(turned * np.exp(-1j * np.radians(degrees)), deg=True)).max() < 0.1


def test_an_offset_is_kept_up_to_the_ends(dtype):
    offset = np.full((2, 20000), 0.25, dtype)
    np.testing.assert_allclose(whole(offset, 1.5, 8000), offset, atol=1e-6)


def test_it_agrees_with_the_analytic_signal():
    burst = np.pad(np.diff(noise(4002), 2)[:-1] * np.hanning(3999), 8000)
    burst = np.convolve(burst, [1, 2, 1], "same")  # nothing at 0 Hz, or at the top
    expected = (hilbert(burst) * np.exp(0.7j)).real
    np.testing.assert_allclose(whole(burst[None], 0.7, 8000)[0], expected, atol=2e-3)


@pytest.mark.parametrize("length", [1, 7, 5999, 6001, 30000])
def test_the_blocks_make_no_difference_and_the_parts_give_the_rotation(length):
    x = noise(2, length)
    d, a, h = np.concatenate(list(parts([x], 8000)), axis=-1)
    for block in (999, length):
        expected = d + a * np.cos(2) - h * np.sin(2)
        np.testing.assert_allclose(whole(x, 2, 8000, block), expected, atol=1e-12)
