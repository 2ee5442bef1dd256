import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import noise
from tensors import assert_agree, assert_as_exact, tensor, torch, with_gradients

import phasefast as pf

SMALL = {"fft_sizes": [128, 63], "hop_sizes": [30, 70], "win_lengths": [100, 63]}


def pair(*shape, dtype="float64"):
    """An estimate and its target, which has a stretch of silence."""
    target = tensor(*shape, dtype=dtype)
    target[..., 300:700] = 0
    return target + tensor(*shape, dtype=dtype, seed=1) / 2, target


def auraloss_in(dtype, **options):
    """Its own windows are float32, whatever it is given."""
    theirs = pytest.importorskip("auraloss").freq.MultiResolutionSTFTLoss(**options).to(dtype)
    for part in theirs.stft_losses:
        make = getattr(torch, options.get("window", "hann_window"))
        part.window = make(part.win_length, dtype=dtype)
    return theirs


def test_the_default_loss_agrees_with_auraloss(isa, form, dtype):
    ours, signals = pf.torch.MultiResolutionSTFTLoss(), pair(2, 1, 2500, dtype=dtype)
    assert_as_exact(ours, lambda x, y: auraloss_in(x.dtype)(x, y), *signals)


@pytest.mark.parametrize(
    "options",
    [
        {"w_sc": 0.5, "w_log_mag": 0, "w_lin_mag": 2, "eps": 1.0},
        {"mag_distance": "L2", "w_lin_mag": 1},
        {"scale_invariance": True},
        {"scale": "mel", "n_bins": 12, "sample_rate": 16000},
        {"perceptual_weighting": True, "sample_rate": 44100},
        *({"window": f"{name}_window"} for name in ("bartlett", "blackman", "hamming", "kaiser")),
    ],
    ids=str,
)
def test_each_keyword_agrees_with_auraloss(options):
    ours, theirs = (
        pf.torch.MultiResolutionSTFTLoss(**SMALL, **options),
        auraloss_in(torch.float64, **SMALL, **options),
    )
    bound = 1e-4 if "perceptual_weighting" in options else 1e-9  # whose taps auraloss rounds
    assert_agree(ours, theirs, *pair(1, 1, 1000), bound=bound)


def test_the_full_output_and_the_phase_term_agree_with_auraloss():
    options = {**SMALL, "w_phs": 0.5, "output": "full"}
    # With reflection the first frame is real, and the sign of a zero would choose pi or -pi.
    x, y = (torch.nn.functional.pad(tensor(2, 1, 900, seed=s), (70, 70)) for s in (0, 1))
    ours, theirs = (
        pf.torch.MultiResolutionSTFTLoss(**options)(x, y),
        auraloss_in(torch.float64, **options)(x, y),
    )
    torch.testing.assert_close(list(ours), list(theirs))


@pytest.mark.parametrize("options", [{}, {"mag_distance": "L2", "w_phs": 1}])
@pytest.mark.parametrize("level", [0, 1])
def test_an_exact_estimate_has_no_loss_and_no_gradient(form, options, level):
    x = level * tensor(2, 500, dtype="float32")
    loss, *gradients = with_gradients(pf.torch.MultiResolutionSTFTLoss(**SMALL, **options), x, x)
    assert loss == 0
    assert not any(gradient.any() for gradient in gradients)


def test_an_empty_mel_band_is_warned_of_and_does_no_harm():
    loss = pf.torch.MultiResolutionSTFTLoss(
        [32], [8], [32], scale="mel", n_bins=30, sample_rate=44100
    )
    with pytest.warns(UserWarning, match="hold no bin"):
        assert all(
            values.isfinite().all() for values in with_gradients(loss, *pair(1000, dtype="float32"))
        )


def test_the_backward_pass_keeps_no_spectrogram():
    sizes, (x, y) = [], pair(2, 5000)
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: sizes.append(t.numel()) or t, lambda t: t
    ):
        pf.torch.MultiResolutionSTFTLoss()(x.requires_grad_(), y)
    assert max(sizes) == x.numel()


def test_the_loss_can_be_copied_and_has_no_state():
    loss, signals = pf.torch.MultiResolutionSTFTLoss(**SMALL), pair(1000)
    expected = loss(*signals)
    for other in (copy.deepcopy(loss), pickle.loads(pickle.dumps(loss))):
        assert other(*signals) == expected
    assert not loss.state_dict()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"fft_sizes": [512]}, ValueError, "have 1, 3 and 3"),
        ({"fft_sizes": [512, 512, 512]}, ValueError, "win_length=600"),
        ({"window": "hann"}, ValueError, "'hann_window'"),
        ({"scale": "chroma"}, ValueError, "scale is 'chroma'"),
        ({"scale": "mel", "n_bins": 80}, TypeError, "sample_rate"),
        ({"w_sc": 0, "w_log_mag": 0}, ValueError, "must not be zero"),
        ({"eps": 0}, ValueError, "eps"),
        ({}, ValueError, r"x has shape \(2, 999\) and y \(2, 1, 999\)"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        pf.torch.MultiResolutionSTFTLoss(**options)(torch.ones(2, 999), torch.ones(2, 1, 999))


@settings(max_examples=20)
@given(st.integers(4, 300), st.sampled_from([1, -1e-30, 1e30]))
def test_si_sdr_agrees_with_the_metric(dtype, length, scale):
    reference = noise(2, length, dtype=dtype)
    estimate = scale * (reference + noise(3, 2, length, dtype=dtype, seed=1) / 4)
    score = pf.torch.si_sdr(torch.from_numpy(reference), torch.from_numpy(estimate))
    expected = pf.metrics.si_sdr(reference, estimate)
    np.testing.assert_allclose(score, expected, atol=1e-3 if dtype == "float32" else 1e-9)


@pytest.mark.parametrize(
    "framing", [{}, {"center": False}, {"pad_mode": "reflect", "hop_length": 5}]
)
def test_the_consistency_loss_agrees_with_the_metric(form, framing):
    spectra = tensor(9, 12) + 1j * tensor(9, 12, seed=1)
    # The metric counts the errors of these two bins half as much as the others'.
    spectra[[0, -1]] = 0
    level = pf.metrics.inconsistency(spectra, **framing)
    share = pf.torch.consistency_loss(spectra, **framing) / spectra.abs().square().mean()
    assert 10 ** (level / 10) <= share <= 1.1 * 10 ** (level / 10)
    true = torch.from_numpy(pf.stft(noise(99), n_fft=16, **framing))
    assert pf.torch.consistency_loss(true, **framing) < 1e-25


def test_the_phase_loss_is_the_three_distances_round_the_circle():
    a, b = 5 * noise(2, 9, 7), 5 * noise(2, 9, 7, seed=1)
    errors = a - b, np.diff(a - b, axis=1), np.diff(a - b, axis=2)
    expected = sum(np.abs(np.angle(np.exp(1j * error))).mean() for error in errors)
    for phases in ((a, b), (1e-200 * np.exp(1j * a), b)):
        assert pf.torch.phase_loss(*map(torch.from_numpy, phases)).item() == pytest.approx(expected)
    assert pf.torch.phase_loss(torch.ones(9, 1), torch.zeros(9, 1)).item() == pytest.approx(1)
    with pytest.raises(ValueError, match=r"estimate has shape \(9, 7\), but reference"):
        pf.torch.phase_loss(torch.ones(9, 7), torch.ones(2, 9, 7))
