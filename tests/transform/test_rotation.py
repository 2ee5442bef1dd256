import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from support import TRANSFORM, noise, relative_error

import phasefast as pf

#: Every small length; then smooth, odd and smooth, prime, twice a prime, and past the cache.
LENGTHS = [*range(1, 400), 4096, 16000, 33075, 10007, 20014, 132300, 100003, 2**19]
angles = st.floats(-10, 10)
lengths = st.integers(1, 5000)


def by_definition(x, theta):
    sign = np.sign(np.fft.fftfreq(len(x)))
    sign[len(x) // 2] *= len(x) % 2  # Nyquist
    return np.fft.ifft(np.fft.fft(x.astype(np.float64)) * np.exp(1j * theta * sign)).real


def test_every_length_agrees_with_scipy_and_the_definition(isa, dtype):
    for length in LENGTHS:
        x = noise(length, dtype=dtype, seed=length) + 0.5
        analytic, rotated = scipy.signal.hilbert(x.astype(np.float64)), by_definition(x, 0.7)
        for library in (pf, pf.reference):
            assert relative_error(library.hilbert(x), analytic) < TRANSFORM[dtype], length
            assert relative_error(library.rotate(x, 0.7), rotated) < TRANSFORM[dtype], length
    assert pf.rotate(x, 0.7).dtype == pf.hilbert(x).real.dtype == dtype


@given(lengths, angles)
def test_keeps_magnitudes_and_inverts(isa, length, theta):
    x = noise(length) + 1
    rotated = pf.rotate(x, theta)
    assert relative_error(np.abs(np.fft.rfft(rotated)), np.abs(np.fft.rfft(x))) < 1e-13
    assert relative_error(pf.rotate(rotated, -theta), x) < 1e-13


@given(lengths, angles, angles)
def test_composes(isa, length, first, second):
    x = noise(length) + 1
    assert (
        relative_error(pf.rotate(pf.rotate(x, first), second), pf.rotate(x, first + second)) < 1e-13
    )


def test_a_half_turn_negates_all_but_dc_and_nyquist():
    n = np.arange(64)
    kept, turned = 2 + 0.5 * (-1.0) ** n, np.sin(2 * np.pi * 5 * n / 64)
    np.testing.assert_allclose(pf.rotate(kept + turned, np.pi), kept - turned, atol=1e-14)


def test_never_clips():
    assert np.abs(pf.rotate(np.repeat([1.0, -1.0], 50), np.pi / 2)).max() > 2.5


def test_rotated_stems_sum_to_the_rotated_mixture():
    stems = noise(4, 2, 1001)
    assert relative_error(pf.rotate(stems, 2).sum(0), pf.rotate(stems.sum(0), 2)) < 1e-13


@pytest.mark.parametrize("shape", [(3, 2), (3, 1), (1, 2), (1, 1), ()])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_angles_broadcast_over_the_axes_other_than_time(shape, axis):
    x, theta = noise(3, 2, 50), noise(*shape)
    pairs = zip(x.reshape(6, 50), np.broadcast_to(theta, (3, 2)).ravel(), strict=True)
    expected = np.reshape([by_definition(*pair) for pair in pairs], x.shape)
    rotated = pf.rotate(np.moveaxis(x, -1, axis), theta, axis=axis)
    assert relative_error(rotated, np.moveaxis(expected, -1, axis)) < 1e-13


def test_one_signal_at_many_angles():
    x, theta = noise(50), [0.1, 0.2, 0.3]
    assert relative_error(pf.rotate(x[None], theta), [by_definition(x, t) for t in theta]) < 1e-13


def test_samples_by_channels_is_taken_once_the_axis_is_given():
    x = noise(1000, 2)
    np.testing.assert_array_equal(pf.rotate(x, 1, axis=0), pf.rotate(x.T, 1).T)
    np.testing.assert_allclose(pf.rotate(x, 1, axis=-1), x)  # two samples are DC and Nyquist
    for library in (pf, pf.reference):
        np.testing.assert_allclose(library.hilbert(x, axis=0), scipy.signal.hilbert(x, axis=0))
        with pytest.raises(ValueError, match="transpose it, or say where time is with axis="):
            library.hilbert(x)


@pytest.mark.parametrize("shift", [0, 7])
def test_out_may_overlap_the_input(shift):
    memory = noise(1007)
    x, out = memory[:1000], memory[shift:][:1000]
    expected = pf.rotate(x, 1)
    assert pf.rotate(x, 1, out=out) is out
    np.testing.assert_array_equal(out, expected)


def test_a_refused_signal_is_not_overwritten_in_place():
    x = noise(3, 100)
    x[2, 50] = np.nan
    before = x.copy()
    with pytest.raises(ValueError, match=r"x\[2, 50\] is nan"):
        pf.rotate(x, 1, out=x)
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("shape", [(0,), (0, 10), (3, 0)])
def test_nothing_rotates_to_nothing(shape):
    assert pf.rotate(np.zeros(shape), 1).shape == shape


@pytest.mark.parametrize(
    ("theta", "options", "error", "message"),
    [
        (np.ones(2), {}, ValueError, r"theta has shape \(2,\).*2 axes.*\(3, 2\)"),
        (np.ones((2, 2)), {}, ValueError, "broadcast"),
        (np.nan, {}, ValueError, "theta must be finite"),
        (1j, {}, TypeError, "theta must be real"),
        ("1", {}, TypeError, "theta must be real"),
        (1, {"axis": 3}, ValueError, "axis must be at most 2"),
        (1, {"out": np.zeros((3, 2, 9))}, ValueError, "out has shape"),
        (1, {"out": np.zeros((3, 2, 10), int)}, TypeError, "out is int"),
    ],
)
def test_rotate_errors(theta, options, error, message):
    with pytest.raises(error, match=message):
        pf.rotate(noise(3, 2, 10), theta, **options)


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (noise(3, 50), {"N": 64}),
        (noise(3, 50), {"N": 31}),
        (noise(50, 3), {"N": 60, "axis": 0}),
        (noise(1000, 2), {"axis": -1}),
        (noise(0, 10), {}),
        (np.arange(20, dtype=np.int16), {}),
        ([True, False, True], {}),
        (noise(40, dtype="float16"), {}),
        ([[1, np.nan, 3, 4], [1, 2, 3, 4]], {}),
    ],
)
def test_hilbert_follows_scipy_on_odd_input(x, options):
    expected, analytic = scipy.signal.hilbert(x, **options), pf.hilbert(x, **options)
    assert (analytic.dtype, analytic.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(analytic, expected, atol=1e-6)


@pytest.mark.parametrize(("x", "N"), [([1j, 2], None), ([1.0, 2], 0), ([], None), (1.0, None)])
def test_hilbert_errors(x, N):
    with pytest.raises(ValueError, match=r"^(x|N) "):
        pf.hilbert(x, N)
