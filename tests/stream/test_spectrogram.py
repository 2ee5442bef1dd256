import numpy as np
import pytest
from blocks import block_sizes, run
from hypothesis import given
from hypothesis import strategies as st
from support import noise

import phasefast as pf


@st.composite
def settings(draw):
    n_fft = draw(st.sampled_from([7, 64, 400]))
    mel = pf.mel_filterbank(sr=8000, n_fft=n_fft, n_mels=n_fft // 7)
    return {
        "n_fft": n_fft,
        "hop_length": draw(st.integers(n_fft // 7, n_fft)),
        "win_length": draw(st.integers(2, n_fft)),
        "center": draw(st.sampled_from([True, False, "same"])),
        "pad_mode": draw(st.sampled_from(["constant", "reflect", "linear_ramp"])),
        "power": draw(st.sampled_from([1, 2, 0.3])),
        "log_floor": draw(st.sampled_from([None, 1e-5])),
        "filterbank": [None, mel, mel + 1][draw(st.integers(0, 2))],
    }


@given(settings(), st.sampled_from([None, 2]), st.integers(400, 1200), block_sizes)
def test_it_equals_the_offline_call(isa, dtype, options, channels, length, sizes):
    y = noise(*[channels] * bool(channels), length, dtype=dtype)
    stream = pf.stream.Spectrogram(channels=channels, dtype=dtype, **options)
    for _ in range(2):  # flushing resets it
        np.testing.assert_array_equal(run(stream, sizes, y), pf.spectrogram(y, **options))


@pytest.mark.parametrize("power", [0.5, 1, 2, 5])
@pytest.mark.parametrize("gain", [1, 1e10])
def test_a_block_is_refused_before_it_can_overflow_and_changes_nothing(dtype, power, gain):
    options = {"power": power, "filterbank": np.full((2, 33), gain), "n_fft": 64}
    stream, taken = pf.stream.Spectrogram(dtype=dtype, **options), []
    frames = []
    for exponent in np.linspace(np.finfo(dtype).maxexp - 1, 0, 128):
        block = np.full(80, 2**exponent, dtype)
        try:
            frames.append(stream.process(block))
            taken.append(block)
        except ValueError as error:
            assert "would overflow" in str(error)  # noqa: PT017
    assert 0 < len(taken) < 128
    expected = pf.spectrogram(np.concatenate(taken), **options)
    np.testing.assert_array_equal(np.hstack([*frames, stream.flush()]), expected)


def test_it_keeps_its_own_filterbank():
    weights, y = noise(5, 33), noise(300, dtype="float32")
    expected = pf.spectrogram(y, filterbank=weights, n_fft=64)
    stream = pf.stream.Spectrogram(filterbank=weights, n_fft=64)
    weights[...] = 0
    np.testing.assert_array_equal(run(stream, [50], y), expected)
