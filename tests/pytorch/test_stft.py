import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TRANSFORM, relative_error
from tensors import assert_agree, tensor, torch, with_gradients

import phasefast as pf


@st.composite
def framings(draw):
    n_fft = draw(st.integers(4, 40) | st.sampled_from([64, 256, 400]))
    win_length = draw(st.none() | st.integers(n_fft // 2, n_fft))
    return {
        "n_fft": n_fft,
        "hop_length": draw(st.none() | st.integers(n_fft // 8 + 1, n_fft // 2)),
        "win_length": win_length,
        "window": 1.5 + torch.arange(win_length or n_fft, dtype=torch.float64).sin(),
        "center": draw(st.booleans()),
        "normalized": draw(st.booleans()),
    }


def in_type(framing, dtype):
    return {**framing, "window": framing["window"].to(getattr(torch, dtype.name))}


@settings(max_examples=30)
@given(
    framings(),
    st.sampled_from(["reflect", "constant", "replicate", "circular"]),
    st.integers(0, 99),
)
def test_stft_agrees_with_torch(form, dtype, framing, pad_mode, surplus):
    options = {**in_type(framing, dtype), "pad_mode": pad_mode, "return_complex": True}
    x = tensor(2, 2 * framing["n_fft"] + surplus, dtype=dtype)
    ours, theirs = (lambda x, m=m: m.stft(x, **options) for m in (pf.torch, torch))
    assert_agree(ours, theirs, x, bound=2 * TRANSFORM[dtype])


@settings(max_examples=30)
@given(framings(), st.integers(5, 30), st.none() | st.integers(1, 5))
def test_istft_agrees_with_torch(form, dtype, framing, frames, length):
    options = {**in_type(framing, dtype), "length": length}
    if framing["win_length"] and not framing["center"]:  # its ends would be uncovered
        options["center"] = True
    parts = (tensor(2, framing["n_fft"] // 2 + 1, frames, dtype=dtype, seed=s) for s in (0, 1))
    ours, theirs = (lambda S, m=m: m.istft(S, **options) for m in (pf.torch, torch))
    assert_agree(ours, theirs, torch.complex(*parts), bound=8 * TRANSFORM[dtype])


@pytest.mark.parametrize("name", ["stft", "istft"])
def test_the_signature_is_torchs(name):
    ours = inspect.signature(getattr(pf.torch, name)).parameters
    if name == "stft":
        theirs = {key: p.default for key, p in inspect.signature(torch.stft).parameters.items()}
        assert [(key, p.default) for key, p in ours.items()] == list(theirs.items())
    else:  # which is built in, and has only a schema
        theirs = torch.ops.aten.istft.default._schema.arguments
        expected = [(argument.name, argument.default_value) for argument in theirs[2:]]
        assert [(key, p.default) for key, p in ours.items()][2:] == expected


@pytest.mark.filterwarnings("ignore:.*window was not provided", "ignore:.*return_complex=False")
@pytest.mark.parametrize(
    ("scale", "options"),
    [
        (1, {"return_complex": True}),
        (1, {"return_complex": True, "win_length": 11}),
        (1, {"return_complex": False}),
        (1, {"return_complex": True, "onesided": False}),
        (1, {"return_complex": True, "center": False, "win_length": 10, "align_to_window": True}),
        (1 + 2j, {}),
        (1, {"window": torch.hann_window(16, dtype=torch.float64) * (1 + 1j)}),
    ],
)
def test_the_rarer_forms_of_stft(scale, options):
    ours, theirs = (lambda x, m=m: m.stft(x, 16, **options) for m in (pf.torch, torch))
    assert_agree(ours, theirs, tensor(2, 61) * scale, bound=1e-13)


@pytest.mark.filterwarnings("ignore:.*window was not provided")
@pytest.mark.parametrize(
    "options", [{}, {"return_complex": True}, {"return_complex": True, "window": tensor(16) + 3j}]
)
def test_the_inverse_of_both_halves(options):
    ours, theirs = (lambda S, m=m: m.istft(S, 16, **options) for m in (pf.torch, torch))
    assert_agree(ours, theirs, tensor(16, 9) + 1j * tensor(16, 9, seed=1), bound=1e-13)


def test_a_window_can_be_learned():
    def there_and_back(module):
        return lambda x, w: module.istft(
            module.stft(x, 16, window=w, return_complex=True) ** 2, 16, window=w
        )

    assert_agree(
        there_and_back(pf.torch), there_and_back(torch), tensor(70), tensor(16) + 4, bound=1e-12
    )


def test_same_frames_and_any_leading_axes(form):
    x, options = tensor(3, 1, 2, 70), {"hop_length": 7, "center": "same"}
    spectra = pf.torch.stft(x, 16, window=torch.hann_window(16, dtype=x.dtype), **options)
    assert relative_error(spectra, pf.stft(x, n_fft=16, pad_mode="reflect", **options)) < 1e-13
    back = pf.torch.istft(spectra, 16, window=torch.hann_window(16, dtype=x.dtype), **options)
    assert relative_error(back, x) < 1e-13


def test_a_window_that_is_changed_in_place_is_seen():
    x, window = tensor(64), torch.ones(16, dtype=torch.float64)
    before = pf.torch.stft(x, 16, window=window)
    window.numpy()[:] = 2
    torch.testing.assert_close(pf.torch.stft(x, 16, window=window), 2 * before)


def test_strided_and_conjugated_tensors_and_results_changed_in_place():
    def run(module):
        def function(x):
            spectra = module.stft(x.mT[:, ::2], 16, window=window, return_complex=True)
            spectra = spectra.clone() if module is torch else spectra.mul_(1)
            return module.istft(spectra.conj(), 16, window=window)

        return function

    window = torch.hann_window(16, dtype=torch.float64)
    assert_agree(run(pf.torch), run(torch), tensor(100, 2), bound=1e-13)


def test_nan_spreads_within_its_example_as_loss_scaling_expects():
    x = tensor(2, 200)
    x[0, 100] = np.nan
    loss = pf.torch.MultiResolutionSTFTLoss([16], [4], [16], w_sc=0)
    assert loss(x, tensor(2, 200, seed=1)).isnan()
    for call in (lambda x: pf.torch.stft(x, 16) ** 2, lambda x: pf.torch.spectrogram(x, n_fft=16)):
        for values in with_gradients(call, x):
            assert values.flatten(1).isfinite().all(1).tolist() == [False, True]


def test_torchs_threads_are_used_and_change_nothing(monkeypatch):
    x, asked = tensor(2, 150_000, dtype="float32"), []
    loss = pf.torch.MultiResolutionSTFTLoss([128], [32], [100])

    def run(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: asked.append(threads) or threads)
        magnitudes = pf.torch.spectrogram(x, power=1, n_fft=128)
        return with_gradients(lambda V: loss(pf.torch.misi(x.sum(0), V, n_iter=1), x), magnitudes)

    assert all(map(torch.equal, run(1), run(3), strict=True))
    assert set(asked) == {1, 3}


def test_a_length_beyond_the_frames_is_zeros_and_a_warning():
    with pytest.warns(UserWarning, match="hop_length"):
        signal = pf.torch.istft(torch.ones(9, 5, dtype=torch.complex64), 16, length=40)
    assert signal.shape == (40,)
    assert not signal[24:].any()


SPECTRA, HANN = torch.ones(9, 20, dtype=torch.complex64), torch.hann_window(16)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pf.torch.stft(np.ones(99), 16), TypeError, "input must be a torch.Tensor"),
        (lambda: pf.torch.stft(torch.ones(99, dtype=torch.int16), 16), TypeError, "32768"),
        (lambda: pf.torch.stft(torch.ones(999, 2), 16), ValueError, "transpose"),
        (lambda: pf.torch.stft(torch.ones(9), 16, center=False), ValueError, "too few for one"),
        (lambda: pf.torch.stft(torch.ones(99), 32, window=HANN), ValueError, "win_length=16"),
        (lambda: pf.torch.stft(torch.ones(99), 16, window="hann"), TypeError, "window must be a"),
        (lambda: pf.torch.stft(torch.ones(99), 16, pad_mode="edge"), ValueError, "'replicate'"),
        (lambda: pf.torch.stft(SPECTRA, 16, onesided=True), ValueError, "a real input"),
        (lambda: pf.torch.stft(HANN, 16, align_to_window=True), ValueError, "center=False"),
        (lambda: pf.torch.istft(torch.ones(9, 20, 2), 16), TypeError, "view_as_complex"),
        (lambda: pf.torch.istft(SPECTRA.mT, 16), ValueError, "transposed"),
        (lambda: pf.torch.istft(SPECTRA, 16, onesided=False), ValueError, "all n_fft=16"),
        (lambda: pf.torch.istft(SPECTRA, 16, return_complex=True), ValueError, "all n_fft bins"),
        (lambda: pf.torch.istft(SPECTRA, 16, 16, window=HANN), ValueError, "gaps"),
        (lambda: pf.torch.istft(SPECTRA.to("meta"), 16, 17), ValueError, "gaps"),
        (lambda: pf.torch.istft(SPECTRA, 16, window=HANN, center=False), ValueError, "at an end"),
        (lambda: pf.torch.istft(SPECTRA, 16, length=-1), ValueError, "length must be at least"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
