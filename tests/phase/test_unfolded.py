import runpy
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from support import ITERATIVE, noise, relative_error, voices

import phasefast as pf

torch = pytest.importorskip("torch")


def magnitude(x, **framing):
    return torch.from_numpy(np.abs(pf.stft(x, **framing)))


def disturbed(model):
    with torch.no_grad():
        for seed, parameter in enumerate(model.parameters()):
            parameter += 0.1 * torch.from_numpy(noise(*parameter.shape, seed=seed))
    return model


@pytest.mark.parametrize(
    "framing",
    [
        {"n_fft": 64},
        {"n_fft": 63, "win_length": 50, "window": "hamming", "hop_length": 11},
        {"n_fft": 64, "pad_mode": "reflect"},
        {"n_fft": 64, "pad_mode": "edge"},
        {"n_fft": 64, "window": "boxcar", "center": False},
    ],
    ids=str,
)
def test_untrained_it_is_admm(dtype, framing):
    V = magnitude(noise(2, 3, 501, dtype=dtype), **framing)
    signal = pf.torch.UnfoldedADMM(5, rho=0.2, **framing)(V, length=501).detach().numpy()
    expected = pf.reconstruct(V, method="admm", n_iter=5, rho=0.2, length=501, **framing)
    assert signal.dtype == dtype
    assert relative_error(signal, expected) < ITERATIVE[dtype]


def test_gradients_agree_with_finite_differences():
    model = disturbed(pf.torch.UnfoldedADMM(2).double())
    V, start = magnitude(noise(16), n_fft=8), torch.from_numpy(noise(16, seed=1))
    names, parameters = zip(*model.named_parameters(), strict=True)

    def run(V, start, *values):
        return torch.func.functional_call(model, dict(zip(names, values, strict=True)), (V, start))

    assert torch.autograd.gradcheck(run, (V.requires_grad_(), start.requires_grad_(), *parameters))


@pytest.mark.parametrize("scale", [0, 2.0**-40, 2.0**40])
def test_trained_it_scales_with_its_input(scale):
    model, V = disturbed(pf.torch.UnfoldedADMM(3)), magnitude(noise(500, dtype="float32"), n_fft=64)
    signal = model(V * scale)
    signal.sum().backward()
    assert relative_error(signal.detach(), model(V).detach() * scale) < 1e-5
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_uncentred_edges_do_not_spike_and_one_frame_works():
    V = magnitude(noise(4096), n_fft=256, center=False)
    model = pf.torch.UnfoldedADMM(center=False)
    assert model(V).abs().max() < 15
    assert model(V[:, :1]).isfinite().all()
    assert pf.torch.UnfoldedADMM()(V[:, :1]).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ([np.ones((9, 5))], TypeError, "magnitude must be a torch.Tensor"),
        ([-torch.ones(9, 5)], ValueError, "dB"),
        ([torch.ones(9, 5), torch.ones(2, 16)], ValueError, "start has shape"),
        ([torch.ones(9, 5), torch.full((16,), torch.nan)], ValueError, "without NaN"),
    ],
)
def test_errors(arguments, error, message):
    with pytest.raises(error, match=message):
        pf.torch.UnfoldedADMM()(*arguments)


def test_training_lowers_the_error_on_another_signal():
    model = pf.torch.UnfoldedADMM(3, rho=3)
    seen, unseen = magnitude(noise(2, 2000, dtype="float32"), n_fft=64)

    def error(V):
        window = torch.hann_window(64)
        S = torch.stft(model(V), 64, window=window, pad_mode="constant", return_complex=True)
        return (S.abs() - V).norm()

    before, optimizer = error(unseen).item(), torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(60):
        optimizer.zero_grad()
        error(seen).backward()
        optimizer.step()
    assert error(unseen).item() < 0.9 * before


def test_one_frame_is_refused_a_length_that_has_more():
    with pytest.raises(ValueError, match="length=500 does not give the one frame"):
        pf.torch.UnfoldedADMM(2)(torch.ones(33, 1), length=500)


def test_the_example_saves_a_trained_model(tmp_path):
    for j, voice in enumerate(voices(3)):
        soundfile.write(tmp_path / f"{j}.wav", voice, 16000, "FLOAT")
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "train_unfolded_admm.py")
    options = ["--steps=10", "--layers=2", f"--save={tmp_path / 'weights.pt'}"]
    result = CliRunner().invoke(example["main"], [str(tmp_path), *options])
    assert result.exit_code == 0, result.exception
    model = pf.torch.UnfoldedADMM(2)
    model.load_state_dict(torch.load(tmp_path / "weights.pt"))
    assert all(layer.slopes.all() for layer in model.layers)
    soundfile.write(tmp_path / "short.wav", np.ones(99), 16000)
    assert "short.wav is silent, or" in CliRunner().invoke(example["main"], [str(tmp_path)]).output


def test_gradients_are_finite_on_faint_magnitudes():
    V = (magnitude(voices(1, 0.2)[0], n_fft=64) * 1e-33).requires_grad_()
    model = pf.torch.UnfoldedADMM()
    model(V).sum().backward()
    assert all(tensor.grad.isfinite().all() for tensor in (V, *model.parameters()))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_given_a_start_it_exports_and_runs_under_torch_func():
    model = disturbed(pf.torch.UnfoldedADMM(2).double())
    V, start = magnitude(noise(3, 64), n_fft=16), torch.from_numpy(noise(3, 64, seed=1))
    expected = model(V.requires_grad_(), start)
    expected.sum().backward()
    program = torch.export.export(model, (torch.ones_like(V), torch.ones_like(start))).module()
    torch.testing.assert_close(program(V, start), expected)
    torch.testing.assert_close(torch.vmap(model)(V, start), expected)
    torch.testing.assert_close(torch.func.grad(lambda V: model(V, start).sum())(V), V.grad)
    with pytest.raises(ValueError, match="pass start="):
        torch.vmap(model)(V)
