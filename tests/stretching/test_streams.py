import numpy as np
import pytest
from blocks import block_sizes, cut, run
from hypothesis import given, settings
from hypothesis import strategies as st
from support import glibc_only, noise, run_python

import phasefast as pf

rates = st.sampled_from([0.25, 0.4, 1, 2, 4]) | st.floats(0.25, 4)
steps = st.sampled_from([-24, 0, 24]) | st.floats(-24, 24)
counts = st.integers(1, 40) | st.integers(500, 1500)


@settings(max_examples=25)
@given(sizes=block_sizes, count=counts, rate=rates, n_steps=steps, keep=st.booleans())
def test_a_stretcher_equals_the_offline_call(isa, dtype, sizes, count, rate, n_steps, keep):
    x, options = noise(2, count, dtype=dtype), {"n_steps": n_steps, "preserve_formants": keep}
    stream = pf.stream.TimeStretcher(rate, 2000, channels=2, **options)
    expected = pf.time_stretch(x, rate=rate, sr=2000, **options)
    for _ in range(2):  # flushing resets it
        np.testing.assert_array_equal(run(stream, sizes, x), expected)


@settings(max_examples=25)
@given(sizes=block_sizes, count=counts, n_steps=steps, keep=st.booleans())
def test_a_shifter_equals_the_offline_call(isa, dtype, sizes, count, n_steps, keep):
    x = noise(count, dtype=dtype)
    stream = pf.stream.PitchShifter(n_steps, 2000, preserve_formants=keep)
    expected = pf.pitch_shift(x, sr=2000, n_steps=n_steps, preserve_formants=keep)
    for _ in range(2):
        np.testing.assert_array_equal(run(stream, sizes, x), np.pad(expected, (stream.latency, 0)))


@pytest.mark.parametrize("rate", [0.25, 1, 4])
def test_a_stretcher_states_its_latency_and_its_next_length(rate):
    stream, given, behind = pf.stream.TimeStretcher(rate, 4000), 0, []
    for taken in range(1, 2000):
        length = stream.length_from(1)
        assert len(stream.process(np.ones(1, "float32"))) == length
        given += length
        behind.append(taken - given * rate)
    assert stream.latency - 2 <= max(behind) <= stream.latency


def test_no_input_gives_no_output():
    assert pf.stream.TimeStretcher(0.5, 8000, channels=2).flush().shape == (2, 0)


def beside_the_tone(y):
    """The peak above 3 kHz at 16 kHz, which a click would set."""
    return np.abs(np.diff(y[3000:-3000], 8)).max() / 2**8


def test_the_rate_changes_without_a_click(rng):
    tone, stream = np.sin(np.arange(40_000) / 8), pf.stream.TimeStretcher(1, 16000)
    parts = []
    for (block,) in cut([500], tone):
        stream.rate = 4 ** rng.uniform(-1, 1)
        parts.append(stream.process(block))
    y = np.concatenate(parts)
    assert beside_the_tone(y) < 1e-5
    # It is still one sine, so each sample follows from its two neighbours.
    assert np.abs(y[2:] + y[:-2] - 2 * np.cos(1 / 8) * y[1:-1])[3000:].max() < 1e-4


def test_a_new_rate_holds_for_the_rest():
    stream = pf.stream.TimeStretcher(2, 8000)
    before = len(stream.process(noise(8000)))
    stream.rate = 0.5
    total = before + len(stream.process(noise(8000))) + len(stream.flush())
    assert total == pytest.approx(before + 2 * (16000 - 2 * before), abs=2 * 72)
    x = noise(3000)
    np.testing.assert_array_equal(run(stream, [700], x), pf.time_stretch(x, rate=0.5, sr=8000))


def test_an_empty_block_gives_what_a_slower_rate_completes():
    results = []
    for sizes in ([0, 500], [500]):
        stream = pf.stream.TimeStretcher(4, 8000)
        stream.process(noise(1300))
        stream.rate = 0.25
        assert stream.length_from(0) > 0
        results.append(run(stream, sizes, noise(500)))
    np.testing.assert_array_equal(*results)


def test_the_pitch_changes_without_a_click(rng):
    tone, stream = np.sin(np.arange(40_000) / 8), pf.stream.PitchShifter(0, 16000)
    parts = []
    for (block,) in cut([800], tone):
        stream.n_steps = rng.uniform(-12, 12)
        parts.append(stream.process(block))
    y = np.concatenate(parts)
    assert beside_the_tone(y) < 1e-4  # cutting from one sine to another gives about 0.1
    assert np.abs(y).max() < 1.2
    stream.n_steps = 12
    assert np.abs(np.fft.rfft(stream.process(tone)[-16000:])).argmax() == round(2000 / np.pi)


def test_a_refused_setting_or_block_changes_nothing():
    x, stream = noise(3000), pf.stream.TimeStretcher(0.8, 8000)
    first = stream.process(x[:1500])
    with pytest.raises(ValueError, match="rate must be at most 4"):
        stream.rate = 5
    with pytest.raises(ValueError, match="NaN"):
        stream.process(np.full(900, np.nan))
    with pytest.raises(ValueError, match="out has shape"):
        stream.process(x[1500:], out=np.empty(3))
    assert stream.rate == 0.8
    joined = np.concatenate([first, run(stream, [10**6], x[1500:])])
    np.testing.assert_array_equal(joined, pf.time_stretch(x, rate=0.8, sr=8000))
    with pytest.raises(ValueError, match="n_steps must be finite"):
        pf.stream.PitchShifter(0, 8000).n_steps = np.nan


@glibc_only
def test_the_audio_path_allocates_nothing_and_takes_no_lock(isa, allocation_counter):
    code = """
        import ctypes
        counter = ctypes.PyDLL(None)
        x, out = np.random.default_rng(0).standard_normal((2, 2, 2000), "float32")
        options = dict(channels=2, preserve_formants=True, dtype="float32")
        stretcher = pf.stream.TimeStretcher(1, 8000, n_steps=2, **options)
        shifter = pf.stream.PitchShifter(1, 8000, **options)
        def step(setting):
            stretcher.rate = shifter.n_steps = setting
            stretcher.process(x[:, :500], out=out[:, : stretcher.length_from(500)])
            shifter.process(x, out=out)
        for rounds in (5, 20):
            before = counter.allocations(), counter.locks()
            for i in range(rounds):
                step(0.5 + i / 10)
            after = counter.allocations(), counter.locks()
        print(after[0] - before[0], after[1] - before[1])
    """
    assert run_python(code, LD_PRELOAD=allocation_counter, PHASEFAST_ISA=isa) == "0 0"


def test_a_stretcher_may_write_over_its_block():
    """It gives a hop at a time, so its output can run ahead of what it has read of the block."""
    x = noise(384 * 60, dtype="float32")
    apart, in_place = (pf.stream.TimeStretcher(1, 44100) for _ in range(2))
    for stream in (apart, in_place):
        stream.process(x[:5000])
    for block in x.reshape(-1, 768):
        expected = apart.process(block)
        np.testing.assert_array_equal(in_place.process(block, out=block), expected)
