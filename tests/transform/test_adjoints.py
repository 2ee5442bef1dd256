"""The linear maps, and their adjoints by the identity <A x, y> = <x, A* y>."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import TRANSFORM, noise, relative_error

import phasefast as pf
from phasefast._transform import linear
from phasefast._transform.framing import Framing

CENTERS = [True, False, "same"]
PAD_MODES = ["constant", "reflect", "edge", "symmetric", "linear_ramp"]


def spectra(*shape, dtype, order="C"):
    values = noise(*shape, dtype=dtype, seed=1) + 1j * noise(*shape, dtype=dtype, seed=2)
    return values if order == "C" else np.ascontiguousarray(values.mT).mT


def assert_adjoint(x, mapped, y, pulled):
    def dot(a, b):
        return np.vdot(a.astype(complex), b.astype(complex)).real

    size = max(np.linalg.norm(a) * np.linalg.norm(b) for a, b in [(mapped, y), (x, pulled)])
    # Both sides are sums of terms of either sign, so a few wrong terms stand out only if the bound
    # falls with their number.
    bound = 4 * TRANSFORM[x.real.dtype] * size / max(min(x.size, y.size), 1) ** 0.5
    assert abs(dot(mapped, y) - dot(x, pulled)) <= bound


@st.composite
def framings(draw, invertible):
    n_fft = draw(st.integers(2, 40) | st.sampled_from([64, 100, 256, 400, 441]))
    win_length = draw(st.just(n_fft) | st.integers(1, n_fft))
    hop_length = draw(st.integers(max(n_fft // 16, 1), 2 * n_fft))
    center, pad_mode = draw(st.sampled_from(CENTERS)), draw(st.sampled_from(PAD_MODES))
    if invertible or center == "same":
        hop_length = 1 + hop_length % (win_length if invertible else n_fft)
    window = 1.5 + np.sin(np.arange(win_length))
    return Framing.of(n_fft, hop_length, win_length, window, center, pad_mode)


@given(framings(invertible=False), st.integers(1, 30) | st.integers(1, 5000), st.sampled_from("CF"))
def test_the_adjoint_of_the_stft(isa, dtype, framing, length, order):
    assume(framing.frame_count(length) > 0)
    x = noise(2, length, dtype=dtype)
    mapped = pf.stft(x, **framing.options)
    y = spectra(*mapped.shape, dtype=dtype, order=order)
    assert_adjoint(x, mapped, y, linear.stft_adjoint(y, framing, length, 1))


@given(framings(invertible=True), st.integers(1, 5) | st.integers(1, 150), st.integers(-60, 60))
def test_the_adjoint_of_the_inverse(isa, dtype, framing, frames, surplus):
    length = max(framing.shortest_length(frames) + surplus, 0)
    x, y = spectra(2, framing.bins, frames, dtype=dtype), noise(2, length, dtype=dtype)
    mapped = linear.istft(x, framing, length, 1)
    assert_adjoint(x, mapped, y, linear.istft_adjoint(y, framing, frames, 1))


@pytest.mark.parametrize(
    ("center", "pad_mode"), [(False, "constant"), (True, "reflect"), ("same", "linear_ramp")]
)
def test_long_signals_give_the_same_on_any_threads(isa, dtype, center, pad_mode):
    framing = Framing.of(128, 25, window="hamming", center=center, pad_mode=pad_mode)
    x = noise(250_001, dtype=dtype)
    y = spectra(65, framing.frame_count(len(x)), dtype=dtype, order="F")
    pulled = linear.stft_adjoint(y, framing, len(x), 3)
    assert np.array_equal(pulled, linear.stft_adjoint(y, framing, len(x), 1))
    assert_adjoint(x, linear.stft(x, framing, y.shape[-1], 1), y, pulled)
    pulled = linear.istft_adjoint(x, framing, y.shape[-1], 3)
    assert np.array_equal(pulled, linear.istft_adjoint(x, framing, y.shape[-1], 1))
    assert_adjoint(y, linear.istft(y, framing, len(x), 1), x, pulled)


def test_the_linear_inverse_is_least_squares_even_where_the_public_one_damps(isa):
    framing, length = Framing.of(16, 4, center=False), 40
    matrix = pf.stft(np.eye(length), **framing.options).reshape(length, -1).T
    given = spectra(9, 7, dtype="float64")
    weights = np.repeat([1, *[2**0.5] * 7, 1], 7)  # the bins that stand for two
    system, target = matrix * weights[:, None], given.ravel() * weights
    expected = np.linalg.lstsq(np.r_[system.real, system.imag], np.r_[target.real, target.imag])[0]
    assert relative_error(linear.istft(given, framing, length, 1), expected) < 1e-12
    assert relative_error(pf.istft(given, center=False), expected) > 0.1


def test_nan_stays_in_its_row(isa):
    framing, x = Framing.of(64, 5, 21), noise(2, 700)
    x[0] = np.nan
    pulled = linear.istft_adjoint(x, framing, 141, 1)
    back = linear.stft_adjoint(pulled, framing, 700, 1)
    assert np.isnan(back[0]).all()
    assert np.isfinite(back[1]).all()
