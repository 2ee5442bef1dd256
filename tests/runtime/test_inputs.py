"""Arrays as users really pass them, against every call."""

import itertools
import mmap
import re

import numpy as np
import pytest
from calls import CALLS, EVERY_CALL, ON_ARRAYS, STREAMS, TORCH, first, magnitude, over, spectrogram
from support import TRANSFORM, noise, relative_error

import phasefast as pf

#: `hilbert` follows scipy in taking these.
STRICT = {name: call for name, call in EVERY_CALL.items() if name != "hilbert"}


def argument(call, dtype="float32", shape=(2, 700)):
    return call.prepare(noise(2, *shape, dtype=dtype))


def assert_same(name, array, expected, message=""):
    """To the bit, but where numpy or torch sums in the order of the memory."""
    actual = EVERY_CALL[name].run(array)
    if name in CALLS | STREAMS:
        np.testing.assert_array_equal(actual, expected, message)
    else:
        precision = np.asarray(array).real.dtype.newbyteorder("=")
        assert relative_error(actual, expected) < TRANSFORM[precision], message


def strided(array, _):
    wide = np.zeros((*array.shape, 3), array.dtype)
    wide[..., 1] = array
    return wide[..., 1]


def read_only(array, _):
    array = array.copy()
    array.flags.writeable = False
    return array


def memory_mapped(array, folder):
    np.save(folder / "array.npy", array)
    return np.load(folder / "array.npy", mmap_mode="r")


def misaligned(array, _):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def in_a_record(array, _):
    records = np.zeros(array.shape, [("value", array.dtype), ("other", array.real.dtype)])
    records["value"] = array
    return records["value"]


def alone_in_a_record(array):
    """A batch of one, whose first stride is no whole number of elements."""
    records = np.zeros(1, [("value", array.dtype, array.shape), ("flag", bool)])
    records["value"] = array
    return records["value"]


def far_apart(array, folder):
    """The second row is more than 2**31 values after the first, in a file that is mostly a hole."""
    step = (2**31 + 5) * array.itemsize
    with (folder / "sparse").open("w+b") as file:
        file.truncate(step + array.nbytes)
        memory = mmap.mmap(file.fileno(), 0)
    (folder / "sparse").unlink()
    rows = np.ndarray(array.shape, array.dtype, memory, 0, (step, *array[0].copy("K").strides))
    rows[...] = array
    return rows


FORMS = {
    "C": lambda array, _: np.ascontiguousarray(array),
    "Fortran": lambda array, _: np.asfortranarray(array),
    "strided": strided,
    "reversed": lambda array, _: np.flip(np.flip(array).copy()),
    "big-endian": lambda array, _: array.astype(array.dtype.newbyteorder(">")),
    "read-only": read_only,
    "memory-mapped": memory_mapped,
    "misaligned": misaligned,
    "in-a-record": in_a_record,
    "far-apart": far_apart,
}


#: Those that a tensor can have.
TORCH_FORMS = ("C", "Fortran", "strided", "far-apart")


@pytest.mark.parametrize("name", EVERY_CALL)
def test_any_layout_gives_the_same_result_and_is_left_alone(isa, dtype, name, tmp_path):
    call = EVERY_CALL[name]
    array = argument(call, dtype)
    expected = call.run(argument(call, dtype))
    for form in TORCH_FORMS if name in TORCH else FORMS:
        other = FORMS[form](array, tmp_path)
        assert_same(name, other, expected, form)
        np.testing.assert_array_equal(other, argument(call, dtype), form)


@pytest.mark.parametrize(
    ("prepare", "run"),
    [
        (spectrogram, pf.metrics.inconsistency),
        (spectrogram, pf.reference.istft),
        (spectrogram, lambda S: pf.reference.griffinlim(S, init=None, n_iter=1)),
        (first, pf.reference.stft),
        (first, pf.reference.hilbert),
        (first, lambda x: pf.reference.rotate(x, 1)),
    ],
)
def test_strides_that_scipy_refuses_do_not_reach_it(prepare, run):
    array = prepare(noise(1, 700))
    for other in (in_a_record(array[None], None), alone_in_a_record(array)):
        assert relative_error(run(other), run(array[None])) < TRANSFORM[array.real.dtype]


@pytest.mark.parametrize("library", [pf, pf.reference])
def test_an_out_is_written_whatever_the_stride_of_an_axis_of_one(library):
    column = np.full(3, 7.0)[:, None]
    library.rotate(np.ones((3, 1)), 1.0, out=column)
    np.testing.assert_allclose(column, 1)
    y = noise(3, 100)
    S = pf.stft(y, n_fft=16)
    library.istft(S, length=1, out=column)
    np.testing.assert_allclose(column, y[:, :1])
    out = alone_in_a_record(0 * S.mT).mT
    library.stft(y[None], n_fft=16, out=out)
    assert relative_error(out[0], S) < 1e-13


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_a_tensor(name):
    call = ON_ARRAYS[name]
    array = argument(call)
    assert_same(name, pytest.importorskip("torch").from_numpy(array), call.run(array))


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_a_list_and_a_broadcast_array(name):
    call = ON_ARRAYS[name]
    array = argument(call, "float64")
    assert_same(name, array.tolist(), call.run(array))
    for part in (array[:1], array[:1, ..., :1])[: 2 if name in CALLS | STREAMS else 1]:
        repeated = np.broadcast_to(part, array.shape)
        assert_same(name, repeated, call.run(repeated.copy()))


@over({name: call for name, call in EVERY_CALL.items() if call.prepare in (first, magnitude)})
def test_float16_is_computed_in_float32(call):
    array = argument(call).astype(np.float16)
    result, expected = call.run(array), call.run(array.astype(np.float32))
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(result, expected)


@over(EVERY_CALL)
def test_the_result_scales_with_the_input(isa, dtype, call):
    array = argument(call, dtype)
    expected = call.run(array)
    for exponent in (-70, -40, 40, 90) if dtype == np.float32 else (-900, 900):
        scale = 2.0**exponent
        assert relative_error(call.run(array * scale), expected * scale**call.degree) < 1e-6, scale


@over({name: call for name, call in CALLS.items() if call.degree})
def test_the_result_keeps_the_precision(dtype, call):
    assert call.run(argument(call, dtype)).real.dtype == dtype


@over(EVERY_CALL)
def test_a_silent_stretch_and_a_subnormal_tail_give_finite_results(isa, call):
    stems = noise(2, 2, 700, dtype="float32")
    stems[..., 200:400] = 0
    stems[..., 500:] *= np.logspace(0, -50, 200)
    assert np.isfinite(call.run(call.prepare(stems))).all()


@over({name: call for name, call in EVERY_CALL.items() if call.needs_sound})
def test_a_silent_reference_scores_nan_and_spoils_no_other(call):
    array = argument(call)
    array[1] = 0
    scores = call.run(array)
    assert np.isfinite(scores[..., 0]).all()
    assert np.isnan(scores[..., 1]).all()
    assert np.isnan(call.run(0 * array)).all()


@over({name: call for name, call in EVERY_CALL.items() if not call.needs_sound})
def test_silence_and_subnormals_give_finite_results(isa, call):
    array = argument(call)
    assert np.isfinite(call.run(array * np.float32(1e-40))).all()
    assert call.degree == 0 or not call.run(0 * array).any()
    assert np.float32(1e-40) * np.float32(0.5) > 0, "the floating-point mode was not restored"


@over(STRICT)
def test_nan_and_infinity_are_refused(isa, call):
    for value, position in itertools.product([np.nan, np.inf], [0, 501, -1]):
        array = argument(call)
        array[np.unravel_index(position % array.size, array.shape)] = value
        with np.errstate(invalid="ignore"), pytest.raises(ValueError, match="must be finite"):
            call.run(array)


@over(STRICT)
def test_one_value_at_the_top_of_the_range_is_refused_or_harmless(isa, dtype, call):
    for position in (0, 333, 501, -1):
        array = argument(call, dtype)
        array[np.unravel_index(position % array.size, array.shape)] = np.finfo(dtype).max
        try:
            assert np.isfinite(call.run(array)).all()
        except ValueError as error:
            if "would overflow" not in str(error):
                raise


@pytest.mark.parametrize(
    "narrow",
    [
        lambda x: pf.stft(x, dtype="complex64"),
        lambda x: pf.istft(pf.stft(x), dtype="float32"),
        lambda x: pf.rotate(x, 1, out=np.empty(x.shape, "float32")),
        lambda x: pf.stream.Rotator(1, 100).process(x, np.empty(x.shape, "float32")),
    ],
)
def test_a_result_that_overflows_the_type_asked_for_is_refused(narrow):
    with pytest.raises(ValueError, match="the result would overflow"):
        narrow(1e100 * noise(1000))


@pytest.mark.parametrize("name", ["stft", "istft", "rotate", "griffinlim"])
def test_what_would_overflow_is_refused(name):
    with pytest.raises(ValueError, match="would overflow float32"):
        CALLS[name].run(np.full_like(argument(CALLS[name]), 3e38))


@over(STRICT)
def test_integers_are_refused_with_their_scale(call):
    with pytest.raises(TypeError, match=r"int16.*/ 32768"):
        call.run(np.ones(argument(call).shape, np.int16))


@over({name: call for name, call in EVERY_CALL.items() if call.prepare is first})
@pytest.mark.parametrize("shape", [(44100, 2), (960, 2), (256, 2), (480, 1), (32, 8)], ids=str)
def test_samples_by_channels_is_refused(call, shape):
    with pytest.raises(ValueError, match=rf"{re.escape(str(shape))}.*(transpose|channels=2)"):
        call.run(np.zeros(shape))


def with_a_masked_value(array):
    masked = np.ma.array(array)
    masked[(-1,) * array.ndim] = np.ma.masked
    return masked


@over(ON_ARRAYS)
@pytest.mark.parametrize("container", [np.asanyarray, list])
def test_masked_values_are_refused(call, container):
    with pytest.raises(TypeError, match="has masked values"):
        call.run(container(with_a_masked_value(argument(call))))


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_a_masked_array_that_hides_nothing_is_an_array(name):
    array = argument(ON_ARRAYS[name])
    assert_same(name, np.ma.array(array, mask=False), ON_ARRAYS[name].run(array))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, masked: pf.rotate(x, 1, out=masked(0 * x)),
        lambda x, masked: pf.rotate(x, masked(np.ones(2))),
        lambda x, masked: pf.stft(x, n_fft=16, window=masked(np.ones(16))),
        lambda x, masked: pf.wiener(x, masked(np.abs(pf.stft([x, x])))),
        lambda x, masked: pf.stream.Rotator(1, 100, channels=2).process(x, masked(0 * x)),
        lambda x, masked: pf.stream.Separator(lambda X: masked(X[None]), 1, residual=True).process(
            x[0]
        ),
    ],
    ids=["out", "theta", "window", "magnitudes", "a stream's out", "an estimator's answer"],
)
def test_masked_values_are_refused_in_other_arguments(call):
    with pytest.raises(TypeError, match="has masked values"):
        call(noise(2, 3000, dtype="float32"), with_a_masked_value)


@over({name: call for name, call in EVERY_CALL.items() if call.prepare is magnitude})
def test_decibels_are_refused(call):
    with pytest.raises(ValueError, match=r"must not be negative.*10 \*\* \(dB / 20\)"):
        call.run(20 * np.log10(argument(call)))


@pytest.mark.parametrize("name", ["stft", "istft", "rotate", "sinusoidal_phase", "griffinlim"])
@pytest.mark.parametrize("value", [None, "audio.wav", 1.0, [[1.0], [1.0, 2.0]], {}])
def test_what_is_no_array_is_refused_by_name(name, value):
    with pytest.raises((TypeError, ValueError), match=r"^(y|x|S|stft_matrix|magnitude) "):
        CALLS[name].run(value)


#: Each rotates all of its rows by one angle.
ROTATIONS = {
    name: EVERY_CALL[name] for name in ("rotate", "hilbert", "stream.Rotator", "torch.rotate")
}


@over(ROTATIONS)
def test_rotated_stems_sum_to_the_rotated_mixture(call):
    a, b = noise(2, 2, 700)
    assert relative_error(call.run(a) + call.run(b), call.run(a + b)) < 1e-13


@over(ROTATIONS)
def test_a_rotation_never_clips(call):
    square = np.tile(np.repeat([1.0, -1.0], 20), (2, 50))
    assert np.abs(call.run(square)).max() > 1.5
