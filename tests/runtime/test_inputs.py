"""Arrays as users really pass them, against every call."""

import numpy as np
import pytest
from calls import CALLS, first
from support import noise, relative_error

import phasefast as pf

#: `hilbert` follows scipy in taking these.
STRICT = {name: call for name, call in CALLS.items() if name != "hilbert"}


def over(calls):
    return pytest.mark.parametrize("call", calls.values(), ids=calls)


def argument(call, dtype="float32", shape=(2, 700)):
    return call.prepare(noise(2, *shape, dtype=dtype))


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
    "tensor": lambda array, _: pytest.importorskip("torch").from_numpy(array.copy()),
}


@over(CALLS)
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_layout_gives_the_same_result_and_is_left_alone(isa, dtype, call, form, tmp_path):
    array = argument(call, dtype)
    other = form(array, tmp_path)
    np.testing.assert_array_equal(call.run(other), call.run(array))
    np.testing.assert_array_equal(other, array)


@over(CALLS)
def test_a_list_and_a_broadcast_array(call):
    array = argument(call, "float64")
    np.testing.assert_array_equal(call.run(array.tolist()), call.run(array))
    repeated = np.broadcast_to(array[:1, ..., :1], array.shape)
    np.testing.assert_array_equal(call.run(repeated), call.run(repeated.copy()))


@over({name: call for name, call in CALLS.items() if name != "istft"})
def test_float16_is_computed_in_float32(call):
    array = argument(call).astype(np.float16)
    result, expected = call.run(array), call.run(array.astype(np.float32))
    assert result.real.dtype == np.float32
    np.testing.assert_array_equal(result, expected)


@over(CALLS)
@pytest.mark.parametrize(
    ("dtype", "exponent"),
    [("float32", e) for e in (-70, -40, 40, 90)] + [("float64", e) for e in (-900, 900)],
)
def test_the_result_scales_with_the_input(isa, call, dtype, exponent):
    array, scale = argument(call, dtype), 2.0**exponent
    assert relative_error(call.run(array * scale), call.run(array) * scale**call.degree) < 1e-6


@over(CALLS)
def test_silence_and_subnormals_give_finite_results(isa, call):
    array = argument(call)
    assert np.isfinite(call.run(array * np.float32(1e-40))).all()
    assert call.degree == 0 or not call.run(0 * array).any()
    assert np.float32(1e-40) * np.float32(0.5) > 0, "the floating-point mode was not restored"


@over(STRICT)
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("position", [0, 501, -1])
def test_nan_and_infinity_are_refused(isa, call, value, position):
    array = argument(call)
    array[np.unravel_index(position % array.size, array.shape)] = value
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match="must be finite"):
        call.run(array)


@pytest.mark.parametrize("name", ["stft", "istft", "rotate", "griffinlim"])
def test_what_would_overflow_is_refused(name):
    with pytest.raises(ValueError, match="would overflow float32"):
        CALLS[name].run(np.full_like(argument(CALLS[name]), 3e38))


@over(STRICT)
def test_integers_are_refused_with_their_scale(call):
    with pytest.raises(TypeError, match=r"int16.*/ 32768"):
        call.run(np.ones(argument(call).shape, np.int16))


@over({name: call for name, call in STRICT.items() if call.prepare is first})
def test_samples_by_channels_is_refused(call):
    with pytest.raises(ValueError, match=r"\(44100, 2\).*transpose"):
        call.run(np.zeros((44100, 2)))


@over({name: call for name, call in CALLS.items() if call.prepare.__name__ == "magnitude"})
def test_decibels_are_refused(call):
    with pytest.raises(ValueError, match=r"must not be negative.*10 \*\* \(dB / 20\)"):
        call.run(20 * np.log10(argument(call)))


@pytest.mark.parametrize("name", ["stft", "istft", "rotate", "sinusoidal_phase", "griffinlim"])
@pytest.mark.parametrize("value", [None, "audio.wav", 1.0, [[1.0], [1.0, 2.0]], {}])
def test_what_is_no_array_is_refused_by_name(name, value):
    with pytest.raises((TypeError, ValueError), match=r"^(y|x|S|stft_matrix|magnitude) "):
        CALLS[name].run(value)


@pytest.mark.parametrize(
    "request_",
    [
        lambda: pf.stft(np.zeros(10**7), n_fft=2**20, hop_length=1),
        lambda: pf.istft(np.ones((9, 5)), length=2**50),
        lambda: pf.hilbert([1.0], N=2**50),
        lambda: pf.rotate(np.broadcast_to(0.0, 2**50), 1),
    ],
)
def test_what_cannot_fit_raises_memory_error(request_):
    with pytest.raises(MemoryError):
        request_()
