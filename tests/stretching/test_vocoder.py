import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise, relative_error

import phasefast as pf

TOLERANCE = {np.dtype("float32"): 5e-6, np.dtype("float64"): 1e-12}


def spectra(*shape, dtype="float64"):
    return noise(*shape, dtype=dtype) + 1j * noise(*shape, dtype=dtype, seed=1)


@pytest.mark.parametrize("library", [pf, pf.reference])
@pytest.mark.parametrize(
    "when", [{"rate": 0.3}, {"rate": 1.7}, {"rate": 50}, {"t_out": [2.5, 2.5, 7, 19, 19.9]}]
)
def test_it_has_librosas_values(isa, dtype, library, when):
    librosa = pytest.importorskip("librosa")
    if "t_out" not in inspect.signature(librosa.phase_vocoder).parameters:
        pytest.skip("this librosa ends the spectrogram in zeros")
    D = spectra(2, 601, 20, dtype=dtype)
    D[0, :, 4:6], D[1, :, 5] = 0, -0.0
    result = library.phase_vocoder(D, **when)
    assert result.dtype == D.dtype
    assert (
        relative_error(result, librosa.phase_vocoder(D.astype(complex), **when)) < TOLERANCE[dtype]
    )


@given(bins=st.integers(2, 40), frames=st.integers(1, 12), rate=st.floats(0.1, 5))
def test_any_size_is_as_in_the_reference(isa, dtype, bins, frames, rate):
    D = spectra(bins, frames, dtype=dtype)
    expected = pf.reference.phase_vocoder(D, rate=rate)
    assert relative_error(pf.phase_vocoder(D, rate=rate), expected) < TOLERANCE[dtype]


def test_magnitudes_do_not_drift_in_a_long_signal(isa):
    D = np.exp(1j * noise(3, 50_000)).astype("complex64")
    assert np.abs(np.abs(pf.phase_vocoder(D, rate=0.5)) - 1).max() < 1e-6


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "either rate or t_out"),
        ({"rate": 1, "t_out": [0]}, ValueError, "either rate or t_out"),
        ({"rate": 0}, ValueError, "rate must be positive"),
        ({"rate": np.nan}, ValueError, "rate must be finite"),
        ({"rate": 1e-300}, MemoryError, None),
        ({"t_out": []}, ValueError, "not empty"),
        ({"t_out": [0, 4]}, ValueError, r"under the 4 frames of D, but t_out\[1\] is 4"),
        ({"t_out": [np.nan]}, ValueError, r"t_out\[0\] is nan"),
        ({"t_out": ["0"]}, TypeError, "real numbers"),
    ],
)
def test_bad_times_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        pf.phase_vocoder(spectra(5, 4), **options)
