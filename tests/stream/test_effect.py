"""The user's own function of the frames, as a stream."""

import numpy as np
import pytest
from blocks import Lagging, block_sizes, run
from hypothesis import given
from hypothesis import strategies as st
from support import TRANSFORM, noise, relative_error

import phasefast as pf

FRAMINGS = [
    {"n_fft": 64},
    {"n_fft": 64, "hop_length": 32},
    {"n_fft": 64, "win_length": 40, "hop_length": 7},
    {"n_fft": 45, "hop_length": 45, "window": "boxcar"},
    {"n_fft": 512, "hop_length": 300, "window": "sqrt_hann"},
]


def tilted(frames):
    """It changes each bin's level and phase, and swaps the channels."""
    bins = frames.shape[-2]
    return frames[::-1] * np.exp(np.linspace(0, -1 + 3j, bins))[:, None]


@given(block_sizes, st.integers(1, 1500), st.sampled_from(FRAMINGS), st.integers(1, 3))
def test_the_identity_returns_its_input_late(isa, dtype, sizes, length, framing, per_call):
    x = noise(2, length, dtype=dtype)
    stream = pf.stream.Effect(lambda X: X, frames_per_call=per_call, channels=2, **framing)
    for _ in range(2):
        y = run(stream, sizes, x)
        assert y.dtype == dtype
        assert not y[:, : stream.latency].any()
        assert relative_error(y[:, stream.latency :], x) < TRANSFORM[dtype]


@given(block_sizes, st.integers(1, 1500), st.sampled_from(FRAMINGS), st.integers(0, 3))
def test_equals_librosa_on_a_signal_that_goes_on_in_silence(isa, sizes, length, framing, delay):
    librosa = pytest.importorskip("librosa")
    x = noise(2, length)
    stream = pf.stream.Effect(Lagging(tilted, delay), delay=delay, channels=2, **framing)
    if framing.get("window") == "sqrt_hann":
        framing = framing | {"window": np.sin(np.pi * np.arange(512) / 512)}
    frames = librosa.stft(np.pad(x, [(0, 0), (0, 2000)]), **framing)
    expected = librosa.istft(tilted(frames), **framing)[:, :length]
    for _ in range(2):  # the function is reset with the stream
        assert relative_error(run(stream, sizes, x)[:, stream.latency :], expected) < 1e-9


def test_the_latency_is_the_window_and_a_hop_for_each_frame_that_waits():
    framing = {"n_fft": 512, "win_length": 256, "hop_length": 100}
    assert pf.stream.Effect(np.conj, **framing).latency == 256
    assert pf.stream.Effect(np.conj, frames_per_call=3, delay=4, **framing).latency == 856


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (lambda X: 1 / 0, ZeroDivisionError, "division"),
        (abs, TypeError, "must be complex.*not a gain or magnitudes"),
        (lambda X: X.T, ValueError, "looks transposed"),
        (lambda X: X * np.nan, ValueError, "the function's result must be finite"),
    ],
)
def test_a_function_that_fails_late_in_a_call_changes_nothing(bad, error, message):
    turns, x = [], noise(500)
    stream = pf.stream.Effect(lambda X: (turns.pop() if turns else np.conj)(X), n_fft=64)
    first = stream.process(x[:100])
    for call in (lambda: stream.process(x[100:]), stream.flush):
        turns[:] = bad, np.conj
        with pytest.raises(error, match=message):
            call()
    expected = run(pf.stream.Effect(np.conj, n_fft=64), [500], x)
    np.testing.assert_array_equal(np.r_[first, run(stream, [500], x[100:])], expected)


def test_works_in_place():
    x = noise(2, 1000, dtype="float32")
    expected = pf.stream.Effect(tilted, channels=2, n_fft=64).process(x)
    assert pf.stream.Effect(tilted, channels=2, n_fft=64).process(x, out=x) is x
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"function": None}, TypeError, "function must be a function"),
        ({"delay": -1}, ValueError, "delay must be at least 0"),
        ({"center": False}, ValueError, "an Effect always frames as center=True"),
        ({"hop_length": 2048}, ValueError, "leave gaps"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=message):
        pf.stream.Effect(**{"function": np.conj, **options})
