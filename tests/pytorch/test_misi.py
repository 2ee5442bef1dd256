import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ITERATIVE, noise, relative_error
from tensors import assert_agree, tensor, torch, with_gradients

import phasefast as pf

FRAMINGS = [
    {"n_fft": 32},
    {"n_fft": 32, "hop_length": 16},
    {"n_fft": 32, "center": False},
    {"n_fft": 32, "center": "same", "hop_length": 16},
    {"n_fft": 32, "pad_mode": "reflect", "hop_length": 16, "window": "sqrt_hann"},
    {"n_fft": 32, "pad_mode": "edge", "center": "same", "hop_length": 23},
    {"n_fft": 31, "win_length": 20, "hop_length": 7, "window": "hamming", "center": False},
]


@settings(max_examples=70)
@given(
    st.sampled_from(FRAMINGS),
    st.integers(32, 150),
    st.integers(0, 3),
    st.sampled_from([(2, False), (3, False), (1, True), (2, True)]),
    st.booleans(),
    st.sampled_from([False, False, True]),
)
def test_it_is_classic_misi(form, any_scale, framing, length, n_iter, sources, is_complex, is_stft):
    (count, residual), stems = sources, noise(3, 2, length)
    mixture = stems[: count + residual].sum(0)
    mixture = pf.stft(mixture, **framing) if is_stft else mixture
    estimates = pf.stft(stems + noise(3, 2, length, seed=1) / 3, **framing)[:count].swapaxes(0, 1)
    given = estimates * (1 + 0.3j) if is_complex else abs(estimates)
    options = {"n_iter": n_iter, "residual": residual, "source_axis": 1, **framing}
    ours = pf.torch.misi(torch.from_numpy(mixture), torch.from_numpy(given), **options)
    assert relative_error(ours, pf.misi(mixture, given, classic=True, **options)) < 1e-9


def torch_loop(mixture, magnitudes, n_fft):
    window = torch.hann_window(n_fft, dtype=mixture.dtype)
    sources = mixture.expand(2, -1)
    for _ in range(4):
        spectra = torch.stft(
            sources, n_fft, window=window, pad_mode="constant", return_complex=True
        )
        sources = torch.istft(magnitudes * spectra.sgn(), n_fft, window=window, length=len(mixture))
        sources = sources + (mixture - sources.sum(0)) / 2
    return sources


@pytest.mark.parametrize(("n_fft", "length"), [(20, 3001), (256, 1500)])
def test_it_agrees_with_a_loop_in_torch(isa, form, dtype, n_fft, length):
    stems = tensor(2, length, dtype=dtype)
    magnitudes = pf.torch.spectrogram(stems, power=1, n_fft=n_fft).contiguous()
    assert_agree(
        lambda x, V: pf.torch.misi(x, list(V), n_iter=3),
        lambda x, V: torch_loop(x, V, n_fft),
        stems.sum(0),
        magnitudes,
        bound=ITERATIVE[dtype],
    )


def test_a_window_may_be_a_tensor():
    stems = noise(2, 335)
    V = abs(pf.stft(stems, n_fft=32, hop_length=16))
    window = torch.hann_window(32, dtype=torch.float64)
    ours = pf.torch.misi(*map(torch.from_numpy, (stems.sum(0), V)), hop_length=16, window=window)
    assert (
        relative_error(ours, pf.misi(stems.sum(0), V, classic=True, n_iter=5, hop_length=16)) < 1e-9
    )


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(
    ("level", "wanted"), [(0, 0), (0, 1), (1, 0), (1e-33, 1e-33), (1e-33, 1), (1e15, 1e15)]
)
def test_gradients_are_finite_at_any_levels(form, center, level, wanted):
    x = tensor(640, dtype="float32")
    x[200:500] = 0
    V = torch.ones(2, 33, 41 if center else 37)
    results = with_gradients(
        lambda *a: pf.torch.misi(*a, n_iter=8, center=center), level * x, wanted * V
    )
    assert all(values.isfinite().all() for values in results)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([np.ones(64), torch.ones(2, 9, 17)], {}, TypeError, "mixture must be a torch.Tensor"),
        ([torch.ones(64), torch.ones(2, 9, 9)], {}, ValueError, r"hop_length=8\?"),
        ([torch.ones(64), torch.ones(2, 9, 17)], {"n_fft": 32}, ValueError, "n_fft=32 gives 17"),
        ([torch.ones(3, 64), torch.ones(3, 2, 9, 17)], {}, ValueError, "source_axis="),
        ([torch.ones(64), torch.ones(9, 17)], {}, ValueError, "residual=True"),
        ([torch.ones(64), [torch.ones(9, 17), torch.ones(9, 3)]], {}, ValueError, "of one shape"),
        ([torch.ones(64), torch.ones(2, 9, 17)], {"source_axis": -1}, ValueError, "the frames"),
        ([torch.ones(64), torch.ones(2, 9, 5)], {"hop_length": 16}, ValueError, "gaps"),
        ([torch.ones(9, 5) * 1j, torch.ones(2, 9, 17)], {}, ValueError, "complex mixture"),
    ],
)
def test_errors(arguments, options, error, message):
    with pytest.raises(error, match=message):
        pf.torch.misi(*arguments, **options)
