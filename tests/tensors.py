"""What the tests of pf.torch share. Importing it skips a test file if torch is absent."""

import pytest
from support import noise, relative_error

import phasefast as pf

torch = pytest.importorskip("torch")

#: torch warns of its own deprecated parts, as it compiles, exports and takes forward derivatives.
torchs_own_warnings = pytest.mark.filterwarnings(
    "ignore:.*torch.jit",
    "ignore:The .grad attribute",
    "ignore::DeprecationWarning",
    "ignore::FutureWarning",
)


def tensor(*shape, dtype="float64", seed=0):
    return torch.from_numpy(noise(*shape, dtype=dtype, seed=seed))


def with_gradients(function, *inputs):
    """The result, and the gradient in each input of its product with noise."""
    inputs = [value.detach().clone().requires_grad_() for value in inputs]
    result = function(*inputs)
    real = torch.view_as_real(result) if result.is_complex() else result
    weights = torch.as_tensor(noise(*real.shape, seed=9)).to(real)
    return result.detach(), *torch.autograd.grad(real, inputs, weights)


def assert_agree(ours, theirs, *inputs, bound):
    """In their values and in their gradients."""
    for a, b in zip(with_gradients(ours, *inputs), with_gradients(theirs, *inputs), strict=True):
        assert a.dtype == b.dtype
        assert relative_error(a.numpy(force=True), b.numpy(force=True)) < bound


def assert_as_exact(ours, theirs, *inputs):
    """For gradients that are steepest in the faintest bins, which rounding moves most: about as
    near to the peer's float64 results as the peer itself is, in the inputs' precision."""
    exact = with_gradients(theirs, *(value.double() for value in inputs))
    results = with_gradients(ours, *inputs), with_gradients(theirs, *inputs), exact
    for a, b, expected in zip(*results, strict=True):
        assert a.dtype == b.dtype
        least = 1e-6 if a.dtype == torch.float32 else 1e-10
        assert relative_error(a, expected) < max(4 * relative_error(b, expected), least)


def _spectra(x):
    return pf.torch.stft(x, 16, window=torch.hann_window(16, dtype=x.dtype, device=x.device))


def _misi(x, **framing):
    magnitudes = pf.torch.spectrogram(x, power=1, n_fft=16, **framing)
    return pf.torch.misi(x.sum(0), magnitudes, n_iter=1, **framing)


def _inverse(x):
    spectra = _spectra(x) * torch.arange(9, dtype=x.dtype, device=x.device)[:, None]
    return pf.torch.istft(spectra, 16, window=torch.hann_window(16, dtype=x.dtype, device=x.device))


_loss = pf.torch.MultiResolutionSTFTLoss([16], [5], [12], w_lin_mag=1)

#: Each call as a real function of two signals, `(2, samples)`.
CALLS = {
    "stft": lambda x: torch.view_as_real(_spectra(x)),
    "istft": _inverse,
    "spectrogram": lambda x: pf.torch.spectrogram(x, power=1.5, n_fft=16, pad_mode="symmetric"),
    "melspectrogram": lambda x: pf.torch.melspectrogram(
        x, sr=8000, n_mels=3, n_fft=16, log_floor=1e-5, center="same"
    ),
    "misi": _misi,
    "misi with weak edges": lambda x: _misi(x, center=False),
    "loss": lambda x: _loss(x[0], x[1]),
    "si_sdr": lambda x: pf.torch.si_sdr(x[0], x[1]),
    "consistency_loss": lambda x: pf.torch.consistency_loss(_spectra(x) * _spectra(x)),
    "phase_loss": lambda x: pf.torch.phase_loss(*_spectra(x)[:, 1:-1, 1:-1]),
}
