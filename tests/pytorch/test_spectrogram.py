from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import noise, relative_error
from tensors import assert_agree, assert_as_exact, tensor, torch, with_gradients

import phasefast as pf


@settings(max_examples=40)
@given(
    st.sampled_from([7, 16, 64]),
    st.integers(1, 150),
    st.sampled_from([True, "same"]),
    st.sampled_from(["constant", "reflect", "edge", "symmetric", "linear_ramp"]),
)
def test_the_values_are_those_for_arrays(form, n_fft, length, center, pad_mode):
    x = tensor(2, length + n_fft // 4)
    options = {"n_fft": n_fft, "center": center, "pad_mode": pad_mode, "power": 1}
    options |= {"filterbank": abs(noise(3, n_fft // 2 + 1)), "log_floor": 0.5}
    assert relative_error(pf.torch.spectrogram(x, **options), pf.spectrogram(x, **options)) < 1e-12


# Under a power of 1 the gradient has no bound, and in float32 is ruled by one bin's rounding.
@pytest.mark.parametrize(
    ("dtype", "power"), [("float64", 0.6), *product(["float32", "float64"], [1, 1.5, 2])]
)
@pytest.mark.parametrize("n_fft", [63, 400])
def test_spectrogram_agrees_with_torchaudio(isa, form, dtype, power, n_fft):
    torchaudio = pytest.importorskip("torchaudio")
    x = tensor(2, 1501, dtype=dtype)
    options = {"power": power, "n_fft": n_fft, "hop_length": n_fft // 2, "pad_mode": "reflect"}

    def theirs(x):
        return torchaudio.transforms.Spectrogram(n_fft, power=power, wkwargs={"dtype": x.dtype})(x)

    assert_as_exact(lambda x: pf.torch.spectrogram(x, **options), theirs, x)


@pytest.mark.parametrize("order", ["C", "F"])
def test_melspectrogram_agrees_with_torchaudio(isa, form, order):
    torchaudio = pytest.importorskip("torchaudio")
    theirs = torchaudio.transforms.MelSpectrogram(n_mels=40)
    options = {"n_fft": 400, "hop_length": 200, "pad_mode": "reflect", "htk": True, "norm": None}

    def ours(x):
        return pf.torch.melspectrogram(x, sr=16000, n_mels=40, log_floor=100, **options)

    laid = (lambda values: values) if order == "C" else (lambda values: values.mT)
    x = tensor(2, 9000, dtype="float32")
    # torchaudio computes its filters in float32.
    assert_agree(
        lambda x: laid(ours(x)), lambda x: laid(theirs(x).clamp(min=100).log()), x, bound=3e-5
    )


def test_a_filterbank_and_a_window_can_be_learned():
    def theirs(x, bank, window):
        return bank @ torch.stft(x, 16, window=window, return_complex=True).abs()

    def ours(x, bank, window):
        options = {"n_fft": 16, "pad_mode": "reflect", "power": 1}
        return pf.torch.spectrogram(x, filterbank=bank, window=window, **options)

    assert_agree(ours, theirs, tensor(2, 70), tensor(4, 9), tensor(16), bound=1e-13)


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_the_gradient_of_a_magnitude_is_the_same_at_any_level(isa, form, scale):
    def gradient(x):
        return with_gradients(lambda x: pf.torch.spectrogram(x, power=1, n_fft=64), x)[1]

    x = tensor(500, dtype="float32")
    assert relative_error(gradient(x * scale), gradient(x)) < 1e-5


def test_a_first_call_in_inference_mode_does_not_spoil_training():
    options = {"n_fft": 46, "n_mels": 5}
    with torch.inference_mode():
        pf.torch.melspectrogram(tensor(99), **options)
    assert with_gradients(lambda x: pf.torch.melspectrogram(x, **options), tensor(99))[1].any()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"power": 0}, ValueError, "power"),
        ({"log_floor": 1e-60}, ValueError, "log_floor"),
        ({"filterbank": torch.ones(9, 3)}, ValueError, "transpose it"),
        ({"filterbank": np.ones((3, 8))}, ValueError, "pass the n_fft"),
        ({"filterbank": torch.ones(3, 9) * 1j}, TypeError, "filterbank must be real"),
        ({"window": torch.ones(16) * 1j}, TypeError, "window must be real"),
        ({"pad_mode": lambda *_: None}, ValueError, "the name of a mode"),
        ({"hop": 4}, TypeError, "hop_length"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.torch.spectrogram(torch.ones(99), n_fft=16, **options)
