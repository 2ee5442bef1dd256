"""What an audio callback relies on."""

import copy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from blocks import by_band, run
from support import noise, relative_error

import phasefast as pf

FRAMING = {"n_fft": 64, "channels": 2}
X = noise(2, 1000, dtype="float32")
FRAMES = pf.stft(X, n_fft=64)

#: How to make each stream, and what it takes.
STREAMS = {
    "STFT": (lambda: pf.stream.STFT(**FRAMING), [X]),
    "ISTFT": (lambda: pf.stream.ISTFT(**FRAMING), [FRAMES]),
    "OnlineMISI": (lambda: pf.stream.OnlineMISI(2, **FRAMING), [FRAMES, by_band(FRAMES)]),
    "Separator": (lambda: pf.stream.Separator(by_band, 2, **FRAMING), [X]),
    "Effect": (lambda: pf.stream.Effect(np.conj, **FRAMING), [X]),
    "Rotator": (lambda: pf.stream.Rotator(1, 16000, low_hz=300, channels=2), [X]),
}
every_stream = pytest.mark.parametrize(("make", "inputs"), STREAMS.values(), ids=STREAMS)
with_out = pytest.mark.parametrize(
    "make", [STREAMS[name][0] for name in ("Separator", "Effect", "Rotator")]
)


def interrupted(stream, inputs, interruption):
    """The joined output of a stream that something is done to part of the way through."""
    first = stream.process(*(array[..., :37] for array in inputs))
    rest = [array[..., 37:] for array in inputs]
    interruption(*rest)
    return np.concatenate([first, run(stream, [10**6], *rest)], axis=-1)


def with_last(value):
    def spoil(array):
        array = array.copy()
        array.reshape(-1)[-1] = value
        return array

    return spoil


FAULTS = {
    "NaN": (with_last(np.nan), ValueError, "must be finite"),
    "infinity": (with_last(np.inf), ValueError, "must be finite"),
    "too large": (with_last(3e38), ValueError, "would overflow float32"),
    "too large to convert": (lambda a: a * np.full(1, 1e300), ValueError, "would overflow float32"),
    "no channels": (lambda a: a[0], ValueError, "has shape"),
    "transposed": (lambda a: a.swapaxes(-1, -2), ValueError, "transpose"),
    "integers": (lambda a: np.ones(a.shape, np.int16), TypeError, "32768"),
    "None": (lambda a: None, TypeError, "must hold floats"),
}


@every_stream
@pytest.mark.parametrize(("spoil", "error", "message"), FAULTS.values(), ids=FAULTS)
def test_a_bad_block_is_refused_and_changes_nothing(isa, make, inputs, spoil, error, message):
    stream = make()

    def pass_bad_blocks(*good):
        for i in range(len(good)):
            with pytest.raises(error, match=message):
                stream.process(*good[:i], spoil(good[i]), *good[i + 1 :])

    np.testing.assert_array_equal(
        interrupted(stream, inputs, pass_bad_blocks), run(make(), [99], *inputs)
    )


BAD_ESTIMATORS = {
    "raises": (lambda frames: 1 / 0, ZeroDivisionError, "division"),
    "None": (lambda frames: None, TypeError, "the estimator's result has dtype object"),
    "one source": (lambda frames: abs(frames), ValueError, r"must be \(2, 2, 33, 1\)"),
    "two frames": (lambda frames: by_band(frames).repeat(2, -1), ValueError, "has shape"),
    "NaN": (lambda frames: by_band(frames) * np.nan, ValueError, "must be finite"),
    "decibels": (lambda frames: -1 - by_band(frames), ValueError, "must not be negative"),
    "turns complex": (lambda frames: by_band(frames) + 0j, TypeError, "real every time"),
}


@pytest.mark.parametrize(("bad", "error", "message"), BAD_ESTIMATORS.values(), ids=BAD_ESTIMATORS)
def test_an_estimator_that_fails_late_in_a_call_changes_nothing(bad, error, message):
    turns = []
    stream = pf.stream.Separator(
        lambda frames: (turns.pop() if turns else by_band)(frames), 2, **FRAMING
    )

    def fail(block):
        out = np.full((2, *block.shape), 7, "float32")
        for call in (lambda: stream.process(block, out), stream.flush):
            turns[:] = bad, by_band
            with pytest.raises(error, match=message):
                call()
        assert (out == 7).all()

    np.testing.assert_array_equal(
        interrupted(stream, [X], fail), run(STREAMS["Separator"][0](), [99], X)
    )


def test_a_second_thread_is_refused_and_changes_nothing():
    inside, leave = threading.Event(), threading.Event()

    def slow(frames):
        inside.set()
        assert leave.wait(60)
        return by_band(frames)

    stream = pf.stream.Separator(slow, 2, **FRAMING)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(stream.process, X)
        assert inside.wait(60)
        try:
            for call in (
                lambda: stream.process(X),
                lambda: stream.process(X.tolist()),
                stream.flush,
                stream.reset,
            ):
                with pytest.raises(RuntimeError, match="one thread at a time"):
                    call()
        finally:
            leave.set()
        joined = np.concatenate([first.result(), stream.flush()], axis=-1)
    np.testing.assert_array_equal(joined, run(STREAMS["Separator"][0](), [99], X))


@every_stream
def test_a_thread_is_refused_while_another_is_in_a_long_block(make, inputs):
    stream, stop = make(), threading.Event()
    long = [
        np.tile(array.swapaxes(-1, -2), (40, 1)).swapaxes(-1, -2)
        if array.ndim > 2
        else np.tile(array, 40)
        for array in inputs
    ]
    expected = run(make(), [10**6], *long)

    def work():
        while not stop.is_set():
            np.testing.assert_array_equal(run(stream, [10**6], *long), expected)

    def intrude():
        while not worker.done():
            stream.process(*(array[..., :0] for array in long))
        worker.result()  # without the GIL, either thread may be the one that is refused

    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(work)
        try:
            with pytest.raises(RuntimeError, match="one thread at a time"):
                intrude()
        finally:
            stop.set()
            if sys._is_gil_enabled() or "one thread at a time" not in str(worker.exception()):
                worker.result()


@every_stream
def test_reset_leaves_a_stream_as_good_as_new(isa, make, inputs):
    stream = make()
    stream.process(*(1e6 * array for array in inputs))
    stream.reset()
    np.testing.assert_array_equal(run(stream, [50], *inputs), run(make(), [50], *inputs))


@every_stream
def test_a_flush_with_no_input_is_silent(make, inputs):
    stream = make()
    assert not stream.flush().any()
    np.testing.assert_array_equal(run(stream, [50], *inputs), run(make(), [50], *inputs))


@every_stream
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ascontiguousarray,
        lambda a: np.flip(np.flip(a).copy()),
        lambda a: a.astype(a.dtype.newbyteorder()),
    ],
)
def test_any_layout(make, inputs, form):
    np.testing.assert_array_equal(run(make(), [50], *map(form, inputs)), run(make(), [50], *inputs))


@with_out
def test_out_with_any_strides_type_or_overlap(make):
    expected = make().process(X)
    memory = np.zeros(expected.size + 5, "float32")
    shifted, block = memory[5:].reshape(expected.shape), memory[: X.size].reshape(X.shape)
    same = memory[:-5].reshape(expected.shape)
    for out in (np.asfortranarray(0 * expected), np.zeros(expected.shape), shifted, same):
        block[...] = X
        assert make().process(block, out=out) is out
        np.testing.assert_array_equal(out, expected)


@with_out
def test_an_out_that_does_not_fit_is_refused_and_changes_nothing(make):
    stream, expected = make(), make().process(X)
    for out in (
        expected[..., 1:],
        expected.astype(int),
        np.broadcast_to(expected, expected.shape),
        [],
    ):
        with pytest.raises((ValueError, TypeError), match=r"^out "):
            stream.process(X, out=out)
    np.testing.assert_array_equal(stream.process(X), expected)


@with_out
@pytest.mark.parametrize("narrow", ["=f4", np.dtype("f4").newbyteorder()], ids=str)
@pytest.mark.parametrize("levels", [(1, 1e100), (1e100, 1)], ids=["loud now", "loud before"])
def test_an_out_that_would_overflow_is_refused_and_changes_nothing(make, narrow, levels):
    stream, x = make(), X * np.repeat(np.float64(levels), [37, 963])
    out = np.empty(make().process(x[:, 37:]).shape, narrow)

    def overflow(block):
        with pytest.raises(ValueError, match="the result would overflow"):
            stream.process(block, out)

    np.testing.assert_array_equal(interrupted(stream, [x], overflow), run(make(), [99], x))
    quiet = np.float64(X[:, 37:])  # a new signal may use that `out`
    assert stream.process(quiet, out) is out
    np.testing.assert_array_equal(out, make().process(quiet).astype("float32"))


def test_estimates_that_would_overflow_out_are_refused_and_change_nothing():
    def make():
        return pf.stream.Separator(lambda X: 1e100 * by_band(X), 2, method="pu_iter", **FRAMING)

    stream, x = make(), np.float64(X)
    with pytest.raises(ValueError, match="the result would overflow"):
        stream.process(x, np.empty((2, *x.shape), "float32"))
    np.testing.assert_array_equal(stream.process(x), make().process(x))


@with_out
def test_the_first_block_of_each_signal_sets_the_precision(make):
    stream = make()
    assert [stream.process(X.astype(dtype)).dtype for dtype in "df"] == [np.float64] * 2
    stream.reset()
    assert [stream.process(X.astype(dtype)).dtype for dtype in "fd"] == [np.float32] * 2


def test_the_estimator_may_keep_its_frames_and_is_reset_with_the_stream():
    class Keeper(list):
        def __call__(self, frames):
            self.append(frames)
            return [np.abs(frames).tolist()]

        def reset(self):
            self.append("reset")

    kept = Keeper()
    stream = pf.stream.Separator(kept, 1, residual=True, frames_per_call=4, **FRAMING)
    assert relative_error(run(stream, [33], X).sum(0)[:, stream.latency :], X) < 1e-6
    stream.reset()
    assert kept[-2:] == ["reset", "reset"]
    assert {frames.shape for frames in kept[:-2]} == {(2, 33, 4)}
    np.testing.assert_array_equal(np.concatenate(kept[:-2], axis=-1)[..., :63], FRAMES)


def test_a_length_that_is_passed_or_out_of_reach_is_refused():
    stream = pf.stream.ISTFT(**FRAMING)
    start = stream.process(FRAMES)
    with pytest.raises(ValueError, match="length=10 is less than the 976 samples"):
        stream.flush(10)
    with pytest.raises(ValueError, match="length=2000 gives 126 frames"):
        stream.flush(2000)
    assert relative_error(np.concatenate([start, stream.flush(1000)], axis=-1), X) < 1e-6


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"estimator": None}, TypeError, "estimator must be a function"),
        ({"n_sources": 1}, ValueError, "residual=True"),
        ({"method": "magic"}, ValueError, "method is 'magic'"),
        ({"kappa": 1}, ValueError, "kappa is an option of 'anisotropic_wiener', but method"),
        ({"lookahead": 10**6}, ValueError, "lookahead must be at most"),
        ({"frames_per_call": 0}, ValueError, "frames_per_call must be at least 1"),
        ({"channels": 0}, ValueError, "channels must be at least 1"),
        ({"dtype": "int16"}, TypeError, "dtype must be float32 or float64"),
        ({"center": False}, ValueError, "always frames as center=True"),
        ({"hop_length": 2048}, ValueError, "leave gaps"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=message):
        pf.stream.Separator(**{"estimator": by_band, "n_sources": 2, **options})


def test_a_copy_would_share_state_so_is_refused():
    with pytest.raises(TypeError, match="make a new one"):
        copy.copy(pf.stream.STFT())


@with_out
def test_a_nan_is_found_at_the_end_of_an_interleaved_block(make):
    block = np.array(X, order="F")
    block[-1, -1] = np.nan
    with pytest.raises(ValueError, match="must be finite"):
        make().process(block)
