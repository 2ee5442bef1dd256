"""The fused kernel against librosa, and against a product with the complex STFT."""

import warnings

import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TRANSFORM, glibc_only, noise, peak_megabytes, relative_error, voices

import phasefast as pf

LIBRARIES = pytest.mark.parametrize("library", [pf, pf.reference], ids=["kernel", "reference"])

#: Each way through the FFT, at every width: a frame in each lane, whole blocks of rows or not.
SIZES = [2, 3, 15, 16, 30, 64, 72, 96, 176, 256, 320, 400, 441, 512, 800, 1200, 2048, 4096]


@pytest.mark.parametrize("power", [1, 2, 0.3, 3.5])
def test_it_is_a_power_of_the_stfts_magnitude(isa, dtype, power):
    for n_fft in SIZES:
        y = noise(2, 5 * n_fft + 3, dtype=dtype)
        expected = np.abs(pf.reference.stft(y.astype(float), n_fft=n_fft)) ** power
        for library in (pf, pf.reference):
            result = library.spectrogram(y, power=power, n_fft=n_fft)
            assert result.dtype == dtype
            # A root magnifies the rounding of a bin that is nearly zero.
            error = relative_error(result ** (1 / power), expected ** (1 / power))
            assert error < TRANSFORM[dtype], n_fft


@st.composite
def filterbanks(draw):
    """Bands of any width and sign, in any order, with holes, and some empty."""
    bins, bands = draw(st.sampled_from([2, 8, 9, 33, 64, 201])), draw(st.integers(1, 40))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    widest = draw(st.sampled_from([1, 5, 20, bins]))
    offsets = np.arange(bins) - rng.integers(bins, size=(bands, 1))
    inside = abs(offsets) < rng.integers(widest + 1, size=(bands, 1))
    inside |= draw(st.booleans()) and widest == bins
    return rng.standard_normal((bands, bins)) * inside * (rng.random((bands, bins)) < 0.9)


@given(filterbanks(), st.sampled_from([1, 2]), st.integers(1, 40))
def test_any_filterbank(isa, dtype, weights, power, frames):
    framing = {"n_fft": 2 * weights.shape[1] - 2, "hop_length": 5, "window": "hamming"}
    y = noise(2, 5 * frames + 4, dtype=dtype)
    values = np.abs(pf.reference.stft(y.astype(float), **framing)) ** power
    for library in (pf, pf.reference):
        result = library.spectrogram(y, power=power, filterbank=weights, **framing)
        error = np.abs(result - weights @ values)
        assert (error <= 2 * TRANSFORM[dtype] * abs(weights).sum(1)[:, None] * values.max()).all()


@pytest.mark.parametrize("n_fft", [64, 400, 441, 1024])
@pytest.mark.parametrize("dense", [False, True])
def test_a_frame_does_not_depend_on_those_beside_it(isa, dtype, n_fft, dense):
    weights = pf.mel_filterbank(sr=8000, n_fft=n_fft, n_mels=19) + 1e-3 * dense
    options = {"filterbank": weights, "n_fft": n_fft, "hop_length": 1, "center": False}
    y = noise(n_fft + 36, dtype=dtype)
    alone = [pf.spectrogram(y[t : t + n_fft], **options) for t in range(37)]
    np.testing.assert_array_equal(pf.spectrogram(y, **options), np.hstack(alone))


@LIBRARIES
def test_the_logarithm_is_right_over_the_whole_range(isa, dtype, library):
    info = np.finfo(dtype)
    y = np.geomspace(4 * info.tiny, info.max / 4, 5001, dtype=dtype)
    y = np.r_[y, 0, np.linspace(0.5, 2, 3001, dtype=dtype)]
    framing = {"n_fft": 2, "hop_length": 1, "window": [1, 0], "center": False}
    logs = library.spectrogram(y, power=1, log_floor=16 * info.tiny, **framing)
    values = library.spectrogram(y, power=1, **framing)
    expected = np.log(np.maximum(values, 16 * info.tiny).astype(np.longdouble))
    np.testing.assert_allclose(logs, expected, rtol=3 * info.eps)


@pytest.mark.parametrize("power", [1, 0.5])
def test_magnitudes_whose_squares_are_out_of_range(isa, dtype, power):
    """Faint, silent, usual and huge frames lie side by side."""
    extreme = 2.0 ** (np.finfo(dtype).maxexp * 3 // 4)
    levels = np.array([1 / extreme, 0, 1, extreme, 1 / extreme])
    y = (noise(5, 400) * levels[:, None]).astype(dtype).ravel()
    framing = {"n_fft": 400, "hop_length": 400, "center": False}
    result = pf.spectrogram(y, power=power, **framing).astype(float) ** (1 / power)
    expected = np.abs(pf.reference.stft(y.astype(float), **framing))
    for t in range(5):  # an exponential magnifies the rounding of a large logarithm
        assert (
            relative_error(result[:, t], expected[:, t])
            < (20 if power < 1 else 1) * TRANSFORM[dtype]
        )


MELS = [
    {"sr": 22050, "n_fft": 2048},
    {"sr": 16000, "n_fft": 400, "n_mels": 80},
    {"sr": 22050, "n_fft": 1024, "n_mels": 80, "fmax": 8000},
    {"sr": 24000, "n_fft": 1200, "n_mels": 100, "htk": True, "norm": None},
    {"sr": 44100.5, "n_fft": 801, "n_mels": 13, "fmin": 1500, "norm": 2},
    {"sr": 8000, "n_fft": 256, "n_mels": 1, "fmin": 20, "fmax": 900, "norm": np.inf},
]


@pytest.mark.parametrize("mel", MELS, ids=str)
def test_the_filters_are_librosas(dtype, mel):
    weights, expected = (f(dtype=dtype, **mel) for f in (pf.mel_filterbank, librosa.filters.mel))
    assert weights.dtype == dtype
    np.testing.assert_allclose(weights, expected, rtol=3e-7, atol=1e-12)


@LIBRARIES
@pytest.mark.parametrize("mel", MELS, ids=str)
def test_mel_spectrograms_are_librosas(isa, dtype, library, mel):
    y = voices(dtype=dtype)
    for power in (1, 2):
        options = {"power": power, "hop_length": 160, **mel}
        expected = librosa.feature.melspectrogram(y=y, **options)
        assert relative_error(library.melspectrogram(y, **options), expected) < 1e-6


@pytest.mark.parametrize(
    ("options", "remedy"), [({"n_mels": 64}, "fewer n_mels"), ({"fmax": 9000}, "over half of sr")]
)
def test_empty_bands_are_zero_and_warned_of_at_the_callers_line(options, remedy):
    mel = {"sr": 8000, "n_fft": 64, "n_mels": 10, **options}
    with warnings.catch_warnings(record=True, action="always") as caught:
        empty = ~pf.mel_filterbank(**mel).any(1)
        for _ in range(2):
            np.testing.assert_array_equal(~pf.melspectrogram(noise(99), **mel).any(1), empty)
    assert [w.filename for w in caught] == [__file__] * 3
    assert all(
        f"{empty.sum()} of the" in str(w.message) and remedy in str(w.message) for w in caught
    )


def test_a_filterbank_that_was_changed_in_place_is_read_again():
    weights, y = np.eye(9, dtype=bool), noise(100)
    values = pf.spectrogram(y, n_fft=16)
    for matrix in weights, weights.astype(float):
        np.testing.assert_array_equal(pf.spectrogram(y, filterbank=matrix, n_fft=16), values)
        matrix[0, 0] = 0
        assert not pf.spectrogram(y, filterbank=matrix, n_fft=16)[0].any()
        matrix[0, 0] = 1


@LIBRARIES
@pytest.mark.parametrize("order", "CF")
def test_out_and_dtype(library, order):
    y, options = noise(300, dtype="float32"), {"n_fft": 32, "n_mels": 5}
    wide = library.melspectrogram(y, dtype="float64", **options)
    np.testing.assert_array_equal(wide, library.melspectrogram(y.astype(float), **options))
    out = np.empty(wide.shape, order=order)
    assert library.melspectrogram(y, out=out, **options) is out
    np.testing.assert_array_equal(out, wide)


Y = noise(300, dtype="float32")


@LIBRARIES
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"power": 0}, ValueError, "power must be positive"),
        ({"power": None}, TypeError, "power must be a real number"),
        ({"log_floor": 0}, ValueError, "log_floor must be positive"),
        ({"log_floor": 1e-50}, ValueError, "log_floor must be from 1.18e-38.* in float32"),
        ({"filterbank": np.ones((9, 4))}, ValueError, r"must be \(bands, 9\).*transpose it"),
        ({"filterbank": np.ones((4, 17))}, ValueError, "n_fft=16; pass the n_fft"),
        ({"filterbank": np.ones(9)}, ValueError, r"shape \(9,\).*n_fft=16$"),
        ({"filterbank": np.ones((0, 9))}, ValueError, r"shape \(0, 9\)"),
        ({"filterbank": np.ones((4, 9), complex)}, TypeError, "filterbank must be real"),
        ({"filterbank": np.full((4, 9), np.nan)}, ValueError, r"filterbank\[0, 0\] is nan"),
        ({"filterbank": np.full((4, 9), 1e60)}, ValueError, "would overflow float32"),
        ({"filterbank": np.full((4, 9), 1e38)}, ValueError, "would overflow float32"),
        ({"power": 200}, ValueError, "would overflow float32"),
        ({"dtype": "complex64"}, TypeError, "must be float32 or float64"),
        ({"n_mels": 4}, TypeError, "unexpected keyword argument 'n_mels'"),
    ],
)
def test_bad_settings_are_explained(library, options, error, message):
    with pytest.raises(error, match=message):
        library.spectrogram(Y, n_fft=16, **options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sr": 0}, ValueError, "sr must be positive"),
        ({"sr": 1e-60}, ValueError, "filters for sr=1e-60.*would overflow float32"),
        ({"n_mels": 0}, ValueError, "n_mels must be at least 1"),
        ({"n_mels": 10**12}, MemoryError, "a filterbank of n_mels"),
        ({"fmin": -1}, ValueError, "fmin must be at least 0"),
        ({"fmin": 12000}, ValueError, "fmin=12000 must be under fmax=11025"),
        ({"fmin": 100, "fmax": 100 + 1e-13}, ValueError, "too close"),
        ({"norm": "htk"}, ValueError, "norm is 'htk'; use one of 'slaney', None"),
        ({"htk": "yes"}, TypeError, "htk must be True or False"),
    ],
)
def test_bad_mel_settings_are_explained(options, error, message):
    with pytest.raises(error, match=message):
        pf.melspectrogram(Y, **options)


@pytest.mark.parametrize("log_floor", [None, 1e-5])
@pytest.mark.parametrize("power", [1, 2, 0.5])
@pytest.mark.parametrize("weights", [None, np.eye(33)[20:21], np.zeros((1, 33))])
def test_no_setting_hides_a_bad_sample(isa, log_floor, power, weights):
    options = {"power": power, "log_floor": log_floor, "filterbank": weights}
    for value, position in [(np.nan, 0), (np.inf, 130), (np.nan, 80), (-np.inf, 299)]:
        y = Y.copy()
        y[position] = value
        with pytest.raises(ValueError, match=rf"y\[{position}\] is {value}"):
            pf.spectrogram(y, n_fft=64, hop_length=100, center=False, **options)


@pytest.mark.parametrize("log_floor", [None, 1e-5])
@pytest.mark.parametrize("n_fft", [30, 400, 2048])
def test_a_power_that_overflows_in_one_bin_is_refused(isa, n_fft, log_floor):
    for k in (1, n_fft // 16, n_fft // 4 + 1, n_fft // 2):
        y = np.float32(1e20 / n_fft * np.cos(2 * np.pi * k / n_fft * np.arange(n_fft)))
        with pytest.raises(ValueError, match="would overflow float32"):
            pf.spectrogram(y, n_fft=n_fft, window="ones", center=False, log_floor=log_floor)


@glibc_only
def test_memory_is_the_result_and_a_fixed_scratch():
    """The complex STFT would take 66 MB."""
    setup = "y = np.ones(2**22, 'float32'); pf.melspectrogram(y[:5000])"
    assert peak_megabytes(setup, "M = pf.melspectrogram(y)") < 4.2 + 3
