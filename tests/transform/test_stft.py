import inspect

import librosa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TRANSFORM, noise, relative_error

import phasefast as pf

#: Every small size, and around each way of filling the lanes: powers of two, multiples of a vector,
#: odd multiples, and sizes with a large prime factor.
SIZES = [
    *range(2, 140),
    *(144, 160, 200, 240, 255, 256, 257, 272, 288, 320, 384, 400, 441, 480, 496, 512, 544, 640),
    *(882, 960, 1000, 1021, 1024, 1200, 1616, 1920, 2048, 2205, 4096, 6464, 8192, 16384),
]
WINDOWS = ["hann", "hamming", "blackman", "boxcar", "cosine", ("kaiser", 6.0), ("tukey", 0.5), 4.0]
PAD_MODES = ["constant", "reflect", "edge", "symmetric", "linear_ramp"]


@st.composite
def framings(draw, min_overlap=2):
    n_fft = draw(st.integers(8, 300) | st.sampled_from([64, 128, 256, 400, 512]))
    win_length = draw(st.just(n_fft) | st.integers(8, n_fft))
    return {
        "n_fft": n_fft,
        "win_length": win_length,
        "hop_length": draw(st.integers(max(win_length // 16, 1), int(win_length / min_overlap))),
        "window": draw(st.sampled_from(WINDOWS)),
        "center": draw(st.booleans()),
    }


def coverage_weights(frames, length, center, **framing):
    """The square root of each sample's window coverage, at most 1."""
    coverage = librosa.filters.window_sumsquare(n_frames=frames, dtype=np.float64, **framing)
    coverage = coverage[framing["n_fft"] // 2 * center :] / coverage.max()
    return np.sqrt(librosa.util.fix_length(coverage, size=length))


def test_every_size_agrees_with_librosa_there_and_back(isa, dtype):
    for n_fft in SIZES:
        framing = {"n_fft": n_fft, "hop_length": max(n_fft // 4, 1)}
        y = noise(2, 5 * n_fft + 3, dtype=dtype, seed=n_fft)
        expected = librosa.stft(y, **framing)
        S = pf.stft(y, **framing)
        assert S.dtype == expected.dtype
        assert relative_error(S, expected) < TRANSFORM[dtype], n_fft
        # Random phases, so that DC and Nyquist have imaginary parts to ignore.
        S = S * np.exp(1j * noise(*S.shape, dtype=dtype))
        signal = pf.istft(S, **framing)
        assert signal.dtype == dtype
        assert relative_error(signal, librosa.istft(S, **framing)) < TRANSFORM[dtype], n_fft


@settings(max_examples=150)
@given(framings(min_overlap=0.7), st.sampled_from(PAD_MODES), st.integers(1, 1200))
def test_stft_is_padding_and_then_framing(isa, dtype, framing, pad_mode, length):
    n_fft, center = framing["n_fft"], framing["center"]
    y = noise(length + n_fft * (not center), dtype=dtype)
    padded = np.pad(y, n_fft // 2 * center, pad_mode)
    expected = librosa.stft(padded, **{**framing, "center": False})
    for library in (pf, pf.reference):
        S = library.stft(y, pad_mode=pad_mode, **framing)
        assert relative_error(S, expected) < TRANSFORM[dtype]


@settings(max_examples=150)
@given(framings(), st.integers(300, 1200), st.none() | st.integers(1, 1500), st.sampled_from("CF"))
def test_istft_agrees_with_librosa(isa, dtype, framing, samples, length, order):
    y = noise(samples + framing["n_fft"], dtype=dtype)
    length = length and min(length, len(y))
    S = np.asarray(librosa.stft(y, **framing), order=order)
    # librosa cannot return less than its first few frames.
    expected = librosa.istft(S, length=length and 3000, **framing)[:length]
    weights = coverage_weights(S.shape[-1], len(expected), **framing)
    for library in (pf, pf.reference):
        error = (library.istft(S, length=length, **framing) - expected) * weights
        assert np.sqrt(np.mean(error**2)) < TRANSFORM[dtype] * y.std()


@given(framings(), st.integers(0, 600), st.integers(0, 2**32))
def test_istft_of_a_masked_spectrogram_agrees_with_the_reference(isa, framing, extra, seed):
    y = noise(2, framing["n_fft"] + extra)
    S = pf.stft(y, **framing)
    S = S * (np.random.default_rng(seed).random(S.shape) < 0.5)
    for length in (None, y.shape[-1], 5):
        signal = pf.istft(S, length=length, **framing)
        assert relative_error(signal, pf.reference.istft(S, length=length, **framing)) < 1e-9


@pytest.mark.parametrize("name", ["stft", "istft", "griffinlim"])
def test_takes_librosas_arguments_with_its_defaults(name):
    ours = inspect.signature(getattr(pf, name)).parameters
    for theirs in inspect.signature(getattr(librosa, name)).parameters.values():
        assert ours[theirs.name].kind == theirs.kind
        assert theirs.name == "random_state" or ours[theirs.name].default == theirs.default


@pytest.mark.parametrize(
    ("length", "framing"),
    [
        (8000, {"n_fft": 1024, "center": False}),
        (1535, {"n_fft": 1024, "hop_length": 512}),
        (1024, {"n_fft": 1024, "center": False}),
        (3000, {"n_fft": 512, "win_length": 400, "window": "blackman", "center": False}),
    ],
)
def test_a_masked_spectrogram_does_not_spike_at_the_ends(isa, dtype, rng, length, framing):
    y = noise(length, dtype=dtype)
    S = pf.stft(y, **framing)
    S *= rng.random(S.shape) < 0.5
    signal, spiky = (library.istft(S, length=length, **framing) for library in (pf, librosa))
    shape = {"hop_length": framing.get("win_length", 1024) // 4, "center": True, **framing}
    weak = (
        coverage_weights(S.shape[-1], length, window=shape.pop("window", "hann"), **shape) ** 2
        < 0.01
    )
    assert np.abs(spiky[weak]).max() > 100
    assert np.abs(signal[weak]).max() < np.abs(signal[~weak]).max()
    assert relative_error(signal[~weak], spiky[~weak]) < 10 * TRANSFORM[dtype]  # gains up to 10


def test_a_true_stft_inverts_right_up_to_the_ends():
    y = noise(4096)
    signal = pf.istft(pf.stft(y, n_fft=1024, center=False), center=False)
    np.testing.assert_allclose(signal[1:], y[1:], atol=1e-9)  # the window is zero at sample 0


def test_length_restores_the_samples_after_the_last_hop():
    y = noise(103)
    S = pf.stft(y, n_fft=16, hop_length=4)
    np.testing.assert_allclose(pf.istft(S), y[:100], atol=1e-14)
    np.testing.assert_allclose(pf.istft(S, length=103), y, atol=1e-14)


@pytest.mark.parametrize("library", [pf, pf.reference])
@pytest.mark.parametrize("win_length", [16, 12])
def test_length_may_reach_to_the_end_of_the_last_window(library, win_length):
    """So a network may drop the last frame."""
    framing = {"n_fft": 16, "hop_length": 4, "win_length": win_length, "window": "hamming"}
    y = noise(96 + win_length // 2)
    S = pf.stft(y, **framing)[:, :25]  # the last is centred on sample 96
    np.testing.assert_allclose(library.istft(S, length=len(y), **framing), y, atol=1e-12)
    with pytest.raises(ValueError, match="use a length from 96 to 99, or the hop_length"):
        library.istft(S, length=len(y) + 1, **framing)


@pytest.mark.parametrize("shape", [(1,), (5,), (0,), (0, 100), (3, 0, 100), (2, 3, 1, 100)])
def test_short_and_empty_input(shape):
    y = noise(*shape)
    S = pf.stft(y, n_fft=16)
    assert S.shape == (*shape[:-1], 9, 1 + shape[-1] // 4)
    np.testing.assert_allclose(pf.istft(S, length=shape[-1]), y, atol=1e-14)


def test_frames_are_contiguous():
    assert pf.stft(noise(2, 3, 500), n_fft=64).swapaxes(-1, -2).flags.c_contiguous


def test_windows_as_weights_functions_and_parameter_lists():
    y = noise(500)
    for window in (np.hamming(64), list(np.hamming(64)), np.bartlett, ("general_cosine", [1, 0.5])):
        expected = librosa.stft(y, n_fft=64, window=window)
        assert relative_error(pf.stft(y, n_fft=64, window=window), expected) < 1e-13


def test_a_window_array_may_change_between_calls():
    y, window = noise(200), np.ones(32)
    before = pf.stft(y, n_fft=32, window=window)
    window *= 2
    np.testing.assert_allclose(pf.stft(y, n_fft=32, window=window), 2 * before)


def test_a_padding_function():
    def with_ones(vector, width, axis, options):
        vector[: width[0]] = vector[len(vector) - width[1] :] = 1

    y = noise(200)
    expected = pf.stft(np.pad(y, 16, constant_values=1), n_fft=32, center=False)
    np.testing.assert_array_equal(pf.stft(y, n_fft=32, pad_mode=with_ones), expected)


def test_dtype_sets_the_result_and_widens_the_computation():
    y = noise(500, dtype="float32")
    wide = pf.stft(y, n_fft=64, dtype=np.complex128)
    np.testing.assert_array_equal(wide, pf.stft(y.astype("float64"), n_fft=64))
    narrow = pf.istft(wide, dtype="float32", length=500)
    assert narrow.dtype == np.float32
    np.testing.assert_array_equal(narrow, y)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("spare_frames", [0, 3])
def test_out_is_filled(order, spare_frames):
    y = noise(500)
    expected = pf.stft(y, n_fft=64)
    out = np.zeros((33, expected.shape[1] + spare_frames), complex, order)
    result = pf.stft(y, n_fft=64, out=out)
    assert result is out or (spare_frames and result.base is out)
    np.testing.assert_array_equal(result, expected)
    signal = np.full(1000, np.nan)[::2]
    assert pf.istft(expected, length=500, out=signal) is signal
    np.testing.assert_allclose(signal, y, atol=1e-14)


def test_out_may_overlap_the_input():
    y = noise(500)
    expected = pf.stft(y, n_fft=64)
    out = np.zeros(expected.shape, complex, order="F")
    inside = out.T.view(float).ravel()[:500]
    inside[:] = y
    np.testing.assert_array_equal(pf.stft(inside, n_fft=64, out=out), expected)
    np.testing.assert_allclose(pf.istft(out, length=500, out=inside), y, atol=1e-14)


@pytest.mark.parametrize("position", [0, 40, 70, 299])
@pytest.mark.parametrize("n_fft", [30, 64])
def test_nan_is_found_also_where_no_window_looks(isa, position, n_fft):
    y = noise(300)
    y[position] = np.nan
    with pytest.raises(ValueError, match=rf"y\[{position}\] is nan"):
        pf.stft(y, n_fft=n_fft, win_length=16, hop_length=100, center=False)


@pytest.mark.parametrize("index", [(0, 0), (32, 5), (7, -1)])
def test_nan_is_found_also_where_the_inverse_does_not_look(isa, index):
    S = pf.stft(noise(500), n_fft=64)
    S.imag[index] = np.nan
    with pytest.raises(ValueError, match="stft_matrix must be finite"):
        pf.istft(S, length=200)


Y, S16 = noise(1000), pf.stft(noise(1000), n_fft=16)


@pytest.mark.parametrize("library", [pf, pf.reference], ids=["fast", "reference"])
@pytest.mark.parametrize(
    ("call", "argument", "options", "error", "message"),
    [
        ("stft", Y, {"n_fft": 1}, ValueError, "n_fft must be at least 2"),
        ("stft", Y, {"n_fft": 2**40}, ValueError, "n_fft must be at most"),
        ("stft", Y, {"n_fft": 512.0}, TypeError, "n_fft must be an integer"),
        ("stft", Y, {"hop_length": 0}, ValueError, "hop_length must be at least 1"),
        ("stft", Y, {"hop_length": True}, TypeError, "hop_length must be an integer"),
        ("stft", Y, {"n_fft": 16, "win_length": 17}, ValueError, "win_length=17.*n_fft=16"),
        ("stft", Y, {"window": "nonesuch"}, ValueError, "window='nonesuch'"),
        ("stft", Y, {"window": np.ones(400)}, ValueError, "pass win_length=400"),
        ("stft", Y, {"window": None}, TypeError, "window must be a name"),
        ("stft", Y, {"n_fft": 2, "window": [1, np.nan]}, ValueError, "window must be finite"),
        ("stft", Y, {"pad_mode": "wrap"}, ValueError, "pad_mode is 'wrap'; use one of"),
        ("stft", Y, {"center": "no"}, TypeError, "center must be True or False"),
        ("stft", Y, {"center": False}, ValueError, "1000 samples, too few.*n_fft=2048"),
        ("stft", Y[:0], {"pad_mode": "reflect"}, ValueError, "no samples"),
        ("stft", Y, {"dtype": "float32"}, TypeError, "complex128 or complex64"),
        ("stft", Y, {"out": np.zeros((1025, 1), complex)}, ValueError, r"\(1025, 2\)"),
        ("stft", Y, {"out": np.zeros((1025, 2))}, TypeError, "out is float64"),
        ("stft", Y, {"out": np.broadcast_to(0j, (1025, 2))}, ValueError, "read-only"),
        ("stft", Y, {"out": []}, TypeError, "out must be a numpy array"),
        (
            "istft",
            S16,
            {"hop_length": 16},
            ValueError,
            "win_length=16 and hop_length=16 leave gaps",
        ),
        ("istft", S16, {"hop_length": 17, "window": "boxcar"}, ValueError, "leave gaps"),
        ("istft", S16, {"n_fft": 32}, ValueError, "9 bins, but n_fft=32 gives 17$"),
        ("istft", S16, {"win_length": 17}, ValueError, "odd size must be given, as n_fft=17"),
        ("istft", S16, {"length": -1}, ValueError, "length must be at least 0"),
        ("istft", S16.T, {"n_fft": 16}, ValueError, "transposed"),
        ("istft", S16.T, {"hop_length": 4, "length": 1000}, ValueError, "transposed"),
        ("istft", pf.stft(Y, n_fft=512).T, {"hop_length": 128}, ValueError, "transposed"),
        ("istft", S16[:, :0], {}, ValueError, "1 frame"),
        ("istft", S16[0], {}, ValueError, "bins, frames"),
    ],
)
def test_errors(library, call, argument, options, error, message):
    with pytest.raises(error, match=message):
        getattr(library, call)(argument, **options)
