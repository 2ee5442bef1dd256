"""However the input is cut, a stream's joined output is the offline function's."""

import numpy as np
import pytest
from blocks import Lagging, block_sizes, by_band, cut, run
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TRANSFORM, noise, relative_error

import phasefast as pf

channel_counts = st.sampled_from([None, 1, 3])


@st.composite
def framings(draw, max_hop=0.8, centred=False):
    n_fft = draw(st.integers(8, 100) | st.sampled_from([64, 128, 256]))
    win_length = draw(st.just(n_fft) | st.integers(8, n_fft))
    return {
        "n_fft": n_fft,
        "win_length": win_length,
        "hop_length": draw(st.integers(max(win_length // 8, 1), int(win_length * max_hop))),
        "window": draw(st.sampled_from(["hann", "hamming", "blackman"])),
        "center": centred or draw(st.booleans()),
    }


def signal(channels, length, framing, dtype, sources=()):
    length += framing["n_fft"] * (not framing["center"])
    return noise(*sources, *([channels] if channels else []), length, dtype=dtype)


@settings(max_examples=150)
@given(
    framings(max_hop=1.5),
    st.sampled_from(["constant", "reflect", "edge", "symmetric", "linear_ramp"]),
    channel_counts,
    st.integers(1, 900),
    block_sizes,
)
def test_stft(isa, dtype, framing, pad_mode, channels, length, sizes):
    y = signal(channels, length, framing, dtype)
    stream = pf.stream.STFT(channels=channels, dtype=dtype, pad_mode=pad_mode, **framing)
    for _ in range(2):  # as good as new after a flush
        np.testing.assert_array_equal(
            run(stream, sizes, y), pf.stft(y, pad_mode=pad_mode, **framing)
        )


def end(S, framing):
    """Of the last window. A length beyond it is refused."""
    n_fft, win_length = framing["n_fft"], framing["win_length"]
    last_start = (S.shape[-1] - 1) * framing["hop_length"] - framing["center"] * (n_fft // 2)
    return last_start + (n_fft - win_length) // 2 + win_length


@settings(max_examples=150)
@given(
    framings(), channel_counts, st.integers(1, 900), block_sizes, st.sampled_from([None, 0, 300])
)
def test_istft_of_a_masked_spectrogram(isa, framing, channels, length, sizes, extra):
    y = signal(channels, length, framing, "float64")
    S = pf.stft(y, **framing)
    S *= noise(*S.shape, seed=1) > 0
    length = None if extra is None else max(y.shape[-1], min(y.shape[-1] + extra, end(S, framing)))
    stream = pf.stream.ISTFT(channels=channels, dtype="float64", **framing)
    for _ in range(2):
        joined = run(stream, sizes, S, length=length)
        assert relative_error(joined, pf.istft(S, length=length, **framing)) < 1e-12


@given(block_sizes)
def test_there_and_back(isa, dtype, sizes):
    y, options = noise(2, 3001, dtype=dtype), {"n_fft": 400, "channels": 2, "dtype": dtype}
    forward, back = pf.stream.STFT(**options), pf.stream.ISTFT(**options)
    parts = [back.process(forward.process(block)) for (block,) in cut(sizes, y)]
    joined = np.concatenate([*parts, back.process(forward.flush()), back.flush(3001)], axis=-1)
    assert joined.dtype == dtype
    assert relative_error(joined, y) < TRANSFORM[dtype]


method_options = st.fixed_dictionaries(
    {
        "lookahead": st.integers(0, 3),
        "n_iter": st.integers(0, 3),
        "init": st.sampled_from(["mixture", "sinusoidal"]),
        "classic": st.booleans(),
        "residual": st.booleans(),
    }
)


@given(
    framings(max_hop=0.5),
    method_options,
    channel_counts,
    st.integers(1, 600),
    block_sizes,
    st.booleans(),
)
def test_online_misi(isa, dtype, framing, options, channels, length, sizes, with_phase):
    stems = signal(channels, length, framing, dtype, sources=[2])
    x, given = stems.sum(0), pf.stft(stems, **framing) * 0.9
    X, given = pf.stft(x, **framing), given if with_phase else np.abs(given)
    # Frames cannot show samples that lie under no window, or hardly under one.
    seen = pf.istft(pf.stft(np.ones(x.shape[-1]), **framing), length=x.shape[-1], **framing) > 0.5
    if not framing["center"]:
        seen[: framing["n_fft"] // 2] = seen[-framing["n_fft"] :] = False
    expected = pf.online_misi(x, given, **options, **framing)
    stream = pf.stream.OnlineMISI(2, channels=channels, **options, **framing)
    for _ in range(2):
        joined = run(stream, sizes, X, given, length=x.shape[-1])
        assert joined.dtype == dtype
        assert relative_error(joined.sum(0), pf.istft(X, length=x.shape[-1], **framing)) < 1e-5
        assert relative_error(joined[..., seen], expected[..., seen]) < 100 * TRANSFORM[dtype]


@settings(max_examples=120)
@given(
    framings(centred=True),
    method_options,
    channel_counts,
    st.integers(1, 900),
    block_sizes,
    st.sampled_from([1, 1, 2, 5]),
    st.sampled_from([0, 0, 1, 6]),
)
def test_separator(isa, dtype, framing, options, channels, length, sizes, per_call, delay):
    x = signal(channels, length, framing, dtype)
    schedule = {"frames_per_call": per_call, "estimator_delay": delay, "channels": channels}
    stream = pf.stream.Separator(Lagging(by_band, delay), 2, **schedule, **options, **framing)
    hops = options["lookahead"] + delay + per_call - 1
    assert stream.latency == framing["win_length"] + hops * framing["hop_length"]
    expected = pf.online_misi(x, by_band(pf.stft(x, **framing)), **options, **framing)
    for _ in range(2):
        early, joined = np.split(run(stream, sizes, x), [stream.latency], axis=-1)
        assert not early.any()
        assert relative_error(joined, expected) < TRANSFORM[dtype]


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("wiener", {}),
        ("anisotropic_wiener", {}),
        ("anisotropic_wiener", {"kappa": 1, "residual": True}),
        ("pu_iter", {}),
        ("pu_iter", {"n_iter": 3, "init": "random", "rng": 0}),
    ],
)
@settings(max_examples=15)
@given(framings(centred=True), channel_counts, st.integers(1, 900), block_sizes)
def test_separator_with_the_other_methods(
    isa, dtype, method, options, framing, channels, length, sizes
):
    x = signal(channels, length, framing, dtype)
    stream = pf.stream.Separator(by_band, 2, method=method, channels=channels, **options, **framing)
    assert stream.latency == framing["win_length"]
    expected = getattr(pf, method)(x, by_band(pf.stft(x, **framing)), **options, **framing)
    for _ in range(2):
        joined = run(stream, sizes, x)[..., stream.latency :]
        assert relative_error(joined, expected) < TRANSFORM[dtype]


@pytest.mark.parametrize(("lookahead", "milliseconds"), [(0, 16), (1, 24)])
@pytest.mark.parametrize("position", [0, 127, 128, 1000])
def test_an_impulse_comes_out_after_the_stated_latency(lookahead, milliseconds, position):
    framing = {"n_fft": 512, "win_length": 256, "hop_length": 128}
    stream = pf.stream.Separator(by_band, 2, lookahead=lookahead, **framing)
    heard = [stream.process(np.float32([n == position])).sum() for n in range(1500)]
    assert np.argmax(heard) - position == stream.latency == 16 * milliseconds
    assert max(heard) == pytest.approx(1)


def test_a_frame_comes_as_soon_as_its_window_is_in():
    stream = pf.stream.STFT(n_fft=512, win_length=256, hop_length=128)
    assert [stream.process(np.ones(n)).shape[-1] for n in (127, 1, 127, 1)] == [0, 1, 0, 1]
