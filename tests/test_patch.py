"""Under the patch a program must see librosa's results, warnings and errors, and our speed."""

import inspect
import pickle
import warnings
from functools import partial
from unittest import mock

import librosa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ITERATIVE, noise, relative_error, run_python, voices

import phasefast as pf
from phasefast import _patch
from phasefast._transform.spectrogram import features_of

#: librosa 1.x has `rng`, and 0.11 has `random_state`.
SEED = "rng" if "rng" in inspect.signature(librosa.griffinlim).parameters else "random_state"

Y = noise(2000, dtype="float32")
D = pf.stft(Y, n_fft=64)
S = np.abs(D)
MASKED = D * (noise(*D.shape) > 0)


@pytest.fixture
def served(monkeypatch):
    """The names of our functions that have returned a result to librosa's callers."""
    names = set()
    for name in ("stft", "istft", "griffinlim"):

        def spy(*args, name=name, **options):
            result = getattr(pf, name)(*args, **options)
            names.add(name)
            return result

        monkeypatch.setattr(_patch, name, spy)

    def fused(*args):
        result = features_of(*args)
        names.add("melspectrogram")
        return result

    monkeypatch.setattr(_patch, "features_of", fused)
    return names


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # Unpatched, librosa 1.0 gives this one in some runs and not in others.
        warnings.filterwarnings("ignore", "invalid value encountered in cast")
        try:
            result = call()
        except Exception as error:
            result = error
    return result, {(w.category, str(w.message)) for w in caught}


def assert_same_under_the_patch(call, tolerance=1e-6):
    expected, expected_warnings = outcome(call)
    with pf.patch_librosa():
        result, caught = outcome(call)
    assert (type(result), caught) == (type(expected), expected_warnings)
    if isinstance(expected, Exception):
        assert str(result) == str(expected)
        assert result.__context__ is None or expected.__context__ is not None
        return
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(np.isfinite(result), np.isfinite(expected))
    assert relative_error(*np.nan_to_num([result, expected], posinf=0, neginf=0)) < tolerance


FEATURES = {
    "melspectrogram": (lambda y: librosa.feature.melspectrogram(y=y), {"melspectrogram"}),
    "mfcc": (lambda y: librosa.feature.mfcc(y=y), {"melspectrogram"}),
    "hpss": (lambda y: np.array(librosa.effects.hpss(y, kernel_size=5)), {"stft", "istft"}),
    "tempogram": (
        lambda y: librosa.feature.fourier_tempogram(y=y, win_length=16),
        {"melspectrogram", "stft"},
    ),
}


@pytest.mark.parametrize(("feature", "calls"), FEATURES.values(), ids=FEATURES)
def test_features_keep_their_values_and_run_on_our_kernels(dtype, served, feature, calls):
    y = voices(dtype=dtype) + noise(2, 16000, dtype=dtype) / 100
    feature(y)  # the first call may warn as it imports
    assert_same_under_the_patch(lambda: feature(y), 2e-6 if dtype == "float32" else 1e-12)
    assert served == calls


@pytest.mark.parametrize("rate", [0.8, 1.5])
def test_time_stretch(dtype, served, rate):
    """The phase vocoder sums phases, so librosa's own float32 result is only this good."""
    y = voices(1, dtype=dtype)[0] + noise(16000, dtype=dtype) / 100
    tolerance = 1e-3 if dtype == "float32" else 1e-9
    assert_same_under_the_patch(lambda: librosa.effects.time_stretch(y, rate=rate), tolerance)
    assert served == {"stft", "istft"}


def test_mel_to_audio(served):
    inverse = librosa.feature.inverse
    M = librosa.feature.melspectrogram(y=Y, n_fft=128, hop_length=32, n_mels=12)

    def seeded():
        if SEED == "rng":
            return inverse.mel_to_audio(M, n_fft=128, n_iter=4, rng=0)
        # In 0.11 it takes no seed, so one is bound to whichever `griffinlim` its module has.
        with mock.patch.object(inverse, "griffinlim", partial(inverse.griffinlim, **{SEED: 0})):
            return inverse.mel_to_audio(M, n_fft=128, n_iter=4)

    assert_same_under_the_patch(seeded, 1e-4)
    assert served == {"griffinlim"}


@pytest.mark.parametrize(
    "seed", [lambda: 3, lambda: np.random.default_rng(3), lambda: np.random.RandomState(3)]
)
def test_a_seed_gives_this_librosas_start(dtype, served, seed):
    assert_same_under_the_patch(
        lambda: librosa.griffinlim(S=S.astype(dtype), n_iter=8, **{SEED: seed()}), ITERATIVE[dtype]
    )
    assert served == {"griffinlim"}


def ramp(vector, widths, *_):
    vector[: widths[0]] = len(vector)


def few(magnitude=S, **options):
    return librosa.griffinlim(magnitude, **{"n_iter": 2, "init": None, **options})


def mel(**options):
    return librosa.feature.melspectrogram(**{"y": Y, "n_fft": 512, "n_mels": 20, **options})


DIFFERENT = {
    "integers": lambda: librosa.stft(np.ones(3000, np.int16)),
    "list": lambda: librosa.stft(Y.tolist(), n_fft=64),
    "nan": lambda: librosa.stft(Y * np.nan, n_fft=64),
    "overflow": lambda: librosa.stft(np.full(200, 2e37, "float32"), n_fft=64),
    "big-endian": lambda: librosa.stft(Y.astype(">f8"), n_fft=64),
    "masked": lambda: librosa.stft(np.ma.masked_greater(Y, 2), n_fft=64),
    "samples-by-channels": lambda: librosa.stft(noise(1000, 2), n_fft=2, hop_length=1),
    "short": lambda: librosa.stft(Y[:50], n_fft=64),
    "short-uncentred": lambda: librosa.stft(Y[:50], n_fft=64, center=False),
    "empty": lambda: librosa.stft(np.zeros((0, 100)), n_fft=64),
    "scalar": lambda: librosa.stft(np.array(1.0)),
    "positional": lambda: librosa.stft(Y, 64),
    "unknown-keyword": lambda: librosa.stft(Y, size=64),
    "no-n_fft": lambda: librosa.stft(np.tile(Y, 2), n_fft=None),
    "hop-0": lambda: librosa.stft(Y, n_fft=64, hop_length=0),
    "default-hop-0": lambda: librosa.stft(Y, n_fft=3),
    "long-window": lambda: librosa.stft(Y, n_fft=64, win_length=65),
    "tuple-of-weights": lambda: librosa.stft(Y, n_fft=4, window=(1, 2, 2, 1)),
    "range-of-weights": lambda: librosa.stft(Y, n_fft=4, window=range(4)),
    "our-window": lambda: librosa.stft(Y, n_fft=64, window="sqrt_hann"),
    "our-center": lambda: librosa.stft(Y, n_fft=64, center="same"),
    "mel-of-S": lambda: mel(S=S, n_mels=4),
    "mel-of-nothing": lambda: mel(y=None),
    "mel-positional": lambda: librosa.feature.melspectrogram(Y),
    "mel-short": lambda: mel(y=Y[:300]),
    "mel-nan": lambda: mel(y=Y * np.nan),
    "mel-overflow": lambda: mel(y=Y * np.float32(1e20)),
    "mel-empty-bands": lambda: mel(n_mels=400),
    "mel-dtype": lambda: mel(dtype=np.float64),
    "mel-no-n_fft": lambda: mel(y=np.tile(Y, 2), n_fft=None),
    "mel-our-keyword": lambda: mel(log_floor=1e-5),
    "mel-negative-power": lambda: mel(power=-1),
    "mel-numpy-power": lambda: mel(power=np.float64(1.5)),
    "mel-norm": lambda: mel(norm=0),
    "mel-note": lambda: mel(fmin="C2"),
    "complex-window": lambda: librosa.stft(Y, n_fft=4, window=np.full(4, 1j)),
    "wrap": lambda: librosa.stft(Y, n_fft=64, pad_mode="wrap"),
    "pad-function": lambda: librosa.stft(Y, n_fft=64, pad_mode=ramp),
    "last-reflection": lambda: librosa.stft(
        Y, n_fft=40, hop_length=20, window="ones", pad_mode="reflect"
    ),
    "real-out": lambda: librosa.stft(Y, n_fft=64, out=np.zeros(D.shape)),
    "gaps": lambda: librosa.istft(D, hop_length=64),
    "length-0": lambda: librosa.istft(D, length=0),
    "length-past-the-frames": lambda: librosa.istft(D, length=5003),
    "weak-head": lambda: librosa.istft(MASKED, center=False),
    "weak-tail": lambda: librosa.istft(MASKED, hop_length=32, length=32 * D.shape[1] - 1),
    "other-n_fft": lambda: librosa.istft(D, n_fft=128),
    "transposed": lambda: librosa.istft(D.T, hop_length=16, length=2000),
    "istft-pad_mode": lambda: librosa.istft(D, pad_mode="constant"),
    "istft-nan": lambda: librosa.istft(D * np.nan),
    "istft-list": lambda: librosa.istft(D.tolist()),
    "istft-real": lambda: librosa.istft(S),
    "complex-S": lambda: few(D),
    "negative-S": lambda: few(-S),
    "high-momentum": lambda: few(momentum=1.1),
    "negative-momentum": lambda: few(momentum=-1),
    "init": lambda: few(init="zeros"),
    "callback": lambda: few(callback=print),
    "uncentred": lambda: few(center=False, n_iter=0),
    "short-S": lambda: few(S[:, :3]),
    "wrong-length": lambda: few(length=100),
    "griffinlim-length-0": lambda: few(length=0),
    "rng": lambda: few(init="random", rng=1),
    "random_state": lambda: few(init="random", random_state=1),
    "no-random_state": lambda: few(random_state=None),
    "numpy-seed": lambda: few(init="random", random_state=np.int64(1)),
    "both-seeds": lambda: few(rng=1, random_state=1),
    "unused-bad-seed": lambda: few(**{SEED: "seed"}),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_where_we_differ_librosa_decides(name):
    call = DIFFERENT[name]
    iterates = "few" in call.__code__.co_names
    assert_same_under_the_patch(call, 1e-3 if iterates else 1e-6)


def test_the_error_is_librosas():
    with pf.patch_librosa(), pytest.raises(librosa.ParameterError, match="floating-point"):
        librosa.feature.melspectrogram(y=np.ones(3000, np.int16))


@st.composite
def framings(draw):
    n_fft = draw(st.integers(2, 24))
    return {
        "n_fft": n_fft,
        "hop_length": draw(st.none() | st.integers(1, n_fft + 2)),
        "win_length": draw(st.none() | st.integers(1, n_fft)),
        "window": draw(st.sampled_from(["hann", "hamming", "ones", ("kaiser", 8), np.bartlett])),
        "center": draw(st.booleans()),
    }


pad_modes = st.sampled_from(["constant", "reflect", "edge", "symmetric", "linear_ramp"])


@settings(max_examples=400)
@given(framings(), pad_modes, st.integers(0, 80))
def test_any_stft(framing, pad_mode, length):
    y = noise(2, length)
    assert_same_under_the_patch(lambda: librosa.stft(y, pad_mode=pad_mode, **framing), 1e-12)


@settings(max_examples=400)
@given(framings(), st.integers(1, 20), st.none() | st.integers(0, 150))
def test_any_istft(framing, frames, length):
    spectra = noise(framing["n_fft"] // 2 + 1, 2 * frames).view(complex)
    assert_same_under_the_patch(lambda: librosa.istft(spectra, length=length, **framing), 1e-12)


@settings(max_examples=200)
@given(framings(), st.sampled_from(["constant", "reflect"]), st.integers(20, 30))
def test_any_griffinlim(framing, pad_mode, frames):
    """Other padding, or very few frames, can make bins whose phase is rounding noise."""
    V = np.abs(noise(framing["n_fft"] // 2 + 1, frames))
    options = {"n_iter": 2, "pad_mode": pad_mode, SEED: 0, **framing}
    assert_same_under_the_patch(lambda: librosa.griffinlim(V, **options), 1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hop_length": None, "power": 1},
        {"sr": 16000, "fmin": 50, "fmax": 7600, "htk": True, "norm": None, "power": 1.5},
        {"win_length": 400, "hop_length": 160, "pad_mode": "reflect", "norm": 2},
    ],
    ids=str,
)
def test_a_mel_spectrogram_takes_librosas_keywords_and_defaults(dtype, served, options):
    tolerance = 1e-6 if dtype == "float32" or options.get("norm") else 1e-12
    assert_same_under_the_patch(lambda: mel(y=Y.astype(dtype), **options), tolerance)
    assert served == {"melspectrogram"}


def test_out_is_filled_and_returned(served):
    wide, y = np.zeros((33, 200), np.complex64, order="F"), np.zeros(2000, np.float32)
    with pf.patch_librosa():
        assert librosa.stft(Y, n_fft=64, out=wide).base is wide
        assert librosa.istft(wide[:, :126], length=2000, out=y) is y
    assert relative_error(y, Y) < 1e-6
    assert served == {"stft", "istft"}


def test_patches_nest_and_end_in_any_order(served):
    original = librosa.stft
    first, second = pf.patch_librosa(), pf.patch_librosa()
    kept = librosa.stft
    assert inspect.signature(kept) == inspect.signature(original)
    assert pickle.loads(pickle.dumps(kept)) is kept
    first.undo()
    first.undo()
    assert librosa.stft is kept is not original
    second.undo()
    assert librosa.stft is original
    kept(Y, n_fft=64)
    assert not served


@pytest.mark.parametrize("name", ["stft", "istft", "griffinlim"])
def test_a_function_that_was_taken_before_the_patch_still_pickles(name):
    original = getattr(librosa, name)
    before = pickle.dumps(original)
    with pf.patch_librosa():
        during = pickle.dumps(original)
        assert pickle.loads(during) is original
    assert pickle.loads(during) is original
    assert pickle.dumps(original) == before


def test_that_pickle_loads_in_a_process_without_the_patch():
    original = librosa.stft
    with pf.patch_librosa():
        during = pickle.dumps(original)
    code = f"import pickle; f = pickle.loads({during!r}); import librosa; print(f is librosa.stft)"
    assert run_python(code) == "True"


def test_an_error_ends_the_patch():
    original = librosa.istft
    with pytest.raises(KeyError), pf.patch_librosa():
        raise KeyError
    assert librosa.istft is original


def test_modules_imported_before_and_during_the_patch_are_patched_and_restored():
    printed = run_python("""
        import sys
        assert not {"librosa", "torch"} & set(sys.modules)
        import librosa.core.constantq
        def ours():
            return {
                f"{module}.{name}"
                for module in list(sys.modules) if module.startswith("librosa")
                for name, value in vars(sys.modules[module]).items()
                if inspect.isfunction(value) and "phasefast" in value.__globals__["__name__"]
            }
        import inspect
        with pf.patch_librosa():
            import librosa.feature.inverse
            librosa.stft
            expected = "stft", "core.constantq.istft", "feature.inverse.griffinlim"
            print(ours() >= {f"librosa.{name}" for name in expected})
        print(ours())
    """)
    assert printed.split() == ["True", "set()"]
