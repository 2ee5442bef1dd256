"""The multi-resolution STFT loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from phasefast._runtime.arrays import Array
from phasefast._runtime.scalars import as_choice, as_flag, as_integer, as_number, as_positive
from phasefast._transform.framing import Framing, FramingOptions
from phasefast.torch import _formulas as formulas
from phasefast.torch import _operators as operators
from phasefast.torch._frames import Frames
from phasefast.torch._spectrogram import mel_weights
from phasefast.torch._tensors import (
    as_waveform,
    constant,
    fixed,
    in_graph,
    in_precision,
    precision_of,
)

#: torch's names for windows, and scipy's.
_WINDOWS: dict[str, Any] = {
    "hann_window": "hann",
    "bartlett_window": "bartlett",
    "blackman_window": "blackman",
    "hamming_window": "hamming",
    "kaiser_window": ("kaiser", 12.0),
}
_DISTANCES = {"L1": functional.l1_loss, "L2": functional.mse_loss}

#: A smaller `eps` would be lost in float32, or overflow it as a divisor.
_LEAST_EPS = 1e-30


class MultiResolutionSTFTLoss(nn.Module):
    """The loss of Yamamoto, Song and Kim (2020), with the keywords and values of auraloss 0.4.

    At each resolution it adds the spectral convergence of the whole batch and the mean distance
    between log magnitudes, and it returns the mean over the resolutions. On the CPU no spectrogram
    is made, in either pass, unless one of `w_phs`, `scale`, `scale_invariance` and "L2" is used.

    Parameters
    ----------
    fft_sizes, hop_sizes, win_lengths : one of each for every resolution
    window : "hann_window", or the name of torch's Bartlett, Blackman, Hamming or Kaiser window
    w_sc, w_log_mag, w_lin_mag, w_phs : the weights of the spectral convergence, of the distances
        between log magnitudes and between magnitudes, and of the squared error of the phases
    sample_rate : in hertz; for `scale` and `perceptual_weighting`
    scale, n_bins : "mel" compares `n_bins` mel bands of the magnitudes
    perceptual_weighting : filter both signals by the A-weighting curve first
    scale_invariance : fit each target's gain to its estimate first
    eps : a bin's power counts as at least this
    mag_distance : "L1" or "L2", for both distances
    output : "full" also returns the four terms, each as a list over the resolutions
    device : has no effect, since the loss follows its input

    Examples
    --------
    >>> import torch
    >>> target = torch.randn(4, 1, 16000)
    >>> pf.torch.MultiResolutionSTFTLoss()(target / 2, target).round(decimals=2)  # 0.5 + log(2)
    tensor(1.1900)
    """

    def __init__(
        self,
        fft_sizes: Sequence[int] = (1024, 2048, 512),
        hop_sizes: Sequence[int] = (120, 240, 50),
        win_lengths: Sequence[int] = (600, 1200, 240),
        window: str = "hann_window",
        w_sc: float = 1.0,
        w_log_mag: float = 1.0,
        w_lin_mag: float = 0.0,
        w_phs: float = 0.0,
        sample_rate: float | None = None,
        scale: str | None = None,
        n_bins: int | None = None,
        perceptual_weighting: bool = False,
        scale_invariance: bool = False,
        *,
        eps: float = 1e-8,
        mag_distance: str = "L1",
        output: str = "loss",
        device: object = None,
    ) -> None:
        super().__init__()
        if not len(fft_sizes) == len(hop_sizes) == len(win_lengths) > 0:
            raise ValueError(
                "fft_sizes, hop_sizes and win_lengths must each have a value for every resolution, "
                f"but have {len(fft_sizes)}, {len(hop_sizes)} and {len(win_lengths)}"
            )
        shape = _WINDOWS[as_choice("window", window, _WINDOWS)]
        self.framings: list[FramingOptions] = [
            {
                "n_fft": framing.n_fft,
                "hop_length": framing.hop_length,
                "win_length": framing.win_length,
                "window": shape,
                "pad_mode": "reflect",
            }
            for framing in map(Framing.of, fft_sizes, hop_sizes, win_lengths, strict=True)
        ]
        weights = {"w_sc": w_sc, "w_log_mag": w_log_mag, "w_lin_mag": w_lin_mag, "w_phs": w_phs}
        self.weights = [as_number(name, value) for name, value in weights.items()]
        if not any(self.weights):
            raise ValueError(f"one of {', '.join(weights)} must not be zero")
        self.perceptual_weighting = as_flag("perceptual_weighting", perceptual_weighting)
        self.scale_invariance = as_flag("scale_invariance", scale_invariance)
        is_mel = as_choice("scale", scale, (None, "mel")) is not None
        self.n_bins = as_integer("n_bins", n_bins, 1) if is_mel else None
        needs_rate = is_mel or self.perceptual_weighting
        self.sample_rate = as_positive("sample_rate", sample_rate) if needs_rate else None
        self.eps = as_number("eps", eps, _LEAST_EPS)
        self.mag_distance = as_choice("mag_distance", mag_distance, _DISTANCES)
        self.output = as_choice("output", output, ("loss", "full"))

    def forward(self, x: Tensor, y: Tensor) -> Any:
        """The loss of the estimate `x` against the target `y`, both `(..., samples)`."""
        x, y = as_waveform("x", x), as_waveform("y", y)
        if x.shape != y.shape or x.numel() == 0:
            raise ValueError(
                f"x has shape {tuple(x.shape)} and y {tuple(y.shape)}, but they must have one "
                "shape, with some samples"
            )
        dtype = precision_of(x, y)
        x, y = in_precision(x, dtype), in_precision(y, dtype)
        if self.perceptual_weighting:
            taps = _a_weighting(fixed(self.sample_rate), dtype, x.device)
            x, y = _filtered(x, taps), _filtered(y, taps)
        framings = [Frames.of(framing, dtype, x.device) for framing in self.framings]
        terms: Sequence[Any]
        if self.weights[3] or self.n_bins or self.scale_invariance or self.mag_distance != "L1":
            terms = torch.stack([self._terms(x, y, frames) for frames in framings]).unbind(-1)
        else:
            terms = self._fused_terms(x, y, framings)
        weighted = list(zip(self.weights, terms, strict=True))
        parts = [weight * term for weight, term in weighted if weight]
        loss = sum(parts[1:], parts[0]).mean()
        if self.output == "loss":
            return loss
        return loss, *[list(term) if weight else [0.0] * len(framings) for weight, term in weighted]

    def _fused_terms(self, x: Tensor, y: Tensor, framings: list[Frames]) -> tuple[Any, ...]:
        """The four terms, each with a value for every resolution. There is none for the phase."""
        means = [
            operators.distances(y, x, fixed(self.eps), *frames)
            / (frames.bins * frames.frame_count(x.shape[-1]))
            for frames in framings
        ]
        by_example = torch.stack(means).reshape(len(framings), -1, 4)
        squared, energy, logarithmic, linear = by_example.mean(1).unbind(-1)
        return _root(squared / energy), logarithmic, linear, None

    def _terms(self, x: Tensor, y: Tensor, frames: Frames) -> Tensor:
        """The four terms at one resolution."""
        spectra = [operators.stft(s, frames.frame_count(s.shape[-1]), *frames) for s in (x, y)]
        a, b = (formulas.floored_magnitude(z, self.eps) for z in spectra)
        if self.n_bins:
            mel = fixed(self.sample_rate), frames.n_fft, fixed(self.n_bins)
            weights = mel_weights(x.dtype, x.device, *mel)
            # A band that holds no bin is then the same in both, and has a logarithm.
            a, b = (formulas.bands_of(m, weights).clamp(min=_LEAST_EPS) for m in (a, b))
        if self.scale_invariance:
            b = b * ((a * b).sum((-2, -1), True) / b.square().sum((-2, -1), True))
        distance = _DISTANCES[self.mag_distance]
        convergence = _root((a - b).square().sum() / b.square().sum())
        phase = torch.zeros_like(convergence)
        if self.weights[3]:
            phase = functional.mse_loss(formulas.angle(spectra[0]), formulas.angle(spectra[1]))
        return torch.stack([convergence, distance(a.log(), b.log()), distance(a, b), phase])


def _root(value: Tensor) -> Tensor:
    """With no gradient at zero, where an estimate is exact."""
    is_zero = value == 0
    return torch.where(is_zero, 0, (value + is_zero).sqrt())


def _filtered(signal: Tensor, taps: Tensor) -> Tensor:
    with formulas.full_precision(signal):
        rows = signal.reshape(-1, 1, signal.shape[-1])
        return functional.conv1d(rows, taps[None, None], padding=len(taps) // 2).view(signal.shape)


@in_graph
def _a_weighting(sample_rate: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    return constant(sample_rate, _a_weighting_taps, dtype, device)


def _a_weighting_taps(sample_rate: float) -> Array:
    """The analogue curve of IEC 61672, made digital and fitted with 101 taps as auraloss does."""
    from scipy import signal

    poles = (
        -2 * np.pi * np.array([20.598997, 20.598997, 107.65265, 737.86223, 12194.217, 12194.217])
    )
    gain = poles[-1] ** 2 * 10 ** (1.9997 / 20)  # which makes it 0 dB at 1 kHz
    digital = signal.bilinear(np.array([gain, 0, 0, 0, 0]), np.poly(poles), fs=sample_rate)
    hertz, response = signal.freqz(*digital, worN=512, fs=sample_rate)
    taps: Array = signal.firls(101, hertz, np.abs(response), fs=sample_rate)
    return taps
