"""A differentiable STFT and inverse, on our framing."""

import torch
from torch import Tensor, nn

from phasefast._transform.edges import WEAK_FOR_TRANSFORMS
from phasefast._transform.framing import Framing

#: The modes that torch has, and its names for them.
PAD_MODES = {"constant": "constant", "reflect": "reflect", "edge": "replicate"}


class Stft:
    """The STFT, `(..., frames, bins)`, and its inverse. `torch.istft` refuses edges that fade."""

    def __init__(self, framing: Framing, magnitude: Tensor, length: int) -> None:
        self.framing, self.length = framing, length
        margins = framing.lead, framing.n_fft - framing.win_length - framing.lead
        self.window = nn.functional.pad(magnitude.new_tensor(framing.window), margins)
        starts = framing.hop_length * torch.arange(magnitude.shape[-1], device=magnitude.device)
        self.positions = (starts[:, None] + torch.arange(framing.n_fft).to(starts)).flatten()
        self.coverage = self._overlap_add(self.window.square().expand(len(starts), -1))

    def analyze(self, signal: Tensor) -> Tensor:
        framing = self.framing
        mode, rows = PAD_MODES[str(framing.pad_mode)], signal.reshape(-1, self.length)
        padded = nn.functional.pad(rows, (framing.pad, framing.pad), mode)
        frames = padded.unfold(-1, framing.n_fft, framing.hop_length)
        spectra: Tensor = torch.fft.rfft(frames * self.window)
        return spectra.reshape(*signal.shape[:-1], *spectra.shape[1:])

    def synthesize(self, spectra: Tensor, damped: bool) -> Tensor:
        """If `damped`, weak edges fade out instead of magnifying the spectra's inconsistency."""
        coverage, greatest = self.coverage, self.coverage.max()
        covered = coverage > greatest * torch.finfo(coverage.dtype).eps ** 2
        if damped:
            coverage = coverage.clamp(min=WEAK_FOR_TRANSFORMS * greatest)
        frames = torch.fft.irfft(spectra, self.framing.n_fft) * self.window
        return self._overlap_add(frames) * torch.where(covered, 1 / coverage, 0)

    def _overlap_add(self, frames: Tensor) -> Tensor:
        pad, n_fft = self.framing.pad, self.framing.n_fft
        total = frames.new_zeros(*frames.shape[:-2], max(self.length + 2 * pad, n_fft))
        return total.index_add(-1, self.positions, frames.flatten(-2))[..., pad : pad + self.length]
