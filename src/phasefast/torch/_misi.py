"""Classic MISI, to train through."""

from collections.abc import Sequence
from typing import Unpack

import torch
from torch import Tensor

from phasefast._runtime.scalars import as_axis, as_flag, as_integer
from phasefast._separation.shapes import check_fits_stft, check_fits_waveform
from phasefast._transform.framing import FramingOptions
from phasefast.torch import _edges as edges
from phasefast.torch import _formulas as formulas
from phasefast.torch import _operators as operators
from phasefast.torch._frames import Frames
from phasefast.torch._tensors import (
    as_inexact,
    as_spectrogram,
    as_waveform,
    fixed,
    in_precision,
    precision_of,
)


def misi(
    mixture: Tensor,
    magnitudes: Tensor | Sequence[Tensor],
    *,
    n_iter: int = 5,
    residual: bool = False,
    source_axis: int = 0,
    **framing: Unpack[FramingOptions],
) -> Tensor:
    """`phasefast.misi(..., classic=True)` for tensors, differentiable in both arguments.

    A network that was trained through it (Wang, Le Roux, Wang and Hershey, 2018) can so be run
    without torch. On the CPU the backward pass keeps one waveform for each source and iteration,
    and no spectrogram. A bin's phase passes no gradient where its length is under a three
    thousandth of the magnitude that it is given (1.5e-8 in float64), so silence is safe.

    Parameters
    ----------
    mixture : a waveform `(..., samples)`, or a complex STFT `(..., bins, frames)`
    magnitudes : `(sources, ..., bins, frames)`, or a list of spectrograms. If they are complex,
        they are estimates of the sources, and the iterations start from them.
    n_iter : iterations. With 0, the sources have the mixture's phase and share what they leave.
    residual, source_axis, **framing : as for `phasefast.misi`, whose default `n_iter` is 15

    Returns
    -------
    `(sources, *mixture.shape)`: waveforms or STFTs, like the mixture

    Examples
    --------
    >>> import torch
    >>> stems = torch.randn(2, 8000)
    >>> magnitudes = pf.torch.spectrogram(stems, power=1, n_fft=512).requires_grad_()
    >>> pf.torch.si_sdr(stems, pf.torch.misi(stems.sum(0), magnitudes)).mean().backward()
    >>> magnitudes.grad.shape
    torch.Size([2, 257, 63])
    """
    n_iter, residual = as_integer("n_iter", fixed(n_iter), 0), as_flag("residual", residual)
    mixture = as_inexact("mixture", mixture)
    mixture = (as_spectrogram if mixture.is_complex() else as_waveform)("mixture", mixture)
    given, source_axis = _as_sources(magnitudes, fixed(source_axis), residual)
    dtype = precision_of(mixture, given)
    mixture, given = in_precision(mixture, dtype), in_precision(given, dtype)
    frames = Frames.of_spectrogram("magnitudes", given, framing, dtype)
    _check_fit(mixture, given, frames, framing)
    if residual and given.is_complex():
        n_iter = 0  # they sum to the mixture already

    # Padding other than zeros becomes a part of the signal, as in `phasefast.misi`.
    solver = _Solver(
        given, frames if frames.pad_mode == "constant" else frames.unpadded(), residual
    )
    if mixture.is_complex():
        sources = solver.spectra(mixture, n_iter)
    else:
        length = mixture.shape[-1]
        weak = edges.weak_frames(frames, framing, length)
        if frames.pad_mode == "constant":
            sources = solver.waveforms(mixture, n_iter, weak)
        else:
            padded = solver.waveforms(formulas.pad(mixture, frames), n_iter, weak)
            sources = padded.narrow(-1, frames.pad, length)
    return sources.movedim(0, source_axis) if source_axis else sources


class _Solver:
    """Mixing is linear, so it is done on waveforms, and each source is projected alone."""

    def __init__(self, given: Tensor, frames: Frames, residual: bool) -> None:
        self.frames, self.residual = frames, residual
        self.estimates = given if given.is_complex() else None
        self.magnitudes = (given.abs() if given.is_complex() else given).mT.contiguous().mT

    def spectra(self, mixture: Tensor, n_iter: int) -> Tensor:
        count, parts = mixture.shape[-1], self.estimates
        if parts is None:
            parts = formulas.with_magnitude(mixture, self.magnitudes)
        if n_iter:
            length = self.frames.shortest_length(count + 1) - 1  # the longest with these frames
            whole = operators.istft(mixture, length, *self.frames)
            signals = self._iterate(operators.istft(parts, length, *self.frames), whole, n_iter)
            consistent = operators.stft(signals, count, *self.frames)
            parts = formulas.with_magnitude(consistent, self.magnitudes)
        return self._all_sources(parts, mixture)

    def waveforms(self, mixture: Tensor, n_iter: int, weak: list[edges.Side]) -> Tensor:
        frames, signals = self.frames, mixture.expand(len(self.magnitudes), *mixture.shape)
        if self.estimates is None:
            parts = operators.project(signals, self.magnitudes, *frames)
        else:
            parts = operators.istft(self.estimates, mixture.shape[-1], *frames)
        if n_iter:
            signals = self._iterate(parts, mixture, n_iter)
            parts = operators.project(signals, self.magnitudes, *frames)
        sources = self._all_sources(parts, mixture)
        if not weak:
            return sources

        def last_step_at(t: int) -> Tensor:
            """The inverse FFT of the sources' frame, which the fused step did not keep."""
            if self.estimates is not None and not n_iter:
                spectra = self.estimates.narrow(-1, t, 1)
            else:
                spectra = torch.fft.rfft(formulas.one_frame(signals, t, frames).unsqueeze(-2)).mT
                spectra = formulas.with_magnitude(spectra, self.magnitudes.narrow(-1, t, 1))
            pieces = torch.fft.irfft(spectra.mT, frames.n_fft).squeeze(-2)
            return self._all_sources(pieces, formulas.one_frame(mixture, t, frames))

        return edges.settle(sources, mixture, frames, weak, last_step_at)

    def _iterate(self, parts: Tensor, mixture: Tensor, n_iter: int) -> Tensor:
        """The given sources as the last iteration analyses them."""
        for _ in range(n_iter - 1):
            parts = operators.project(self._mixed(parts, mixture), self.magnitudes, *self.frames)
        return self._mixed(parts, mixture)

    def _mixed(self, parts: Tensor, mixture: Tensor) -> Tensor:
        """The given sources share what they leave of the mixture, unless a residual takes it."""
        return parts if self.residual else parts + (mixture - parts.sum(0)) / len(parts)

    def _all_sources(self, parts: Tensor, mixture: Tensor) -> Tensor:
        if self.residual:
            return torch.cat([parts, (mixture - parts.sum(0)).unsqueeze(0)])
        return self._mixed(parts, mixture)


def _as_sources(
    magnitudes: Tensor | Sequence[Tensor], source_axis: int, residual: bool
) -> tuple[Tensor, int]:
    """The sources on the first axis, and the axis, from 0, that they were on."""
    if isinstance(magnitudes, (list, tuple)):
        each = [as_spectrogram(f"magnitudes[{j}]", v) for j, v in enumerate(magnitudes)]
        if not each or any(source.shape != each[0].shape for source in each):
            shapes = [tuple(source.shape) for source in each]
            raise ValueError(f"magnitudes must hold sources of one shape, but holds {shapes}")
        magnitudes = torch.stack(each)
    given = as_spectrogram("magnitudes", magnitudes)
    if given.ndim == 2:
        given = given.unsqueeze(0)  # one source, as a denoiser gives it
    axis = as_axis("source_axis", source_axis, given.ndim)
    if axis >= given.ndim - 2:
        raise ValueError(f"source_axis={source_axis} is the axis of the bins or of the frames")
    if given.shape[axis] + residual < 2 or given.shape[axis] == 0:
        raise ValueError(
            f"magnitudes has shape {tuple(given.shape)}, but needs two sources on axis {axis}, or "
            "one and residual=True"
        )
    return given.movedim(axis, 0) if axis else given, axis


def _check_fit(mixture: Tensor, given: Tensor, frames: Frames, options: FramingOptions) -> None:
    shapes = tuple(mixture.shape), tuple(given.shape[1:]), given.shape[0]
    if mixture.is_complex():
        check_fits_stft(*shapes)
    elif given.shape[1:] != (
        *mixture.shape[:-1],
        frames.bins,
        frames.frame_count(mixture.shape[-1]),
    ):
        check_fits_waveform(*shapes, frames.layout(), options)
    else:
        frames.check_signal("mixture", mixture.shape[-1])
